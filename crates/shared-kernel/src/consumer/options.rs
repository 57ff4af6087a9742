//! The consumer's settings.

use std::time::Duration;

/// How a [`Consumer`](crate::Consumer) paces itself.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ConsumerOptions {
    /// Handler failures before an event is dead-lettered; at least 1. Outages do not count.
    /// Default: 3.
    pub max_attempts: u32,

    /// The first wait after a failure; it doubles. Default: 200 ms.
    pub retry_base: Duration,

    /// A handler that takes longer has failed, and the store ends its statements. Default: 30 s.
    pub handler_timeout: Duration,

    /// Transactions open at once. Keep it below the size of the connection pool. Default: 4.
    pub concurrency: usize,

    /// How many of those one tenant may have. Below `concurrency`, a tenant whose handlers hang
    /// leaves a slot to the others. Default: all.
    pub tenant_concurrency: usize,

    /// How long a handler waits for a lock before it gives its slot and its connection up, to try
    /// again later. That uses up no attempt. An event that is kept out for long waits up to ten
    /// times this. Default: 200 ms.
    pub lock_wait: Duration,

    /// The most events of one tenant that share a transaction when there is a backlog; 1 turns
    /// sharing off. If a shared transaction fails, its events are tried one by one, and no attempt
    /// is used up. Default: 64.
    pub events_per_transaction: usize,

    /// The most deliveries held unacknowledged. Once that many wait for a lock or a retry, the rest
    /// of the queue waits behind them. Default: 512.
    pub prefetch: u16,

    /// Asks each [witness](crate::Consumer::witnesses) for a check on subscribing. A service that
    /// sends no checks of its own then notices a restore at its start, and not only at the
    /// producers' next round. Default: false.
    pub asks_for_checks: bool,

    /// A dead letter is tried again after this long, then at growing intervals for a day, and then
    /// daily. Zero turns that off. An event that cannot be decoded is not retried. Default: 1
    /// minute.
    pub dead_letter_retry: Duration,
}

impl Default for ConsumerOptions {
    fn default() -> Self {
        Self {
            max_attempts: 3,
            retry_base: Duration::from_millis(200),
            handler_timeout: Duration::from_secs(30),
            concurrency: 4,
            tenant_concurrency: usize::MAX,
            lock_wait: Duration::from_millis(200),
            events_per_transaction: 64,
            prefetch: 512,
            asks_for_checks: false,
            dead_letter_retry: Duration::from_secs(60),
        }
    }
}
