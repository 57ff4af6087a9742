//! What a running relay or consumer says about itself.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering},
};

use serde::Serialize;
use tokio::sync::watch;

use crate::{
    error::Error,
    task::{Task, TaskState},
};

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
pub struct StatusHandle {
    shared: Arc<Shared>,
}

#[derive(Debug, Default)]
struct Shared {
    state: watch::Sender<LinkState>,
    tasks: Vec<Task>,
    held: AtomicUsize,
}

impl StatusHandle {
    pub(crate) fn of(tasks: [&Task; 2]) -> Self {
        let shared = Shared {
            tasks: tasks.map(Task::clone).into(),
            ..Shared::default()
        };
        Self {
            shared: Arc::new(shared),
        }
    }

    /// The status now.
    pub fn get(&self) -> Status {
        let failing = self
            .shared
            .tasks
            .iter()
            .map(Task::status)
            .find(|task| task.state == TaskState::Failing);
        Status {
            state: *self.shared.state.borrow(),
            last_error: failing.and_then(|task| task.last_error),
        }
    }

    /// A relay's `relay` and `reconciler`, or a consumer's `consumer` and `reporter`.
    pub fn tasks(&self) -> &[Task] {
        &self.shared.tasks
    }

    /// The events that a consumer has been given and has not finished. The broker leaves them out
    /// of a queue's depth.
    pub fn held(&self) -> usize {
        self.shared.held.load(Ordering::Relaxed)
    }

    pub(crate) fn set_held(&self, events: usize) {
        self.shared.held.store(events, Ordering::Relaxed);
    }

    /// Waits for the broker. Only a relay's drain keeps trying to connect, and reports an outage.
    /// Its other loops wait here, so that they do not all try too.
    pub(crate) async fn until_running(&self) {
        let mut states = self.shared.state.subscribe();
        // The wait fails only if the sender is dropped, and `self` holds that.
        let _ = states.wait_for(|state| *state == LinkState::Running).await;
    }

    pub(crate) fn set_state(&self, state: LinkState) {
        let previous = self.shared.state.send_replace(state);
        if previous != state {
            let component = self.tasks().first().map(|task| task.status().name);
            tracing::info!(component, ?state, "state changed");
        }
    }

    /// Records the outcome of connecting, in the state and in `task`, and gives its value.
    pub(crate) fn observe_connection<T>(
        &self,
        task: &Task,
        outcome: Result<T, Error>,
    ) -> Option<T> {
        match outcome {
            Ok(value) => {
                // Reaching the broker is not yet work done, so it is not the task's success.
                task.clear_failure();
                self.set_state(LinkState::Running);
                Some(value)
            }
            Err(error) => {
                task.failed(&error);
                self.set_state(match error {
                    Error::Blocked => LinkState::BrokerBlocked,
                    _ => LinkState::BrokerUnavailable,
                });
                None
            }
        }
    }
}
