//! The parts of a service that send and receive events.

use std::{sync::Arc, time::Duration};

use shared_kernel::{
    Outbox, StatusHandle,
    adapter::{Broker, Queue},
    postgres::PostgresStore,
};
use tokio::time::timeout;

use crate::recovery::Republisher;

const DEPTH_TIMEOUT: Duration = Duration::from_secs(1);

pub struct Messaging {
    /// The producer's and the consumer's name.
    pub service: &'static str,
    /// Every service in the catalog. Each can handle only what it is owed.
    pub services: Vec<&'static str>,
    pub outbox: Outbox,
    pub store: Arc<PostgresStore>,
    pub republisher: Republisher,
    pub broker: Arc<dyn Broker>,
    pub relay_status: StatusHandle,
    pub consumer_status: StatusHandle,
    /// When a missing receipt is overdue.
    pub reconcile_after: Duration,
}

impl Messaging {
    /// What waits at the broker, and what any replica holds unfinished.
    pub(crate) async fn queue_depth(&self) -> Option<u64> {
        let queue = Queue::events(self.service, Vec::new()).name;
        let asking = async {
            tokio::try_join!(
                self.broker.depth(&queue),
                self.store.held_elsewhere(self.service)
            )
        };
        let (waiting, held_elsewhere) = timeout(DEPTH_TIMEOUT, asking).await.ok()?.ok()?;
        Some(waiting? + held_elsewhere.unsigned_abs() + self.consumer_status.held() as u64)
    }

    /// Whether a replay to this queue may send events of this type. An unnamed subscriber's
    /// patterns are not known.
    pub(crate) fn takes(&self, queue: &str, event_type: &str) -> bool {
        let is_a_services = || {
            self.services
                .iter()
                .any(|service| Queue::events(service, Vec::new()).name == queue)
        };
        self.outbox
            .is_owed(queue, event_type)
            .unwrap_or_else(|| !is_a_services())
    }
}
