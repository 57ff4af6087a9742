//! The PostgreSQL outbox and inbox, in the application's own sea-orm database.
//!
//! [`PostgresStore::open`] creates or upgrades the kernel's tables. The store then serves the relay
//! and the consumer, and has the operator's queries and repairs. [`Healer`] mends a database that
//! was restored, and [`erasure`] takes a person out of the stored events.
//!
//! The rules are PostgreSQL functions, in the crate's `sql/` folder, and most methods here make one
//! call to one of them. The tables and those functions are internal. An application's own SQL may
//! use only what `sql/public.sql` defines.
//!
//! Nothing here keeps session state, so it works behind a transaction pooler.

// The store, and what all of its calls share.
mod calls;
mod clock;
mod errors;
pub mod preflight;
mod store;

// Creating and upgrading the schema.
mod functions;
mod ledger;
mod lock_wait;
mod migrate;
mod running_replicas;
mod schema;

// Sending and receiving events.
mod inbox;
mod outbox;
mod receipts;
mod scan;
mod staging;

// The operator's queries and repairs.
mod audit;
mod inspect;
mod page;
mod repair;
mod retention;
mod rows;
mod search;

// Recovery and erasure.
mod disagreements;
pub mod erasure;
mod healer;
mod recovery;
mod restater;
mod rewinds;
pub mod witnesses;

pub use self::{
    audit::Repair,
    clock::read_clock,
    disagreements::{Disagreement, DisagreementStatus},
    errors::{is_outage, is_write_refusal},
    healer::Healer,
    ledger::{Ledger, Migration},
    lock_wait::LockWait,
    migrate::{migrate, migrate_reporting},
    page::{Cursor, Page},
    repair::{Action, Target},
    restater::{LostAggregate, Restater},
    rewinds::{LostEvent, Rewind, RewindStatus},
    rows::{
        AuditRecord, ConsumerBacklog, DeliveryRow, InboxCounts, InboxRow, InboxSummary,
        OutboxCounts, OutboxRow, OutboxStatus, OutboxSummary,
    },
    search::Filter,
    store::PostgresStore,
};
