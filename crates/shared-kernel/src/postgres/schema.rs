//! The kernel's own migrations, which make its tables. Its functions follow: see `functions.rs`.

use super::ledger::{Ledger, Migration};

pub(super) const KERNEL_LEDGER: Ledger<'static> = Ledger::new("outbox_migrations", MIGRATIONS);

const MIGRATIONS: &[Migration] = &[
    ("outbox", include_str!("migrations/0001_outbox.sql")),
    ("inbox", include_str!("migrations/0002_inbox.sql")),
    ("operations", include_str!("migrations/0003_operations.sql")),
    (
        "function versions",
        include_str!("migrations/0004_function_versions.sql"),
    ),
    ("isolation", include_str!("migrations/0005_isolation.sql")),
    ("rewinds", include_str!("migrations/0006_rewinds.sql")),
    ("erasure", include_str!("migrations/0007_erasure.sql")),
    ("batches", include_str!("migrations/0008_batches.sql")),
    ("one form", include_str!("migrations/0009_one_form.sql")),
    (
        "disagreements",
        include_str!("migrations/0010_disagreements.sql"),
    ),
    (
        "dead letter causes",
        include_str!("migrations/0011_dead_letter_causes.sql"),
    ),
    (
        "function names",
        include_str!("migrations/0012_function_names.sql"),
    ),
];
