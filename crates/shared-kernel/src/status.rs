//! What a running relay or consumer says about itself.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering},
};

use serde::Serialize;
use tokio::sync::watch;

use crate::{Error, Task, TaskState};

/// How a relay or a consumer stands with the broker.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub enum LinkState {
    /// Connected and working.
    Running,
    /// Not connected, and trying again.
    BrokerUnavailable,
    /// Connected to a broker that takes no messages.
    BrokerBlocked,
    /// Not started.
    #[default]
    Disabled,
}

/// A relay's or a consumer's state at one moment.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Status {
    /// How it stands with the broker.
    pub state: LinkState,
    /// What keeps it, or its receipts, from working, until that works again.
    pub last_error: Option<String>,
}

/// Reads the [`Status`] of a relay or a consumer that runs elsewhere.
#[derive(Clone, Debug, Default)]
pub struct StatusHandle(Arc<Shared>);

#[derive(Debug, Default)]
struct Shared {
    state: watch::Sender<LinkState>,
    tasks: Vec<Task>,
    held: AtomicUsize,
}

impl StatusHandle {
    pub(crate) fn of(tasks: [&Task; 2]) -> Self {
        Self(Arc::new(Shared {
            tasks: tasks.map(Task::clone).into(),
            ..Shared::default()
        }))
    }

    /// The status now.
    pub fn get(&self) -> Status {
        let failing = self
            .0
            .tasks
            .iter()
            .map(Task::status)
            .find(|task| task.state == TaskState::Failing);
        Status {
            state: *self.0.state.borrow(),
            last_error: failing.and_then(|task| task.last_error),
        }
    }

    /// A relay's `relay` and `reconciler`, or a consumer's `consumer` and `reporter`.
    pub fn tasks(&self) -> &[Task] {
        &self.0.tasks
    }

    /// The events that a consumer has been given and has not finished. The broker leaves them out
    /// of a queue's depth.
    pub fn held(&self) -> usize {
        self.0.held.load(Ordering::Relaxed)
    }

    pub(crate) fn hold(&self, events: usize) {
        self.0.held.store(events, Ordering::Relaxed);
    }

    /// A relay's drain connects, and tells of an outage. Its other loops wait here, or each would
    /// knock at the broker too.
    pub(crate) async fn until_running(&self) {
        // The sender is a part of `self`, so it cannot have gone.
        let _ = self
            .0
            .state
            .subscribe()
            .wait_for(|state| *state == LinkState::Running)
            .await;
    }

    pub(crate) fn enter(&self, state: LinkState) {
        if self.0.state.send_replace(state) != state {
            tracing::info!(
                component = self.0.tasks.first().map(|task| task.status().name),
                ?state,
                "state changed"
            );
        }
    }

    /// Tells the outcome of connecting, to the link's state and to `task`, and gives its value.
    pub(crate) fn connected<T>(&self, task: &Task, outcome: Result<T, Error>) -> Option<T> {
        let state = match &outcome {
            Ok(_) => LinkState::Running,
            Err(Error::Blocked) => LinkState::BrokerBlocked,
            Err(_) => LinkState::BrokerUnavailable,
        };
        // Reaching the broker is not yet work done.
        let value = outcome
            .inspect(|_| task.withdraw())
            .map_err(|error| task.failed(error))
            .ok();
        self.enter(state);
        value
    }
}
