//! The parts of a service that send and receive events.

use std::{sync::Arc, time::Duration};

use shared_kernel::{
    Outbox, StatusHandle,
    adapter::{Broker, Queue},
    postgres::PostgresStore,
};
use tokio::time::timeout;

use crate::republisher::Republisher;

const DEPTH_TIMEOUT: Duration = Duration::from_secs(1);

pub struct Messaging {
    /// The producer's and the consumer's name.
    pub service: &'static str,

    /// Every service in the catalog. Each can handle only the events that it is owed.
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
    /// How many messages wait at the broker, or are held unfinished by any replica. It is `None` if
    /// the broker or the database does not say in time.
    pub(crate) async fn queue_depth(&self) -> Option<u64> {
        let queue = queue_of(self.service);
        let counts = async {
            tokio::try_join!(
                self.broker.depth(&queue),
                self.store.held_elsewhere(self.service)
            )
        };
        let Ok(Ok((Some(waiting), held_elsewhere))) = timeout(DEPTH_TIMEOUT, counts).await else {
            return None;
        };

        let held_here = self.consumer_status.held() as u64;
        Some(waiting + held_elsewhere.unsigned_abs() + held_here)
    }

    /// Whether a replay to this queue may send events of this type.
    pub(crate) fn queue_accepts(&self, queue: &str, event_type: &str) -> bool {
        match self.outbox.is_owed(queue, event_type) {
            Some(is_owed) => is_owed,
            // An outside subscriber's patterns are not known, so it may be sent anything. A
            // service that is owed nothing has no handler for it.
            None => !self
                .services
                .iter()
                .any(|service| queue_of(service) == queue),
        }
    }
}

fn queue_of(service: &str) -> String {
    Queue::events(service, Vec::new()).name
}
