//! The parts of a service that send and receive events.

use std::{sync::Arc, time::Duration};

use shared_kernel::{
    Outbox, StatusHandle,
    adapter::{Broker, Queue},
    postgres::PostgresStore,
};
use tokio::time::timeout;

const DEPTH_TIMEOUT: Duration = Duration::from_secs(1);

pub struct Messaging {
    /// The producer's and the consumer's name.
    pub service: &'static str,
    pub outbox: Outbox,
    pub store: Arc<PostgresStore>,
    pub broker: Arc<dyn Broker>,
    pub relay_status: StatusHandle,
    pub consumer_status: StatusHandle,
    /// When a missing receipt is overdue.
    pub reconcile_after: Duration,
}

impl Messaging {
    pub(crate) async fn queue_depth(&self) -> Option<u64> {
        timeout(DEPTH_TIMEOUT, self.broker.depth(&Queue::events(self.service, Vec::new()).name)).await.ok()?.ok()?
    }
}
