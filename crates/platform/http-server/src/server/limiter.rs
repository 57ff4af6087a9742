//! Keeps the number of connections within the files that the process may open.
//!
//! At the limit a new connection is not refused, since a few thousand silent clients could then
//! lock everyone else out. An old connection is shed to make room for it. Idle connections go
//! first, then those that are still sending a request, and last those that are being answered.
//! Among equals, the one that has been in that phase the longest goes.

use std::{
    sync::{Arc, Mutex, MutexGuard, PoisonError, Weak},
    time::Instant,
};

use anyhow::Context;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio_util::sync::CancellationToken;

use super::status::ServerStatus;

/// Bounds the connections' memory where files are plentiful.
const MAX_CONNECTIONS: u32 = 4096;
const MIN_CONNECTIONS: u32 = 16;

/// So many of the newest connections are never shed, as their first bytes may still be on the way.
const PROTECTED_CONNECTIONS: usize = 8;

/// What a connection is doing, in the order in which connections are shed.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Phase {
    Idle,

    /// A request's body is still coming.
    Receiving,

    /// A route is at work, or its answer is being sent.
    Responding,
}

/// The connection with the least activity is shed first, so the order of the fields matters.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Activity {
    phase: Phase,
    since: Instant,
}

impl Activity {
    fn starting_now(phase: Phase) -> Self {
        Self {
            phase,
            since: Instant::now(),
        }
    }
}

/// What a connection shares with the limiter.
pub(super) struct ConnectionState {
    activity: Mutex<Activity>,

    /// Cancelled when the connection must close to make room.
    pub shed: CancellationToken,
}

impl ConnectionState {
    fn activity(&self) -> MutexGuard<'_, Activity> {
        self.activity.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Enters `phase` now, and `next` when the guard is dropped.
    pub fn enter(self: &Arc<Self>, phase: Phase, next: Phase) -> PhaseGuard {
        let entered = Activity::starting_now(phase);
        *self.activity() = entered;
        PhaseGuard {
            state: Arc::clone(self),
            entered,
            next,
        }
    }
}

/// Ends a connection's phase when it is dropped.
pub(super) struct PhaseGuard {
    state: Arc<ConnectionState>,
    entered: Activity,
    next: Phase,
}

impl Drop for PhaseGuard {
    fn drop(&mut self) {
        let mut activity = self.state.activity();
        // A later phase may have begun: the rest of a refused body is read after its answer.
        if *activity == self.entered {
            *activity = Activity::starting_now(self.next);
        }
    }
}

/// Room for one connection. It is given back when it is dropped.
pub(super) struct Slot {
    pub state: Arc<ConnectionState>,
    _permit: Option<OwnedSemaphorePermit>,
}

pub(super) struct ConnectionLimiter {
    limit: u32,
    permits: Arc<Semaphore>,

    /// Oldest first. Closed connections are cleared out from time to time.
    connections: Mutex<Vec<Weak<ConnectionState>>>,

    status: Arc<dyn ServerStatus>,
}

impl ConnectionLimiter {
    /// Raises the process's limit on open files as far as is useful and allowed.
    pub fn new(reserved_files: u32, status: Arc<dyn ServerStatus>) -> anyhow::Result<Self> {
        let wanted_files = u64::from(MAX_CONNECTIONS + reserved_files);
        let allowed_files = rlimit::increase_nofile_limit(wanted_files)
            .context("cannot read the limit on open files")?;
        let files = allowed_files.min(wanted_files) as u32;
        let limit = files.saturating_sub(reserved_files).max(MIN_CONNECTIONS);

        Ok(Self {
            limit,
            permits: Arc::new(Semaphore::new(limit as usize)),
            connections: Mutex::default(),
            status,
        })
    }

    /// Makes room for a new connection.
    pub async fn admit(&self) -> Slot {
        if self.permits.available_permits() == 0 {
            self.shed_one();
        }
        let permit = Arc::clone(&self.permits).acquire_owned().await.ok();

        let state = Arc::new(ConnectionState {
            activity: Mutex::new(Activity::starting_now(Phase::Idle)),
            shed: CancellationToken::new(),
        });
        let mut connections = self.connections();
        if connections.len() >= 2 * self.limit as usize {
            connections.retain(|connection| connection.strong_count() > 0);
        }
        connections.push(Arc::downgrade(&state));

        Slot {
            state,
            _permit: permit,
        }
    }

    pub async fn all_closed(&self) {
        // It cannot fail, since nothing closes the semaphore.
        let _ = self.permits.acquire_many(self.limit).await;
    }

    fn connections(&self) -> MutexGuard<'_, Vec<Weak<ConnectionState>>> {
        self.connections
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }

    fn shed_one(&self) {
        let connections = self.connections();
        let candidates = connections
            .iter()
            .rev()
            .filter_map(Weak::upgrade)
            .filter(|connection| !connection.shed.is_cancelled())
            .skip(PROTECTED_CONNECTIONS);
        let Some(idlest) = candidates.min_by_key(|connection| *connection.activity()) else {
            return;
        };

        idlest.shed.cancel();
        metrics::counter!("http_connections_shed_total").increment(1);
        let limit = self.limit;
        self.status.record_error(
            "making room",
            &format_args!("all {limit} connections were open, so the idlest was closed"),
        );
    }
}
