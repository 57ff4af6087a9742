//! Replaces a consumer's queue that the broker has lost. The receipts that are then missing bring
//! back what it held.

use std::time::Duration;

use futures_util::future::join_all;
use tokio::time::{Instant, sleep};

use crate::{Error, Relay, Task, broker::Queue};

const LOOK_EVERY: Duration = Duration::from_secs(5);
/// A queue that only lost its leader has another well within this time.
const SHORTEST_WAIT: Duration = Duration::from_secs(15);

impl Relay {
    pub(in crate::relay) async fn replace_lost_queues(&self) {
        join_all(
            self.outbox
                .consumers()
                .iter()
                .map(|(_, queue)| self.watch_event_queue(queue)),
        )
        .await;
    }

    async fn watch_event_queue(&self, queue: &Queue) {
        let part = self.reconciler.part(format!("the queue {}", queue.name));
        let pause = (self.options.reconcile_after / 4).max(LOOK_EVERY);
        loop {
            sleep(pause).await;
            self.status.until_running().await;
            let outcome = self.replace_if_it_stays_lost(queue, &part).await;
            part.withdraw();
            outcome.unwrap_or_else(|error| part.stumbled(error));
        }
    }

    /// The wait costs little, since nothing is sent again before `reconcile_after` anyway.
    async fn replace_if_it_stays_lost(&self, queue: &Queue, part: &Task) -> Result<(), Error> {
        let Some(repair) = self.broker.queue_repair() else {
            return Ok(());
        };
        let since = Instant::now();
        let wait = self.options.reconcile_after.max(SHORTEST_WAIT);
        while repair.is_lost(queue).await? {
            part.failed("it has no leader, and will be replaced");
            sleep(LOOK_EVERY).await;
            if since.elapsed() >= wait && repair.replace_if_lost(queue).await? {
                metrics::counter!("outbox_queues_replaced_total").increment(1);
                tracing::warn!(
                    queue = queue.name,
                    "replaced an event queue that had no leader; its events are sent again"
                );
                break;
            }
        }
        Ok(())
    }
}
