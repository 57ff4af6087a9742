//! Whether this replica's store works, and so whether it should have the queue.

use std::time::Duration;

use tokio::time::{Instant, sleep, timeout};

use super::Consumer;
use crate::store::{InboxStore, STORE_LOST_AFTER};

const CHECK_EVERY: Duration = Duration::from_secs(1);

impl<S: InboxStore> Consumer<S> {
    pub(super) async fn check_in_for_ever(&self) {
        let part = self.task.part("checking the database");
        let mut worked_at = Instant::now();
        loop {
            let checked = match timeout(
                STORE_LOST_AFTER,
                self.store.check_in(&self.name, self.status.held()),
            )
            .await
            {
                // A lock is every replica's trouble, so handing the queue on would mend nothing.
                Ok(Err(error)) if error.is_busy() => Ok(()),
                Ok(checked) => checked.map_err(|error| error.to_string()),
                Err(_) => Err(format!("it did not answer within {STORE_LOST_AFTER:?}")),
            };
            let works = part.observe(checked).is_some();
            worked_at = if works { Instant::now() } else { worked_at };
            if works || worked_at.elapsed() >= STORE_LOST_AFTER {
                self.store_works
                    .send_if_modified(|worked| std::mem::replace(worked, works) != works);
            }
            sleep(CHECK_EVERY).await;
        }
    }

    pub(super) async fn store_found(&self) {
        // The sender is a part of `self`, so it cannot have gone.
        let _ = self.store_works.subscribe().wait_for(|works| *works).await;
    }

    pub(super) async fn store_lost(&self) {
        let _ = self.store_works.subscribe().wait_for(|works| !works).await;
    }
}
