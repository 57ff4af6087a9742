//! The outbox as the relay sees it: it claims rows, publishes them, and settles the claim.

use std::time::Duration;

use async_trait::async_trait;
use uuid::Uuid;

use super::{bindings::BindingStore, receipts::ReceiptStore, staging::OutboxMessage};
use crate::{error::Error, recovery::OutboxRecovery};

/// The most rows of one aggregate in one claim. They are published one after another, so more would
/// stall the batch.
pub(crate) const MAX_ROWS_PER_AGGREGATE: usize = 16;

/// Rows leased to one relay.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Claim {
    /// The fencing token: results count only while the rows still carry it.
    pub id: Uuid,

    /// Oldest first. Each aggregate's rows start at its first unsent one, and have no gaps.
    pub messages: Vec<OutboxMessage>,

    /// Whether another claim might find more at once.
    pub more: bool,
}

/// A row whose publish failed.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Failure {
    /// [`OutboxMessage::id`].
    pub id: Uuid,

    /// Fit to store: at most 1,000 characters.
    pub error: String,

    /// Whether the message was at fault, rather than the connection.
    pub refused: bool,

    /// When to try again. `None` dead-letters the row.
    pub retry_in: Option<Duration>,
}

/// A claim's results. Rows that it does not name go back to Pending, so the default one releases
/// the claim.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Settlement {
    /// Rows that the broker confirmed, by [`OutboxMessage::id`].
    pub confirmed: Vec<Uuid>,

    /// Rows that failed.
    pub failed: Vec<Failure>,

    /// Those of `confirmed` that an outside queue refused, and that the named consumers were sent
    /// directly.
    pub bypassed: Vec<Uuid>,

    /// Those of `failed` that an outside queue refused, and that have no named consumer. If one has
    /// become a [blocker](OutboxStore::find_blockers) meanwhile, it should be Pending again.
    pub unwanted: Vec<Uuid>,
}

/// What settling a claim changed.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Settled {
    /// Rows that still carried the claim.
    pub rows: u64,

    /// Whether rows that were waiting may be claimable now.
    pub unblocked: bool,
}

/// The outbox, as the relay sees it.
#[async_trait]
pub trait OutboxStore: ReceiptStore + BindingStore {
    /// Leases up to `limit` rows. A row waits while an earlier row of its aggregate is in another
    /// claim, backing off or dead-lettered.
    async fn claim(&self, limit: usize) -> Result<Claim, Error>;

    /// Ends a claim, writing only to rows that still carry it. Confirmed rows begin to await their
    /// receipts.
    async fn settle(&self, claim: Uuid, settlement: &Settlement) -> Result<Settled, Error>;

    /// Takes back claims older than `timeout`, and counts their rows.
    async fn reclaim(&self, timeout: Duration) -> Result<u64, Error>;

    /// Makes a Failed or DeadLettered row Pending again. False if there is no such row.
    async fn replay(&self, event_id: Uuid) -> Result<bool, Error>;

    /// Gives up a Failed or DeadLettered row, which frees the rest of its aggregate. False if there
    /// is no such row.
    async fn discard(&self, event_id: Uuid) -> Result<bool, Error>;

    /// Those of these rows, by [`OutboxMessage::id`], behind which an event with a named consumer
    /// waits in the same aggregate.
    async fn find_blockers(&self, ids: &[Uuid]) -> Result<Vec<Uuid>, Error>;

    /// `Some(self)` for a store that can notice a restore, and `None` for one that cannot. A relay
    /// refuses the second kind if its outbox has witnesses.
    fn recovery(&self) -> Option<&dyn OutboxRecovery>;
}
