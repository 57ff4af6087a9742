//! Keeps the connections within the files that the process may open, so that there is always room for a new one.

use std::{
    sync::{Arc, Mutex, PoisonError, Weak},
    time::{Duration, Instant},
};

use anyhow::Context;
use shared_kernel::{CancellationToken, Task};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

/// Bounds their memory where files are plentiful.
const MOST_CONNECTIONS: u32 = 4096;
const FEWEST_CONNECTIONS: u32 = 16;
/// A connection this young may only be waiting for its first bytes.
const NEWCOMER: Duration = Duration::from_secs(1);

pub(super) struct Seat {
    /// Whether a request is being answered, and since when it is so.
    activity: Mutex<(bool, Instant)>,
    pub lost: CancellationToken,
    _place: Option<OwnedSemaphorePermit>,
}

impl Seat {
    pub fn note(&self, is_in_a_request: bool) {
        *self.activity.lock().unwrap_or_else(PoisonError::into_inner) = (is_in_a_request, Instant::now());
    }

    /// The lowest loses its seat: the longest idle, or else the oldest of the rest.
    fn claim(&self) -> (bool, Instant) {
        let (is_in_a_request, since) = *self.activity.lock().unwrap_or_else(PoisonError::into_inner);
        (is_in_a_request || since.elapsed() < NEWCOMER, since)
    }
}

pub(super) struct Crowd {
    size: u32,
    places: Arc<Semaphore>,
    seats: Mutex<Vec<Weak<Seat>>>,
    task: Task,
}

impl Crowd {
    pub fn beside(other_files: u32, task: Task) -> anyhow::Result<Arc<Self>> {
        let wanted = u64::from(MOST_CONNECTIONS + other_files);
        let files = rlimit::increase_nofile_limit(wanted).context("cannot read the limit on open files")?;
        let size = (files.min(wanted) as u32).saturating_sub(other_files).max(FEWEST_CONNECTIONS);
        Ok(Arc::new(Self { size, places: Arc::new(Semaphore::new(size as usize)), seats: Mutex::default(), task }))
    }

    pub async fn admit(&self) -> Arc<Seat> {
        if self.places.available_permits() == 0 {
            self.shed();
        }
        let place = Arc::clone(&self.places).acquire_owned().await.ok();
        let seat = Arc::new(Seat {
            activity: Mutex::new((false, Instant::now())),
            lost: CancellationToken::new(),
            _place: place,
        });
        let mut seats = self.seats.lock().unwrap_or_else(PoisonError::into_inner);
        if seats.len() >= 2 * self.size as usize {
            seats.retain(|seat| seat.strong_count() > 0);
        }
        seats.push(Arc::downgrade(&seat));
        seat
    }

    fn shed(&self) {
        let seats = self.seats.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(seat) = seats.iter().filter_map(Weak::upgrade).min_by_key(|seat| seat.claim()) {
            seat.lost.cancel();
            metrics::counter!("http_connections_shed_total").increment(1);
            self.task
                .part("making room")
                .stumbled(format_args!("all {} connections were open, so the idlest was closed", self.size));
        }
    }

    pub async fn gone(&self) {
        // Nothing closes the semaphore.
        let _ = self.places.acquire_many(self.size).await;
    }
}
