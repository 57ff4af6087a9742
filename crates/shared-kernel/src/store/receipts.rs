//! The producer's record of who has handled what, and of what must be sent again.

use std::time::Duration;

use async_trait::async_trait;
use chrono::{DateTime, Utc};

use super::staging::OutboxMessage;
use crate::{error::Error, receipt::Receipt};

/// A question to put to a consumer whose receipts are overdue.
#[derive(Clone, Debug, Default)]
#[cfg_attr(feature = "postgres", derive(sqlx::FromRow))]
#[non_exhaustive]
pub struct Marker {
    /// Who is asked.
    pub consumer: String,

    /// Once the consumer answers, whatever was confirmed before this instant and is still
    /// unreported was lost.
    pub cutoff: DateTime<Utc>,
}

/// An event to send again, to one queue.
#[derive(Clone, Debug, Default)]
#[cfg_attr(feature = "postgres", derive(sqlx::FromRow))]
#[non_exhaustive]
pub struct Resend {
    /// The request's key.
    pub resend_id: i64,

    /// Where it goes.
    pub queue: String,

    /// What goes.
    #[cfg_attr(feature = "postgres", sqlx(flatten))]
    pub message: OutboxMessage,
}

/// Who has handled what, and what must be sent again.
#[async_trait]
pub trait ReceiptStore: Send + Sync + 'static {
    /// Stores receipts. The highest revision wins, and receipts for unknown events are ignored.
    async fn record_receipts(&self, consumer: &str, receipts: &[Receipt]) -> Result<(), Error>;

    /// The markers to send now: one for each of `consumers` that has owed a receipt for longer than
    /// `overdue_after` and was not asked lately. The pause doubles while markers go unanswered, up
    /// to four times `overdue_after`.
    async fn due_markers(
        &self,
        consumers: &[String],
        overdue_after: Duration,
    ) -> Result<Vec<Marker>, Error>;

    /// Notes that the consumer answered the marker with this cutoff.
    async fn marker_answered(&self, consumer: &str, cutoff: DateTime<Utc>) -> Result<(), Error>;

    /// Leases up to `limit` resends, oldest first, unless an earlier lease still runs.
    async fn claim_resends(&self, limit: usize, lease: Duration) -> Result<Vec<Resend>, Error>;

    /// Forgets resends that are done with.
    async fn finish_resends(&self, resend_ids: &[i64]) -> Result<(), Error>;
}
