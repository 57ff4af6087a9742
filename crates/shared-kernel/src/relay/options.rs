//! The relay's settings.

use std::time::Duration;

/// However long the other intervals are, the reconciler's loops look for work this often.
const MAX_IDLE_PAUSE: Duration = Duration::from_secs(1);

/// How a [`Relay`](crate::Relay) paces itself.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct RelayOptions {
    /// How often to look for work that no commit in this process announced. Default: 1 s.
    pub poll_interval: Duration,

    /// The most rows in one claim. Larger drains faster, and repeats more after a crash. Default:
    /// 500.
    pub batch_size: usize,

    /// Refusals before a row is dead-lettered; 0 means never. Outages do not count. Default: 10.
    pub max_attempts: u32,

    /// The first wait after a failed publish; it doubles with each refusal. Default: 1 s.
    pub retry_base: Duration,

    /// The longest such wait. Default: 5 min.
    pub retry_max: Duration,

    /// How long a dead relay can hold its rows. A batch that takes longer is sent twice, and the
    /// next ones are smaller. Default: 30 s.
    pub claim_timeout: Duration,

    /// How long a receipt may be missing before its event can be sent again, and how often each
    /// witness is checked. Default: 1 min.
    pub reconcile_after: Duration,
}

impl Default for RelayOptions {
    fn default() -> Self {
        Self {
            poll_interval: Duration::from_secs(1),
            batch_size: 500,
            max_attempts: 10,
            retry_base: Duration::from_secs(1),
            retry_max: Duration::from_secs(300),
            claim_timeout: Duration::from_secs(30),
            reconcile_after: Duration::from_secs(60),
        }
    }
}

impl RelayOptions {
    /// How long a loop of the reconciler sleeps when it has nothing to do.
    pub(super) fn idle_pause(&self) -> Duration {
        self.poll_interval
            .min(self.reconcile_after)
            .min(MAX_IDLE_PAUSE)
    }
}
