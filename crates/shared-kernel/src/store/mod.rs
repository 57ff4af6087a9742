//! What the kernel needs of a database. Each call of these traits is atomic.
//!
//! | Trait | Caller | Job |
//! |---|---|---|
//! | [`OutboxWriter`] | `Outbox` | Staging events in the application's transaction |
//! | [`OutboxStore`] | `Relay` | Leasing unsent events, and recording what became of them |
//! | [`ReceiptStore`] | `Relay` | Knowing who has handled what, and what must be sent again |
//! | [`BindingStore`] | `Relay` | Remembering the patterns that were bound to queues |
//! | [`InboxStore`] | `Consumer` | Making an event's effect happen once, and keeping dead letters |
//!
//! No method has a default that does nothing, so a store cannot lack a guarantee by accident. The
//! one optional capability, noticing a restore, has its own traits in [`crate::recovery`].

mod bindings;
mod inbox;
mod outbox;
mod receipts;
mod staging;

use std::time::Duration;

pub(crate) use self::outbox::MAX_ROWS_PER_AGGREGATE;
pub use self::{
    bindings::{Binding, BindingStore},
    inbox::{
        DeadLetter, DeadLetterCause, DueReport, InboxEntry, InboxStore, Recorded,
        TransactionOptions,
    },
    outbox::{Claim, Failure, OutboxStore, Settled, Settlement},
    receipts::{Marker, ReceiptStore, Resend},
    staging::{OutboxMessage, OutboxWriter, StagedMessage},
};

/// How long a replica whose store fails keeps a queue that another replica could read. It outlasts
/// a brief fault, because after a handover the broker delivers all that was held again.
pub(crate) const STORE_LOST_AFTER: Duration = Duration::from_secs(6);
