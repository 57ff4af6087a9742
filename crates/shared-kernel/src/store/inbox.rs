//! The inbox as the consumer sees it: its transactions, its record of events, and its dead letters.

use std::time::Duration;

use async_trait::async_trait;
use chrono::{DateTime, Utc};
use uuid::Uuid;

use crate::{
    broker::Message,
    error::{BoxError, Error},
    receipt::Receipt,
};

/// What the inbox remembers of a message. Every text is fit to store.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct InboxEntry {
    /// The key, with the consumer's name. A message that is not an event gets a new one.
    pub event_id: Uuid,

    /// As in the envelope; empty for a message that is not an event.
    pub event_type: String,

    /// Who gets the receipt; empty for a message that is not an event.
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

/// Why the consumer gave a message up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum DeadLetterCause {
    /// Its type has no handler. It is [replayed](InboxStore::replay_unhandled) once there is one.
    NoHandler,
    /// It is not an event, its schema version is too new, or its data has the wrong shape.
    Undecodable,
    /// Its handler used up its attempts.
    HandlerFailed,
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

    /// Why it was given up.
    pub cause: DeadLetterCause,

    /// The last error, for an operator to read.
    pub error: String,

    /// How often a handler was tried.
    pub attempts: u32,
}

/// An outcome that has changed since its first receipt.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct DueReport {
    /// Who is told.
    pub producer: String,

    /// The present outcome.
    pub receipt: Receipt,
}

/// The limits of a handler's transaction.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct TransactionOptions {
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
    async fn begin(&self, options: TransactionOptions) -> Result<Self::Transaction, Error>;

    /// Records distinct events as Handled, and answers for each in order. A concurrent attempt at
    /// one of them waits here.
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

    /// Outcomes that a replay or a discard changed. No marker asks for these, so each is given
    /// again at growing intervals, in case its receipt is lost.
    async fn due_reports(&self, consumer: &str, limit: usize) -> Result<Vec<DueReport>, Error>;

    /// Releases for replay the dead letters of these types whose last cause was
    /// [`DeadLetterCause::NoHandler`].
    async fn replay_unhandled(&self, consumer: &str, event_types: &[&str]) -> Result<(), Error>;

    /// Releases for replay each dead letter on which a handler failed, once it has waited for
    /// `first_wait` plus the age that it had at its last failure. No wait is longer than a day,
    /// unless the first one is.
    async fn retry_dead_letters(&self, consumer: &str, first_wait: Duration) -> Result<(), Error>;

    /// Succeeds if the store can be written. A consumer calls it each second with the number of
    /// events that it holds, and gives its queue up while it fails. By default it commits an empty
    /// transaction.
    async fn check_in(&self, _consumer: &str, _held: usize) -> Result<(), Error> {
        let transaction = self.begin(TransactionOptions::default()).await?;
        self.commit(transaction).await
    }
}
