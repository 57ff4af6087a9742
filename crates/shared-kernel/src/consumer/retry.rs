//! When a message is tried again, how long it may wait for locks, and when it is given up.
//!
//! Only a handler's own failure uses up one of the message's attempts, and only if the message was
//! alone in its transaction. Outages and busy locks are waited out for as long as they last.

use std::time::Duration;

use tokio::time::Instant;

use super::options::ConsumerOptions;
use crate::{backoff::Backoff, error::Error, store::DeadLetterCause};

const MAX_RETRY_DELAY: Duration = Duration::from_secs(30);
/// A message may wait for a lock for this fraction of the time for which locks have kept it out.
const LOCK_WAIT_DIVISOR: u32 = 5;
/// That wait grows to at most this many times `ConsumerOptions::lock_wait`.
const MAX_LOCK_WAIT_FACTOR: u32 = 10;

/// Why an attempt gave no receipts.
pub(super) enum RetryReason {
    LockBusy,
    Outage(Error),
    HandlerFailed,
}

impl RetryReason {
    pub fn from_store_error(error: Error) -> Self {
        if error.is_busy() {
            Self::LockBusy
        } else {
            Self::Outage(error)
        }
    }
}

/// The decision that a message is to become a dead letter.
#[derive(Clone)]
pub(super) struct GiveUp {
    pub cause: DeadLetterCause,
    pub error: String,
}

/// How a message has fared so far.
pub(super) struct RetryState {
    /// The time of its arrival, and after a failed attempt that of the next one.
    pub ready_at: Instant,

    /// It shares no transaction, since it may be what made one fail.
    pub is_isolated: bool,

    /// The handler's failures that count as attempts.
    pub failures: u32,

    /// Attempts that ended through no fault of its own.
    postponements: u32,

    /// Since when each of its attempts has met a busy lock.
    pub locked_out_since: Option<Instant>,

    /// It failed slowly for no known reason, so it waits for locks for half of the handler's time.
    has_long_lock_wait: bool,

    /// Set once it is given up, so that the handler does not run again if the dead letter cannot be
    /// stored at once.
    pub give_up: Option<GiveUp>,
}

impl RetryState {
    pub fn new() -> Self {
        Self {
            ready_at: Instant::now(),
            is_isolated: false,
            failures: 0,
            postponements: 0,
            locked_out_since: None,
            has_long_lock_wait: false,
            give_up: None,
        }
    }

    /// Sets the time of the next attempt, after one that failed in a group of `group_size`.
    pub fn postpone(&mut self, reason: &RetryReason, group_size: usize, options: &ConsumerOptions) {
        let now = Instant::now();
        match reason {
            RetryReason::LockBusy => {
                self.locked_out_since.get_or_insert(now);
                self.has_long_lock_wait = false;
                self.is_isolated = true;
            }
            RetryReason::HandlerFailed => {
                self.locked_out_since = None;
                self.is_isolated = true;
            }
            RetryReason::Outage(_) => self.locked_out_since = None,
        }

        let delay = match reason {
            // Another message of the group may have been the cause.
            RetryReason::LockBusy | RetryReason::HandlerFailed if group_size > 1 => Duration::ZERO,
            RetryReason::HandlerFailed => {
                let backoff = Backoff {
                    base: options.retry_base,
                    max: MAX_RETRY_DELAY,
                };
                backoff.after(self.failures)
            }
            RetryReason::LockBusy | RetryReason::Outage(_) => {
                self.postponements += 1;
                Backoff::RECONNECT.after(self.postponements)
            }
        };
        self.ready_at = now + delay;
    }

    /// Counts a handler's failure that came after `took`. True if that was the last attempt.
    pub fn count_failure(&mut self, took: Duration, options: &ConsumerOptions) -> bool {
        // A handler may hide the cause of its error, and a short wait for a lock must not be held
        // against it. So a slow failure first earns an attempt with a long wait.
        let may_have_met_a_lock = took >= options.lock_wait;
        if may_have_met_a_lock && !self.has_long_lock_wait {
            self.has_long_lock_wait = true;
            return false;
        }

        self.failures += 1;
        metrics::counter!("inbox_handler_failures_total").increment(1);
        self.failures >= options.max_attempts
    }

    /// How long the next attempt may wait for a lock, or `None` for the store's long wait. It grows
    /// while the message is kept out, or a lock whose queue never empties would starve it.
    pub fn lock_wait(&self, options: &ConsumerOptions) -> Option<Duration> {
        if self.has_long_lock_wait {
            return None;
        }
        let locked_out_for = self
            .locked_out_since
            .map_or(Duration::ZERO, |since| since.elapsed());
        let shortest = options.lock_wait;
        let longest = shortest.saturating_mul(MAX_LOCK_WAIT_FACTOR);
        let wait = (locked_out_for / LOCK_WAIT_DIVISOR).clamp(shortest, longest);
        Some(wait.min(options.handler_timeout / 2))
    }
}
