//! A broker that works, but too slowly for a full batch to be confirmed within its lease.

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use shared_kernel::{
    Error,
    adapter::{Broker, Outcome, Outgoing, Queue, Subscription},
};
use tokio::sync::Mutex;

use crate::fixture::{Fixture, HOUR, quick_relay, unrelated_notes};

/// It takes 250 messages a second, from all callers together.
struct Overloaded {
    inner: Arc<dyn Broker>,
    publishing: Mutex<()>,
}

#[async_trait]
impl Broker for Overloaded {
    async fn declare(&self, queues: &[Queue]) -> Result<(), Error> {
        self.inner.declare(queues).await
    }

    async fn publish(&self, batch: &[Outgoing]) -> Vec<Outcome> {
        let _guard = self.publishing.lock().await;
        tokio::time::sleep(Duration::from_millis(4) * batch.len() as u32).await;
        self.inner.publish(batch).await
    }

    async fn subscribe(
        &self,
        queue: &Queue,
        prefetch: u16,
    ) -> Result<Box<dyn Subscription>, Error> {
        self.inner.subscribe(queue, prefetch).await
    }

    async fn depth(&self, queue: &str) -> Result<Option<u64>, Error> {
        self.inner.depth(queue).await
    }
}

#[tokio::test]
async fn batches_shrink_until_they_are_confirmed_in_time() {
    let fixture = Fixture::new().await;
    fixture.stage(unrelated_notes(400)).await;
    let mut options = quick_relay();
    options.claim_timeout = Duration::from_secs(1);
    options.reconcile_after = HOUR;
    let broker = Overloaded {
        inner: fixture.rabbit(),
        publishing: Mutex::default(),
    };

    let _relay = fixture.relay_with(Arc::new(broker), options);
    fixture.wait_for_processed(400).await;
}
