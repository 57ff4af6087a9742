//! The relay moves committed events from the outbox to the broker, and sees that they are handled.
//!
//! It is a set of loops that run side by side and share a [`Context`]. The first two are the task
//! `relay` in the status, and the others are the task `reconciler`.
//!
//! | Loop | Job |
//! |---|---|
//! | [`Drain`] | Claims unsent rows, and has each claim published and settled as a batch |
//! | [`Queues`](queues::Queues) | Tries again to declare the queues that are out of use |
//! | [`ReceiptReader`] | Stores the consumers' receipts, and their replies to markers and checks |
//! | [`MarkerSender`] | Asks a consumer whose receipts are overdue whether it has caught up |
//! | [`Resender`] | Sends again what a consumer never got, and what an operator replays |
//! | [`CheckSender`] | Sends the checks by which a restore is noticed |
//! | [`BindingKeeper`] | Unbinds the patterns that an operator has taken away |
//! | [`ReceiptQueueWatcher`] | Replaces the receipt queue if it has died |
//! | [`EventQueueWatcher`] | Replaces a consumer's queue if the broker has lost it |
//!
//! A confirm from the broker does not prove delivery, since a queue can be purged or lost. So each
//! named consumer owes a receipt for each event. When one is overdue, a marker goes through the
//! consumer's queue. Once its echo is back, whatever was ahead of it and still has no receipt was
//! lost, and is sent again.
//!
//! All state that matters is in the store. Any number of relays can therefore run at once, and any
//! of them can die at any point.

mod batch;
mod batch_limit;
mod bindings;
mod bypass;
mod checks;
mod context;
mod drain;
mod markers;
mod options;
mod queue_repair;
mod queues;
mod receipts;
mod resends;

use std::sync::Arc;

use tokio_util::sync::CancellationToken;

pub use self::options::RelayOptions;
use self::{
    bindings::BindingKeeper,
    checks::CheckSender,
    context::Context,
    drain::Drain,
    markers::MarkerSender,
    queue_repair::{EventQueueWatcher, ReceiptQueueWatcher},
    receipts::ReceiptReader,
    resends::Resender,
};
use crate::{
    broker::Broker,
    outbox::Outbox,
    status::{LinkState, StatusHandle},
    store::OutboxStore,
};

/// Publishes an outbox. Any number of relays may share one store.
pub struct Relay {
    context: Context,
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
        Self {
            context: Context::new(outbox.clone(), store, broker),
        }
    }

    /// Replaces the options.
    #[must_use]
    pub fn options(mut self, options: RelayOptions) -> Self {
        self.context.options = options;
        self
    }

    /// A handle that shows this relay's state while it runs.
    pub fn status(&self) -> StatusHandle {
        self.context.status.clone()
    }

    /// Runs, through any outage, until `stop` is cancelled; then settles what is in flight.
    pub async fn run(self, stop: CancellationToken) {
        let context = Arc::new(self.context);
        context.status.set_state(LinkState::BrokerUnavailable);
        let bindings = BindingKeeper::new(&context);

        // Nothing is published to a pattern that was taken away before this start.
        let publishing = async {
            stop.run_until_cancelled(bindings.unbind_at_start()).await;
            Drain::new(&context).run(&stop).await;
        };
        // These loops have nothing to finish, so a stop simply drops them.
        let maintenance = async {
            tokio::join!(
                Resender::new(&context).run(),
                MarkerSender::new(&context).run(),
                CheckSender::new(&context).run(),
                ReceiptQueueWatcher::new(&context).run(),
                bindings.run(),
                EventQueueWatcher::run_all(&context),
                context.queues.retry_missing(),
            )
        };
        tokio::join!(
            publishing,
            ReceiptReader::new(&context).run(&stop),
            stop.run_until_cancelled(maintenance),
        );

        context.status.set_state(LinkState::Disabled);
    }
}
