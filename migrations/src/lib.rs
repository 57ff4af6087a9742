//! Each service's schema, as plain SQL. The kernel and the host ship their own tables.
//!
//! A migration's version is its position in its list, not the number in its file's name: the files
//! in `common/` take a position in several lists. Never edit or reorder a released migration.
//! Append another one.
//!
//! A violation of a unique index named `uq_<table>__<value>` becomes the problem code
//! `duplicate_<value>`.

/// A migration's name and its SQL.
pub type Migration = (&'static str, &'static str);

pub const EMPLOYEE: &[Migration] = &[
    ("employees", include_str!("../employee/0001_employees.sql")),
    (
        "lost numbers",
        include_str!("../employee/0002_lost_numbers.sql"),
    ),
    (
        "plans and past",
        include_str!("../employee/0003_plans_and_past.sql"),
    ),
    ("erasure", include_str!("../employee/0004_erasure.sql")),
    (
        "chart and departments",
        include_str!("../employee/0005_chart_and_departments.sql"),
    ),
    (
        "held hires and ways back",
        include_str!("../employee/0006_held_hires_and_ways_back.sql"),
    ),
    (
        "erased people",
        include_str!("../employee/0007_erased_people.sql"),
    ),
    ("unique values", include_str!("../common/unique_values.sql")),
    ("clean text", include_str!("../common/clean_text.sql")),
    (
        "uncleaned records",
        include_str!("../employee/0008_uncleaned_records.sql"),
    ),
    (
        "rewind hook",
        include_str!("../employee/0009_rewind_hook.sql"),
    ),
];

pub const RECRUITMENT: &[Migration] = &[
    (
        "recruitment",
        include_str!("../recruitment/0001_recruitment.sql"),
    ),
    (
        "employee index",
        include_str!("../recruitment/0002_employee_index.sql"),
    ),
    ("seats", include_str!("../recruitment/0003_seats.sql")),
    ("erasure", include_str!("../recruitment/0004_erasure.sql")),
    (
        "held hires",
        include_str!("../recruitment/0005_held_hires.sql"),
    ),
    ("unique values", include_str!("../common/unique_values.sql")),
    ("clean text", include_str!("../common/clean_text.sql")),
    (
        "uncleaned records",
        include_str!("../recruitment/0006_uncleaned_records.sql"),
    ),
];

pub const ASSET: &[Migration] = &[
    ("assets", include_str!("../asset/0001_assets.sql")),
    ("whereabouts", include_str!("../asset/0002_whereabouts.sql")),
    ("erasure", include_str!("../asset/0003_erasure.sql")),
    (
        "voids and serials",
        include_str!("../asset/0004_voids_and_serials.sql"),
    ),
    ("serial case", include_str!("../asset/0005_serial_case.sql")),
    ("unique values", include_str!("../common/unique_values.sql")),
    ("clean text", include_str!("../common/clean_text.sql")),
    (
        "uncleaned records",
        include_str!("../asset/0006_uncleaned_records.sql"),
    ),
];

pub const INTEGRATION: &[Migration] = &[
    ("feed", include_str!("../integration/0001_feed.sql")),
    ("webhooks", include_str!("../integration/0002_webhooks.sql")),
    (
        "secrets and witnesses",
        include_str!("../integration/0003_secrets_and_witnesses.sql"),
    ),
    (
        "rewind history",
        include_str!("../integration/0004_rewind_history.sql"),
    ),
];
