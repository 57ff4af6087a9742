//! Whether this replica's store works, and so whether it should have the queue.

use std::time::Duration;

use tokio::{
    sync::watch,
    time::{Instant, sleep, timeout},
};

use super::context::Context;
use crate::store::{InboxStore, STORE_LOST_AFTER};

const PROBE_INTERVAL: Duration = Duration::from_secs(1);

pub(super) struct StoreHealth {
    is_healthy: watch::Sender<bool>,
}

impl StoreHealth {
    pub fn new() -> Self {
        Self {
            is_healthy: watch::Sender::new(true),
        }
    }

    /// Probes the store, and never returns. One success makes it healthy, and only lasting failures
    /// make it unhealthy.
    pub async fn monitor<S: InboxStore>(&self, context: &Context<S>) {
        let part = context.consumer_task.part("checking the database");
        let mut last_success = Instant::now();
        loop {
            if part.observe(probe(context).await).is_some() {
                last_success = Instant::now();
                self.is_healthy
                    .send_if_modified(|is_healthy| !std::mem::replace(is_healthy, true));
            } else if last_success.elapsed() >= STORE_LOST_AFTER {
                self.is_healthy
                    .send_if_modified(|is_healthy| std::mem::replace(is_healthy, false));
            }
            sleep(PROBE_INTERVAL).await;
        }
    }

    pub async fn until_healthy(&self) {
        // The wait fails only if the sender is dropped, and `self` holds that.
        let _ = self
            .is_healthy
            .subscribe()
            .wait_for(|is_healthy| *is_healthy)
            .await;
    }

    pub async fn until_lost(&self) {
        let _ = self
            .is_healthy
            .subscribe()
            .wait_for(|is_healthy| !is_healthy)
            .await;
    }
}

async fn probe<S: InboxStore>(context: &Context<S>) -> Result<(), String> {
    let checking_in = context.store.check_in(&context.name, context.status.held());
    match timeout(STORE_LOST_AFTER, checking_in).await {
        Ok(Ok(())) => Ok(()),
        // A lock is every replica's trouble, so handing the queue on would not help.
        Ok(Err(error)) if error.is_busy() => Ok(()),
        Ok(Err(error)) => Err(error.to_string()),
        Err(_) => Err(format!("it did not answer within {STORE_LOST_AFTER:?}")),
    }
}
