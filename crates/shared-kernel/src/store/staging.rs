//! The rows of an outbox, and the transaction that adds them.

use async_trait::async_trait;
use chrono::{DateTime, Utc};
use uuid::Uuid;

use crate::error::Error;

/// A row of the outbox, as the relay publishes it.
#[derive(Clone, Debug, Default)]
#[cfg_attr(feature = "postgres", derive(sqlx::FromRow))]
#[non_exhaustive]
pub struct OutboxMessage {
    /// The row's key.
    pub id: Uuid,

    /// The event's id.
    pub event_id: Uuid,

    /// The event's name.
    pub event_type: String,

    /// The unit of ordering.
    pub aggregate_id: Uuid,

    /// The whole envelope as JSON.
    pub payload: String,

    /// The W3C trace context.
    pub traceparent: Option<String>,

    /// What tracing vendors added to that context.
    pub tracestate: Option<String>,

    /// How often the broker has refused it since it was staged or replayed.
    pub refusals: i32,
}

/// A new row that has passed the guard.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct StagedMessage {
    /// What the relay will be given.
    pub message: OutboxMessage,

    /// When the event occurred.
    pub occurred_at_utc: DateTime<Utc>,

    /// As in the envelope.
    pub correlation_id: Option<String>,

    /// The tenant in a UUID's low bits, unless the tenant policy leaves it out.
    pub tenant_id: Option<Uuid>,

    /// The producer.
    pub source_service: String,

    /// The consumers that owe a receipt.
    pub consumers: Vec<String>,
}

/// A transaction in which events can be staged. A bare connection is not one, on purpose.
#[async_trait]
pub trait OutboxWriter: Sync {
    /// Adds Pending rows, in this order, that exist only if the transaction commits.
    async fn append(&self, rows: Vec<StagedMessage>) -> Result<(), Error>;
}
