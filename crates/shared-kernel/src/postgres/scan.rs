//! Where the next claim starts to look for ready rows.
//!
//! While a backlog drains, each claim goes on from where the last one stopped. That skips the dead
//! index entries of the rows just sent, which vacuum cannot remove while any old transaction is
//! open. It is only a hint: the order of events never depends on it.

use std::{
    sync::{Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

/// How long a scan goes on, before claims look again for rows that became ready behind it.
const RESCAN_AFTER: Duration = Duration::from_millis(500);

/// One pass over the ready rows, which may take many claims.
#[derive(Clone, Copy, Debug)]
pub(super) struct Scan {
    /// The sequence number up to which the rows have been looked at.
    pub resume_after: i64,

    started_at: Instant,
}

impl Scan {
    pub fn from_the_start() -> Self {
        Self {
            resume_after: 0,
            started_at: Instant::now(),
        }
    }

    pub fn advanced_to(self, resume_after: i64) -> Self {
        Self {
            resume_after,
            ..self
        }
    }
}

/// The scan that the last claim left unfinished, if any.
#[derive(Debug, Default)]
pub(super) struct ScanHint(Mutex<Option<Scan>>);

impl ScanHint {
    /// Takes the unfinished scan, unless it is time to start over.
    pub fn take(&self) -> Option<Scan> {
        let unfinished = self.lock().take();
        unfinished.filter(|scan| scan.started_at.elapsed() < RESCAN_AFTER)
    }

    pub fn set(&self, unfinished: Option<Scan>) {
        *self.lock() = unfinished;
    }

    fn lock(&self) -> MutexGuard<'_, Option<Scan>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
