//! The capability that a store needs for its service to have witnesses.

use std::time::Duration;

use async_trait::async_trait;
use chrono::{DateTime, Utc};

use super::messages::{Answer, Check, Reply};
use crate::error::Error;

/// A check that the relay must send.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct DueCheck {
    /// The witness to send it to.
    pub consumer: String,

    /// The [cutoff](crate::adapter::Marker::cutoff) of the marker that carries it.
    pub cutoff: DateTime<Utc>,

    /// The message.
    pub check: Check,

    /// Whether the last check to this witness went unanswered.
    pub is_repeat: bool,
}

/// The producer's side of the [protocol](crate::recovery). A store hands it to the relay through
/// [`OutboxStore::recovery`](crate::adapter::OutboxStore::recovery).
#[async_trait]
pub trait OutboxRecovery: Send + Sync + 'static {
    /// The checks to send now: one to each witness about once in `interval`, and more often while
    /// there is much to compare.
    async fn due_checks(
        &self,
        producer: &str,
        witnesses: &[String],
        interval: Duration,
    ) -> Result<Vec<DueCheck>, Error>;

    /// Takes in a witness's answer, or its request for a check. Anyone can write to the queue, so
    /// the fields may hold nonsense. Refuse that with any error but [`Error::Unavailable`], after
    /// which the relay tries again.
    async fn note_reply(
        &self,
        producer: &str,
        consumer: &str,
        reply: &Reply,
        interval: Duration,
    ) -> Result<(), Error>;
}

/// The consumer's side of the [protocol](crate::recovery).
/// [`Consumer::witnesses`](crate::Consumer::witnesses) exists only for a store that has it.
#[async_trait]
pub trait InboxRecovery: Send + Sync + 'static {
    /// Takes in a witness's check, and answers it. It refuses nonsense as
    /// [`OutboxRecovery::note_reply`] does.
    async fn answer_check(
        &self,
        consumer: &str,
        producer: &str,
        check: &Check,
    ) -> Result<Answer, Error>;
}
