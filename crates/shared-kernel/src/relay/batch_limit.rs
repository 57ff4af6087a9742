//! Adapts the size of claims to the broker's speed.
//!
//! Batches that outlast their lease would be sent again for ever, and so keep the broker as slow as
//! it is. The limit therefore halves after a late batch, and doubles after a quick one.

use std::{
    sync::atomic::{AtomicUsize, Ordering},
    time::Duration,
};

use tokio::time::Instant;

pub(super) struct BatchLimit {
    max_rows: AtomicUsize,
}

impl BatchLimit {
    pub fn unlimited() -> Self {
        Self {
            max_rows: AtomicUsize::new(usize::MAX),
        }
    }

    pub fn max_rows(&self) -> usize {
        self.max_rows.load(Ordering::Relaxed)
    }

    /// Takes note of a batch that has just ended. It was quick if a quarter of its lease is still
    /// left before `deadline`.
    pub fn record_batch(&self, rows: usize, deadline: Instant, lease: Duration) {
        let now = Instant::now();
        if now >= deadline {
            self.max_rows.fetch_min(rows.div_ceil(2), Ordering::Relaxed);
        } else if now + lease / 4 < deadline {
            self.max_rows.fetch_max(rows * 2, Ordering::Relaxed);
        }
    }
}
