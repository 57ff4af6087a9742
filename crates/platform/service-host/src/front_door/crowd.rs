//! Keeps the connections within the files that the process may open, so that there is always room
//! for a new one.

use std::{
    sync::{Arc, Mutex, MutexGuard, PoisonError, Weak},
    time::Instant,
};

use anyhow::Context;
use shared_kernel::{CancellationToken, Task};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

/// Bounds their memory where files are plentiful.
const MOST_CONNECTIONS: u32 = 4096;
const FEWEST_CONNECTIONS: u32 = 16;
/// The newest connections may only be waiting for their first bytes, so they are never shed.
const SPARED: usize = 8;

/// In the order in which connections are shed.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Activity {
    Idle,
    /// A request's body is still coming.
    Listening,
    /// A route is at work, or its answer is being sent.
    Answering,
}

pub(super) struct Seat {
    /// And since when.
    activity: Mutex<(Activity, Instant)>,
    pub lost: CancellationToken,
}

/// One of the connections that there is room for. It is given back when dropped.
pub(super) type Place = Option<OwnedSemaphorePermit>;

/// Lasts as long as an activity does.
pub(super) struct Busy {
    seat: Arc<Seat>,
    began: (Activity, Instant),
    then: Activity,
}

impl Seat {
    fn activity(&self) -> MutexGuard<'_, (Activity, Instant)> {
        self.activity.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn begin(self: &Arc<Self>, activity: Activity, then: Activity) -> Busy {
        let began = (activity, Instant::now());
        *self.activity() = began;
        Busy {
            seat: Arc::clone(self),
            began,
            then,
        }
    }
}

impl Drop for Busy {
    fn drop(&mut self) {
        let mut activity = self.seat.activity();
        // The rest of a refused body is read after its answer has gone.
        if *activity == self.began {
            *activity = (self.then, Instant::now());
        }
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
        let files =
            rlimit::increase_nofile_limit(wanted).context("cannot read the limit on open files")?;
        let size = (files.min(wanted) as u32)
            .saturating_sub(other_files)
            .max(FEWEST_CONNECTIONS);
        Ok(Arc::new(Self {
            size,
            places: Arc::new(Semaphore::new(size as usize)),
            seats: Mutex::default(),
            task,
        }))
    }

    pub async fn admit(&self) -> (Arc<Seat>, Place) {
        if self.places.available_permits() == 0 {
            self.shed();
        }
        let place = Arc::clone(&self.places).acquire_owned().await.ok();
        let seat = Arc::new(Seat {
            activity: Mutex::new((Activity::Idle, Instant::now())),
            lost: CancellationToken::new(),
        });
        let mut seats = self.seats.lock().unwrap_or_else(PoisonError::into_inner);
        if seats.len() >= 2 * self.size as usize {
            seats.retain(|seat| seat.strong_count() > 0);
        }
        seats.push(Arc::downgrade(&seat));
        (seat, place)
    }

    fn shed(&self) {
        let seats = self.seats.lock().unwrap_or_else(PoisonError::into_inner);
        let older = seats
            .iter()
            .rev()
            .filter_map(Weak::upgrade)
            .filter(|seat| !seat.lost.is_cancelled())
            .skip(SPARED);
        if let Some(seat) = older.min_by_key(|seat| *seat.activity()) {
            seat.lost.cancel();
            metrics::counter!("http_connections_shed_total").increment(1);
            self.task.part("making room").stumbled(format_args!(
                "all {} connections were open, so the idlest was closed",
                self.size
            ));
        }
    }

    pub async fn gone(&self) {
        // Nothing closes the semaphore.
        let _ = self.places.acquire_many(self.size).await;
    }
}
