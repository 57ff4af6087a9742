//! The relay: moves committed events from the outbox to the broker, and sees that they are handled.

mod batch;
mod drain;
mod reconcile;

use std::{sync::Arc, time::Duration};

use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;

use crate::{
    LinkState, Outbox, StatusHandle,
    broker::{Broker, Queue},
    store::OutboxStore,
};

/// How a [`Relay`] paces itself.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct RelayOptions {
    /// How often to look for work that no commit in this process announced. Default: 1 s.
    pub poll_interval: Duration,
    /// The most rows in one claim. Larger drains faster, and repeats more after a crash. Default: 500.
    pub batch_size: usize,
    /// Refusals before a row is dead-lettered; 0 means never. Outages do not count. Default: 10.
    pub max_attempts: u32,
    /// The first wait after a failed publish; it doubles with each refusal. Default: 1 s.
    pub retry_base: Duration,
    /// The longest such wait. Default: 5 min.
    pub retry_max: Duration,
    /// How long a dead relay can hold its rows. Too short, and slow batches are sent twice. Default: 30 s.
    pub claim_timeout: Duration,
    /// How long a receipt may be missing before its event can be sent again. Default: 1 min.
    pub reconcile_after: Duration,
}

impl Default for RelayOptions {
    fn default() -> Self {
        Self {
            poll_interval: Duration::from_secs(1),
            batch_size: 500,
            max_attempts: 10,
            retry_base: Duration::from_secs(1),
            retry_max: Duration::from_secs(300),
            claim_timeout: Duration::from_secs(30),
            reconcile_after: Duration::from_secs(60),
        }
    }
}

/// Publishes an outbox. Any number of relays may share one store.
pub struct Relay {
    outbox: Outbox,
    store: Arc<dyn OutboxStore>,
    broker: Arc<dyn Broker>,
    options: RelayOptions,
    status: StatusHandle,
    /// The consumers' queues, and the one for their receipts.
    queues: Vec<Queue>,
    marker_answered: Notify,
}

impl Relay {
    /// A relay with the default options. It does nothing until [`run`](Self::run).
    pub fn new(outbox: &Outbox, store: Arc<dyn OutboxStore>, broker: Arc<dyn Broker>) -> Self {
        let consumers = outbox.consumers().iter().map(|(_, queue)| queue.clone());
        Self {
            queues: consumers.chain([Queue::receipts(outbox.source())]).collect(),
            outbox: outbox.clone(),
            store,
            broker,
            options: RelayOptions::default(),
            status: StatusHandle::default(),
            marker_answered: Notify::new(),
        }
    }

    /// Replaces the options.
    #[must_use]
    pub fn options(mut self, options: RelayOptions) -> Self {
        self.options = options;
        self
    }

    /// A handle that shows this relay's state while it runs.
    pub fn status(&self) -> StatusHandle {
        self.status.clone()
    }

    /// Runs, through any outage, until `stop` is cancelled; then settles what is in flight.
    pub async fn run(self, stop: CancellationToken) {
        self.status.set("relay", LinkState::BrokerUnavailable, None);
        let relay = Arc::new(self);
        tokio::join!(relay.drain(&stop), relay.read_receipts(&stop), stop.run_until_cancelled(relay.reconcile()));
        relay.status.set("relay", LinkState::Disabled, None);
    }
}
