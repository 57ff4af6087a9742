//! The background work of a running replica.

use std::time::Duration;

use shared_kernel::CancellationToken;
use tokio::{task::JoinSet, time::timeout};

/// Loops that run until the replica stops.
#[derive(Default)]
pub(crate) struct Workers {
    running: JoinSet<()>,
    stop: CancellationToken,
}

impl Workers {
    pub fn spawn(&mut self, work: impl Future<Output = ()> + Send + 'static) {
        self.running.spawn(work);
    }

    /// It is cancelled only after the last request is answered, so that the relay can still publish
    /// that request's events.
    pub fn stop_token(&self) -> CancellationToken {
        self.stop.clone()
    }

    /// Returns when a worker ends or panics.
    pub async fn any_ended(&mut self) {
        self.running.join_next().await;
    }

    /// Tells the workers to stop, and waits for them for at most `grace`.
    pub async fn shut_down(mut self, grace: Duration) {
        self.stop.cancel();

        let all_ended = async { while self.running.join_next().await.is_some() {} };
        if timeout(grace, all_ended).await.is_err() {
            tracing::warn!(
                "stopping with background work unfinished; \
                 another replica, or the next start, takes it up"
            );
        }
    }
}
