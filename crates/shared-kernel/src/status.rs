//! What a running relay or consumer says about itself.

use std::sync::Arc;

use serde::Serialize;
use tokio::sync::watch;

use crate::Error;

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
    /// The broker's or the database's last error, until work succeeds again.
    pub last_error: Option<String>,
}

/// Reads the [`Status`] of a relay or a consumer that runs elsewhere.
#[derive(Clone, Debug, Default)]
pub struct StatusHandle(Arc<watch::Sender<Status>>);

impl StatusHandle {
    /// The status now.
    pub fn get(&self) -> Status {
        self.0.borrow().clone()
    }

    /// Logs a change of state, never a repeat, so that an outage does not flood the log.
    pub(crate) fn set(&self, component: &str, state: LinkState, error: Option<&Error>) {
        let last_error = error.map(Error::to_string);
        let before = self.0.send_replace(Status { state, last_error });
        if (before.state, before.last_error.is_some()) != (state, error.is_some()) {
            match error {
                Some(error) => tracing::warn!(component, ?state, %error, "waiting for a server"),
                None => tracing::info!(component, ?state, "state changed"),
            }
        }
    }

    pub(crate) fn broker_failed(&self, component: &str, error: &Error) {
        let state =
            if matches!(error, Error::Blocked) { LinkState::BrokerBlocked } else { LinkState::BrokerUnavailable };
        self.set(component, state, Some(error));
    }
}
