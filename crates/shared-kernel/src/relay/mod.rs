//! The relay: moves committed events from the outbox to the broker, and sees that they are handled.

mod batch;
mod bindings;
mod bypass;
mod checks;
mod drain;
mod markers;
mod queues;
mod receipts;
mod resends;

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicUsize},
    },
    time::Duration,
};

use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;

use self::queues::Queues;
use crate::{
    LinkState, Outbox, StatusHandle, Task,
    broker::{Broker, Queue},
    store::OutboxStore,
};

/// How a [`Relay`] paces itself.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct RelayOptions {
    /// How often to look for work that no commit in this process announced. Default: 1 s.
    pub poll_interval: Duration,
    /// The most rows in one claim. Larger drains faster, and repeats more after a crash. Default:
    /// 500.
    pub batch_size: usize,
    /// Refusals before a row is dead-lettered; 0 means never. Outages do not count. Default: 10.
    pub max_attempts: u32,
    /// The first wait after a failed publish; it doubles with each refusal. Default: 1 s.
    pub retry_base: Duration,
    /// The longest such wait. Default: 5 min.
    pub retry_max: Duration,
    /// How long a dead relay can hold its rows. A batch that takes longer is sent twice, and the
    /// next ones are smaller. Default: 30 s.
    pub claim_timeout: Duration,
    /// How long a receipt may be missing before its event can be sent again, and how often each
    /// witness is checked. Default: 1 min.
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
    task: Task,
    reconciler: Task,
    queues: Queues,
    has_unbound: AtomicBool,
    /// The most rows that the broker has lately taken in good time.
    timely_rows: AtomicUsize,
    marker_answered: Notify,
    check_answered: Notify,
    /// Asks for a look at the receipt queue, because it cannot be read or receipts are missing.
    receipts_in_doubt: Notify,
}

impl Relay {
    /// A relay with the default options. It does nothing until [`run`](Self::run).
    ///
    /// # Panics
    /// If the outbox has [witnesses](Outbox::witnesses) and the store has no
    /// [`recovery`](OutboxStore::recovery), so that no restore would ever be noticed.
    pub fn new(outbox: &Outbox, store: Arc<dyn OutboxStore>, broker: Arc<dyn Broker>) -> Self {
        assert!(
            outbox.named_witnesses().is_empty() || store.recovery().is_some(),
            "the outbox has witnesses, and its store cannot notice a restore"
        );

        let consumers = outbox.consumers().iter().map(|(_, queue)| queue.clone());
        let queues = consumers
            .chain([Queue::receipts(outbox.source())])
            .collect();
        let task = Task::new("relay");
        let reconciler = Task::new("reconciler");
        Self {
            queues: Queues::new(queues, Arc::clone(&broker), task.clone()),
            outbox: outbox.clone(),
            store,
            broker,
            options: RelayOptions::default(),
            status: StatusHandle::of([&task, &reconciler]),
            task,
            reconciler,
            has_unbound: AtomicBool::new(false),
            timely_rows: AtomicUsize::new(usize::MAX),
            marker_answered: Notify::new(),
            check_answered: Notify::new(),
            receipts_in_doubt: Notify::new(),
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
        self.status.enter(LinkState::BrokerUnavailable);
        let relay = Arc::new(self);
        let upkeep = async {
            tokio::join!(
                relay.resend_for_ever(),
                relay.send_markers_for_ever(),
                relay.check_for_ever(),
                relay.watch_receipt_queue(),
                relay.keep_bindings(),
                relay.replace_lost_queues(),
                relay.queues.declare_missing_for_ever(),
            )
        };
        tokio::join!(
            relay.drain(&stop),
            relay.read_receipts(&stop),
            stop.run_until_cancelled(upkeep)
        );
        relay.status.enter(LinkState::Disabled);
    }

    /// How long the reconciler rests when it has nothing to do.
    fn pause(&self) -> Duration {
        self.options
            .poll_interval
            .min(self.options.reconcile_after)
            .min(Duration::from_secs(1))
    }
}
