//! The consumer turns delivery at least once into an effect exactly once.
//!
//! A handler runs in the transaction that also records its event in the inbox. A repeat finds that
//! record, and so has no second effect. A delivery goes through these modules:
//!
//! 1. [`session`] receives it from the subscription, and [`in_flight`] decodes it.
//! 2. [`scheduler`] decides when it may run, and with which others it shares a transaction.
//! 3. [`handling`] makes one attempt: it opens the transaction, calls the [`handlers`] and commits.
//! 4. After a failure, [`retry`] says when it goes back to step 2, or that it is a dead letter.
//! 5. Once it has an outcome, the session acknowledges it, and [`reporter`] sends its receipt.
//!
//! Beside that, [`dead_letters`] retries and replays what was given up, [`checks`] answers the
//! witnesses, and [`health`] makes a replica whose store fails give the queue up.

mod checks;
mod context;
mod dead_letters;
mod handlers;
mod handling;
mod health;
mod in_flight;
mod options;
mod reporter;
mod retry;
mod scheduler;
mod session;
mod subscriber;

use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use self::{
    checks::Witnesses,
    context::Context,
    dead_letters::{ChangeReporter, Replayer, RetryTimer},
    handlers::CallMode,
    health::StoreHealth,
    reporter::Reporter,
    subscriber::Subscriber,
};
pub use self::{handlers::HandlerResult, options::ConsumerOptions};
use crate::{
    broker::Broker,
    event::{Envelope, Event},
    outbox::Outbox,
    recovery::InboxRecovery,
    status::{LinkState, StatusHandle},
    store::InboxStore,
    topic::routing_key,
};

/// Handles the events in the queue `<name>.events`, and reports each outcome to its producer.
///
/// One aggregate's events are handled in turn. A dead letter does not hold up later events and
/// resends come late, so a handler should keep the state with the highest `aggregate_version`. A
/// replayed dead letter can run beside its aggregate's newer events, so compare versions under a
/// row lock.
///
/// A replica whose store has not worked for six seconds gives the queue up, so that another takes
/// over.
pub struct Consumer<S: InboxStore> {
    context: Context<S>,
    witnesses: Witnesses,
}

impl<S: InboxStore> Consumer<S> {
    /// A consumer with no handlers. Replicas share a name. It does nothing until
    /// [`run`](Self::run).
    pub fn new(name: &str, store: Arc<S>, broker: Arc<dyn Broker>) -> Self {
        Self {
            context: Context::new(name, store, broker),
            witnesses: Witnesses::default(),
        }
    }

    /// Binds `<topic>.<E::NAME>` and handles it in the transaction that also records it in the
    /// inbox. The handler may run again if that transaction does not commit, and must not keep the
    /// transaction.
    ///
    /// # Panics
    /// If an event of that name already has a handler.
    #[must_use]
    pub fn on<E, F, Fut>(mut self, topic: &str, handler: F) -> Self
    where
        E: Event,
        F: Fn(Arc<S::Transaction>, Envelope<E>) -> Fut + Send + Sync + 'static,
        Fut: Future<Output = HandlerResult> + Send + 'static,
    {
        let handle_one =
            move |transaction, mut events: Vec<_>| handler(transaction, events.remove(0));
        self.context.handlers.add(CallMode::Single, handle_one);
        self.context
            .queue
            .bindings
            .push(routing_key(topic, E::NAME));
        self
    }

    /// As [`on`](Self::on), for a handler that works faster on several events at once. The events
    /// of this type that follow each other in a transaction come in one call, in order: one or
    /// more, all of one tenant, and maybe several of one aggregate. If that call fails, each of
    /// them comes alone, and only then do its failures count.
    ///
    /// While a tenant's events come fast, they gather for up to 25 ms. The first after a pause
    /// comes at once.
    ///
    /// # Panics
    /// If an event of that name already has a handler.
    #[must_use]
    pub fn on_batch<E, F, Fut>(mut self, topic: &str, handler: F) -> Self
    where
        E: Event,
        F: Fn(Arc<S::Transaction>, Vec<Envelope<E>>) -> Fut + Send + Sync + 'static,
        Fut: Future<Output = HandlerResult> + Send + 'static,
    {
        self.context.handlers.add(CallMode::Batch, handler);
        self.context
            .queue
            .bindings
            .push(routing_key(topic, E::NAME));
        self
    }

    /// Handles, as it came, each event whose type has no handler of its own, whatever its schema
    /// version. Those that follow each other in a transaction come in one call, in order: one or
    /// more, all of one tenant. It binds nothing: the producers that name this consumer say what
    /// reaches it.
    #[must_use]
    pub fn on_any<F, Fut>(mut self, handler: F) -> Self
    where
        F: Fn(Arc<S::Transaction>, Vec<Envelope>) -> Fut + Send + Sync + 'static,
        Fut: Future<Output = HandlerResult> + Send + 'static,
    {
        self.context.handlers.set_fallback(handler);
        self
    }

    /// Wakes this outbox's relay after the commit of each handler that has staged events in it, or
    /// in a clone.
    #[must_use]
    pub fn waking(mut self, outbox: &Outbox) -> Self {
        self.context.outbox = Some(outbox.clone());
        self
    }

    /// Trusts these producers to tell when this database has gone back in time, and to send again
    /// what it forgot. Each must name this consumer in [`Outbox::witnesses`].
    ///
    /// The store must be able to answer their checks. The one in memory is not, so this does not
    /// compile:
    ///
    /// ```compile_fail,E0277
    /// # use std::sync::Arc;
    /// # use shared_kernel::{Consumer, memory::{MemoryBroker, MemoryStore}};
    /// let store = Arc::new(MemoryStore::default());
    /// let broker = Arc::new(MemoryBroker::default());
    /// let _ = Consumer::new("billing", store, broker).witnesses(["shop"]);
    /// ```
    #[must_use]
    pub fn witnesses(mut self, producers: impl IntoIterator<Item = impl Into<String>>) -> Self
    where
        S: InboxRecovery,
    {
        let producers = producers.into_iter().map(Into::into);
        self.witnesses.add(self.context.store.clone(), producers);
        self
    }

    /// Replaces the options.
    #[must_use]
    pub fn options(mut self, options: ConsumerOptions) -> Self {
        self.context.options = options;
        self
    }

    /// A handle that shows this consumer's state while it runs.
    pub fn status(&self) -> StatusHandle {
        self.context.status.clone()
    }

    /// Runs, through any outage, until `stop` is cancelled; then finishes and reports what is in
    /// hand.
    pub async fn run(self, stop: CancellationToken) {
        let context = Arc::new(self.context);
        let witnesses = self.witnesses;
        context.status.set_state(LinkState::BrokerUnavailable);

        let health = StoreHealth::new();
        let (reporter, sending_reports) = Reporter::start(
            context.name.clone(),
            Arc::clone(&context.broker),
            context.reporter_task.clone(),
        );

        let consuming = async {
            let subscriber = Subscriber {
                context: &context,
                reporter: &reporter,
                witnesses: &witnesses,
                health: &health,
            };
            // These loops have nothing to finish, so a stop simply drops them.
            let maintenance = async {
                tokio::join!(
                    Replayer::new(&context).run(),
                    RetryTimer::new(&context).run(),
                    ChangeReporter::new(&context, &reporter).run(),
                    witnesses.answer_checks(&context.name, &context.reporter_task, &reporter),
                    health.monitor(&context),
                )
            };
            tokio::join!(subscriber.run(&stop), stop.run_until_cancelled(maintenance));

            // This lets `sending_reports` end, once the last receipts are out.
            drop(reporter);
        };
        tokio::join!(consuming, sending_reports);

        context.status.set_state(LinkState::Disabled);
    }
}
