//! A broker that works, but too slowly for a full batch to be confirmed within its lease.

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use shared_kernel::{
    Error,
    adapter::{Broker, Outcome, Outgoing, Queue, Subscription},
};
use tokio::sync::Mutex;

use crate::rig::{Rig, event, quick_relay};

/// It takes 250 messages a second, from all callers together.
struct Overloaded(Arc<dyn Broker>, Mutex<()>);

#[async_trait]
impl Broker for Overloaded {
    async fn declare(&self, queues: &[Queue]) -> Result<(), Error> {
        self.0.declare(queues).await
    }

    async fn publish(&self, batch: &[Outgoing]) -> Vec<Outcome> {
        let _turn = self.1.lock().await;
        tokio::time::sleep(Duration::from_millis(4) * batch.len() as u32).await;
        self.0.publish(batch).await
    }

    async fn subscribe(
        &self,
        queue: &Queue,
        prefetch: u16,
    ) -> Result<Box<dyn Subscription>, Error> {
        self.0.subscribe(queue, prefetch).await
    }

    async fn depth(&self, queue: &str) -> Result<Option<u64>, Error> {
        self.0.depth(queue).await
    }
}

#[tokio::test]
async fn batches_shrink_until_they_are_confirmed_in_time() {
    let rig = Rig::new().await;
    rig.stage((1..=400).map(|aggregate| event("Noted", aggregate, 1)))
        .await;
    let mut options = quick_relay();
    (options.claim_timeout, options.reconcile_after) =
        (Duration::from_secs(1), Duration::from_secs(3600));
    let _relay = rig.relay_with(
        Arc::new(Overloaded(rig.rabbit(), Mutex::default())),
        options,
    );
    rig.wait_for_count(400, "outbox_messages WHERE status = 'Processed'")
        .await;
}
