//! What the outbox, the relay and the consumer need of a database. Each call is atomic.

use std::time::Duration;

use async_trait::async_trait;
use chrono::{DateTime, Utc};
use serde_json::Value;
use uuid::Uuid;

use crate::{BoxError, Error, broker::Message, receipt::Receipt};

/// The most rows of one aggregate in one claim. They are published one after another, so more would
/// stall the batch.
pub(crate) const MAX_RUN: usize = 16;

/// How long a replica whose store fails keeps a queue that another could read. It is longer than a
/// hiccup, because the broker then delivers all that was held again.
pub(crate) const STORE_LOST_AFTER: Duration = Duration::from_secs(6);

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
    /// Who owes a receipt.
    pub consumers: Vec<String>,
}

/// A transaction in which events can be staged. A bare connection is not one, on purpose.
#[async_trait]
pub trait OutboxWriter: Sync {
    /// Adds Pending rows, in this order, that exist only if the transaction commits.
    async fn append(&self, rows: Vec<StagedMessage>) -> Result<(), Error>;
}

/// Rows leased to one relay.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Claim {
    /// The fence: results count only while the rows still carry it.
    pub id: Uuid,
    /// Oldest first. For each aggregate, an unbroken run from its first unsent row.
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
    /// Whether the message was at fault, rather than the link.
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
    /// Those of `failed` that an outside queue refused, and that have no named consumer. One that
    /// has come to hold up an event which has one should be Pending again.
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
pub trait OutboxStore: ReceiptStore {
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
    /// waits.
    async fn holding_up(&self, _ids: &[Uuid]) -> Result<Vec<Uuid>, Error> {
        Ok(Vec::new())
    }

    /// Remembers that these bindings are wanted now, and gives the others that no relay has wanted
    /// for `unwanted_for`.
    async fn note_bindings(
        &self,
        _wanted: &[Binding],
        _unwanted_for: Duration,
    ) -> Result<Vec<Binding>, Error> {
        Ok(Vec::new())
    }

    /// Forgets a binding that was taken away.
    async fn forget_binding(&self, _binding: &Binding) -> Result<(), Error> {
        Ok(())
    }
}

/// A pattern that a relay has bound to a queue. A broker cannot list these, so the store remembers
/// them.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "postgres", derive(sqlx::FromRow))]
#[non_exhaustive]
pub struct Binding {
    /// The queue's name.
    pub queue: String,
    /// The topic pattern.
    pub pattern: String,
}

/// A question to put to a consumer whose receipts are overdue.
#[derive(Clone, Debug, Default)]
#[cfg_attr(feature = "postgres", derive(sqlx::FromRow))]
#[non_exhaustive]
pub struct Marker {
    /// Who is asked.
    pub consumer: String,
    /// Once it answers, whatever was confirmed before this instant and is still unreported was
    /// lost.
    pub cutoff: DateTime<Utc>,
}

/// What a producer tells a witness, so that either can notice that its database has gone back in
/// time.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Check {
    /// Who is told.
    pub consumer: String,
    /// The [`Marker::cutoff`] of the marker that carries the check.
    pub cutoff: DateTime<Utc>,
    /// Only the stores read it.
    pub body: Value,
    /// Whether the last one went unanswered.
    pub is_repeat: bool,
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
    /// Stores receipts, the highest revision winning. Those for unknown events are ignored.
    async fn record_receipts(&self, consumer: &str, receipts: &[Receipt]) -> Result<(), Error>;

    /// The markers to send now: for those of `consumers` with a receipt missing for longer than
    /// `overdue_after` that were not asked lately. The pause doubles while markers go unanswered,
    /// up to four times `overdue_after`.
    async fn due_markers(
        &self,
        consumers: &[String],
        overdue_after: Duration,
    ) -> Result<Vec<Marker>, Error>;

    /// Notes that the consumer answered the marker with this cutoff.
    async fn marker_answered(&self, consumer: &str, cutoff: DateTime<Utc>) -> Result<(), Error>;

    /// The checks to send now: one to each witness about once in `every`, and more often while
    /// there is much to compare.
    async fn due_checks(
        &self,
        _producer: &str,
        _witnesses: &[String],
        _every: Duration,
    ) -> Result<Vec<Check>, Error> {
        Ok(Vec::new())
    }

    /// Takes in a witness's answer to a check. It must cope with any JSON, though it may refuse it.
    async fn note_answer(
        &self,
        _producer: &str,
        _consumer: &str,
        _answer: &Value,
        _every: Duration,
    ) -> Result<(), Error> {
        Ok(())
    }

    /// Leases up to `limit` resends, oldest first, unless an earlier lease still runs.
    async fn claim_resends(&self, limit: usize, lease: Duration) -> Result<Vec<Resend>, Error>;

    /// Forgets resends that are done with.
    async fn finish_resends(&self, resend_ids: &[i64]) -> Result<(), Error>;
}

/// What the inbox remembers of a message. Every text is fit to store.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct InboxEntry {
    /// The key, with the consumer's name. Garbage gets a new one.
    pub event_id: Uuid,
    /// As in the envelope; empty for garbage.
    pub event_type: String,
    /// Who gets the receipt; empty for garbage.
    pub source_service: String,
    /// As in the envelope.
    pub aggregate_id: Option<Uuid>,
    /// As in the envelope.
    pub correlation_id: Option<String>,
    /// As in the envelope.
    pub tenant_id: Option<i64>,
    /// As in the envelope.
    pub occurred_at_utc: Option<DateTime<Utc>>,
    /// Whether its `data` has `erased: true`.
    pub is_erased: bool,
}

/// The inbox's answer for one entry.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Recorded {
    /// Whether the handler must run: the event is new, or a dead letter released for replay.
    pub is_new: bool,
    /// What to report once the transaction has committed.
    pub receipt: Receipt,
}

/// A message that the consumer gives up on.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct DeadLetter {
    /// What is known of it.
    pub entry: InboxEntry,
    /// The raw body, which may be any bytes.
    pub body: Vec<u8>,
    /// The W3C trace context.
    pub traceparent: Option<String>,
    /// The last error.
    pub error: String,
    /// How often a handler was tried.
    pub attempts: u32,
}

/// What a handler's transaction is opened for.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Terms {
    /// It serves several events, so it takes locks in no fixed order and must give way quickly
    /// rather than deadlock with another writer.
    pub shared: bool,
    /// No statement may run for longer, because giving up on a handler does not stop the server.
    pub time_limit: Option<Duration>,
    /// A wait for a lock must end after this long, with [`Error::busy`].
    pub lock_wait: Option<Duration>,
}

/// The inbox, which makes an event's effect happen once.
#[async_trait]
pub trait InboxStore: Send + Sync + 'static {
    /// The transaction that handlers work in.
    type Transaction: Send + Sync + 'static;

    /// Opens a transaction.
    async fn begin(&self, terms: Terms) -> Result<Self::Transaction, Error>;

    /// Records distinct events as Handled, and answers for each in order. A concurrent attempt at
    /// one waits here.
    async fn record(
        &self,
        transaction: &Self::Transaction,
        consumer: &str,
        entries: &[InboxEntry],
    ) -> Result<Vec<Recorded>, Error>;

    /// Commits. It must fail if the transaction did not, even where a handler swallowed the cause.
    async fn commit(&self, transaction: Self::Transaction) -> Result<(), Error>;

    /// Rolls back after a handler failed with `cause`. An error says that the store, not the
    /// message, was at fault. It may have to wait for the handler's last statement; the caller
    /// bounds that wait.
    async fn abort(&self, transaction: Self::Transaction, cause: &BoxError) -> Result<(), Error>;

    /// Stores a dead letter unless the event already has an outcome, and gives the outcome that
    /// stands.
    async fn dead_letter(&self, consumer: &str, letter: &DeadLetter) -> Result<Receipt, Error>;

    /// Releases a dead letter for replay. False if there is no such dead letter.
    async fn replay(&self, consumer: &str, event_id: Uuid) -> Result<bool, Error>;

    /// Gives up a dead letter. False if there is no such dead letter.
    async fn discard(&self, consumer: &str, event_id: Uuid) -> Result<bool, Error>;

    /// Dead letters released for replay, oldest first, each with the inbox's key as its id.
    async fn due_replays(&self, consumer: &str, limit: usize) -> Result<Vec<Message>, Error>;

    /// Outcomes that an operator changed, with their producers. No marker asks for these, so each
    /// is given again at growing intervals, in case its receipt is lost.
    async fn due_reports(
        &self,
        consumer: &str,
        limit: usize,
    ) -> Result<Vec<(String, Receipt)>, Error>;

    /// Releases for replay the dead letters whose error is one of these.
    async fn replay_failed_with(&self, _consumer: &str, _errors: &[String]) -> Result<(), Error> {
        Ok(())
    }

    /// Releases for replay each dead letter on which a handler failed, once it has waited for
    /// `first_wait` plus the age that it had at its last failure. No wait is longer than a day,
    /// unless the first one is.
    async fn retry_dead_letters(
        &self,
        _consumer: &str,
        _first_wait: Duration,
    ) -> Result<(), Error> {
        Ok(())
    }

    /// Takes in a witness's [`Check`], and answers it. It must cope with any JSON, though it may
    /// refuse it.
    async fn answer_check(
        &self,
        _consumer: &str,
        _producer: &str,
        _check: &Value,
    ) -> Result<Option<Value>, Error> {
        Ok(None)
    }

    /// Succeeds if the store can be written. A consumer calls it each second with the number of
    /// events that it holds, and gives its queue up while it fails.
    async fn check_in(&self, _consumer: &str, _held: usize) -> Result<(), Error> {
        self.commit(self.begin(Terms::default()).await?).await
    }
}
