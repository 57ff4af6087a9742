//! The consumer: delivery at least once, the effect exactly once.

mod checks;
mod handling;
mod replays;
mod reporter;
mod session;
mod standing;
mod turns;
mod work;

use std::{collections::HashMap, sync::Arc, time::Duration};

use futures_util::{FutureExt, future::BoxFuture};
use tokio::{sync::watch, time::sleep};
use tokio_util::sync::CancellationToken;

use self::{checks::Checks, reporter::Reporter, session::Session};
use crate::{
    BoxError, Envelope, Event, LinkState, Outbox, StatusHandle, Task,
    backoff::Backoff,
    broker::{Broker, Queue},
    recovery::InboxRecovery,
    store::InboxStore,
    topic::routing_key,
};

/// What a handler returns. An error rolls its work back, and it is tried again.
pub type HandlerResult = Result<(), BoxError>;

/// How a [`Consumer`] paces itself.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ConsumerOptions {
    /// Handler failures before an event is dead-lettered; at least 1. Outages do not count.
    /// Default: 3.
    pub max_attempts: u32,
    /// The first wait after a failure; it doubles. Default: 200 ms.
    pub retry_base: Duration,
    /// A handler that takes longer has failed, and the store ends its statements. Default: 30 s.
    pub handler_timeout: Duration,
    /// Transactions open at once. Keep it below the size of the connection pool. Default: 4.
    pub concurrency: usize,
    /// How many of those one tenant may have. Below `concurrency`, a tenant whose handlers hang
    /// leaves a slot to the others. Default: all.
    pub tenant_concurrency: usize,
    /// How long a handler waits for a lock before it gives its slot and its connection up, to try
    /// again later. That uses up no attempt. An event that is kept out for long waits up to ten
    /// times this. Default: 200 ms.
    pub lock_wait: Duration,
    /// The most events of one tenant that share a transaction when there is a backlog; 1 turns
    /// sharing off. If a shared transaction fails, its events are tried one by one, and no attempt
    /// is used up. Default: 64.
    pub events_per_transaction: usize,
    /// The most deliveries held unacknowledged. Once that many wait for a lock or a retry, the rest
    /// of the queue waits behind them. Default: 512.
    pub prefetch: u16,
    /// Asks each [witness](Consumer::witnesses) for a check on subscribing. A service that sends no
    /// checks of its own then notices a restore at its start, and not only at the producers' next
    /// round. Default: false.
    pub asks_for_checks: bool,
    /// A dead letter is tried again after this long, then at growing intervals for a day, and then
    /// daily. Zero turns that off. An event that cannot be decoded is not retried. Default: 1
    /// minute.
    pub dead_letter_retry: Duration,
}

impl Default for ConsumerOptions {
    fn default() -> Self {
        Self {
            max_attempts: 3,
            retry_base: Duration::from_millis(200),
            handler_timeout: Duration::from_secs(30),
            concurrency: 4,
            tenant_concurrency: usize::MAX,
            lock_wait: Duration::from_millis(200),
            events_per_transaction: 64,
            prefetch: 512,
            asks_for_checks: false,
            dead_letter_retry: Duration::from_secs(60),
        }
    }
}

type Start<T> = dyn Fn(Arc<T>, &[&Envelope]) -> serde_json::Result<BoxFuture<'static, HandlerResult>>
    + Send
    + Sync;

type StartAny<T> = dyn Fn(Arc<T>, Vec<Envelope>) -> BoxFuture<'static, HandlerResult> + Send + Sync;

struct Handler<T> {
    schema_version: u32,
    takes_batches: bool,
    start: Box<Start<T>>,
}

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
    name: String,
    queue: Queue,
    store: Arc<S>,
    broker: Arc<dyn Broker>,
    handlers: HashMap<&'static str, Handler<S::Transaction>>,
    fallback: Option<Box<StartAny<S::Transaction>>>,
    options: ConsumerOptions,
    outbox: Option<Outbox>,
    checks: Checks,
    recovery: Option<Arc<dyn InboxRecovery>>,
    status: StatusHandle,
    task: Task,
    reporting: Task,
    store_works: watch::Sender<bool>,
}

impl<S: InboxStore> Consumer<S> {
    /// A consumer with no handlers. Replicas share a name. It does nothing until
    /// [`run`](Self::run).
    pub fn new(name: &str, store: Arc<S>, broker: Arc<dyn Broker>) -> Self {
        let task = Task::new("consumer");
        let reporting = Task::new("reporter");
        Self {
            name: name.to_owned(),
            queue: Queue::events(name, Vec::new()),
            store,
            broker,
            handlers: HashMap::new(),
            fallback: None,
            options: ConsumerOptions::default(),
            outbox: None,
            checks: Checks::default(),
            recovery: None,
            status: StatusHandle::of([&task, &reporting]),
            task,
            reporting,
            store_works: watch::Sender::new(true),
        }
    }

    /// Binds `<topic>.<E::NAME>` and handles it in the transaction that also records it in the
    /// inbox. The handler may run again if that transaction does not commit, and must not keep the
    /// transaction.
    ///
    /// # Panics
    /// If an event of that name already has a handler.
    #[must_use]
    pub fn on<E, F, Fut>(self, topic: &str, handler: F) -> Self
    where
        E: Event,
        F: Fn(Arc<S::Transaction>, Envelope<E>) -> Fut + Send + Sync + 'static,
        Fut: Future<Output = HandlerResult> + Send + 'static,
    {
        self.register(topic, false, move |transaction, mut events| {
            handler(transaction, events.remove(0))
        })
    }

    /// As [`on`](Self::on), for a handler that is cheaper by the dozen. The events of this type
    /// that follow each other in a transaction come in one call, in order: one or more, all of one
    /// tenant, and maybe several of one aggregate. If that call fails, each of them comes alone,
    /// and only then do its failures count.
    ///
    /// While a tenant's events come fast, they gather for up to 25 ms. The first after a pause
    /// comes at once.
    ///
    /// # Panics
    /// If an event of that name already has a handler.
    #[must_use]
    pub fn on_batch<E, F, Fut>(self, topic: &str, handler: F) -> Self
    where
        E: Event,
        F: Fn(Arc<S::Transaction>, Vec<Envelope<E>>) -> Fut + Send + Sync + 'static,
        Fut: Future<Output = HandlerResult> + Send + 'static,
    {
        self.register(topic, true, handler)
    }

    fn register<E, F, Fut>(mut self, topic: &str, takes_batches: bool, handler: F) -> Self
    where
        E: Event,
        F: Fn(Arc<S::Transaction>, Vec<Envelope<E>>) -> Fut + Send + Sync + 'static,
        Fut: Future<Output = HandlerResult> + Send + 'static,
    {
        let handler = Arc::new(handler);
        let start = Box::new(move |transaction, events: &[&Envelope]| {
            let events = events
                .iter()
                .map(|event| event.decode::<E>())
                .collect::<Result<_, _>>()?;
            let handler = Arc::clone(&handler);
            Ok(async move { handler(transaction, events).await }.boxed())
        });
        let replaced = self.handlers.insert(
            E::NAME,
            Handler {
                schema_version: E::SCHEMA_VERSION,
                takes_batches,
                start,
            },
        );
        assert!(replaced.is_none(), "{} already has a handler", E::NAME);
        self.queue.bindings.push(routing_key(topic, E::NAME));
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
        let handler = Arc::new(handler);
        self.fallback = Some(Box::new(move |transaction, events| {
            let handler = Arc::clone(&handler);
            async move { handler(transaction, events).await }.boxed()
        }));
        self
    }

    /// Wakes this outbox's relay after the commit of each handler that has staged events in it, or
    /// in a clone.
    #[must_use]
    pub fn waking(mut self, outbox: &Outbox) -> Self {
        self.outbox = Some(outbox.clone());
        self
    }

    /// Trusts these producers to tell when this database has gone back in time, and to send again
    /// what it forgot. Each must name this consumer in [`Outbox::witnesses`].
    ///
    /// The store must be able to answer their checks, which the one in memory is not:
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
        self.recovery = Some(self.store.clone());
        producers
            .into_iter()
            .for_each(|producer| self.checks.name(producer.into()));
        self
    }

    /// Replaces the options.
    #[must_use]
    pub fn options(mut self, options: ConsumerOptions) -> Self {
        self.options = options;
        self
    }

    /// A handle that shows this consumer's state while it runs.
    pub fn status(&self) -> StatusHandle {
        self.status.clone()
    }

    /// Runs, through any outage, until `stop` is cancelled; then finishes and reports what is in
    /// hand.
    pub async fn run(self, stop: CancellationToken) {
        self.status.enter(LinkState::BrokerUnavailable);
        let (reporter, reporting) = Reporter::start(
            self.name.clone(),
            Arc::clone(&self.broker),
            self.reporting.clone(),
        );
        let consumer = Arc::new(self);
        let work = async {
            let upkeep = async {
                tokio::join!(
                    consumer.serve_operators(&reporter),
                    consumer.answer_checks_for_ever(&reporter),
                    consumer.check_in_for_ever()
                )
            };
            tokio::join!(
                consumer.consume(&reporter, &stop),
                stop.run_until_cancelled(upkeep)
            );
            drop(reporter);
        };
        tokio::join!(work, reporting);
        consumer.status.enter(LinkState::Disabled);
    }

    async fn consume(self: &Arc<Self>, reporter: &Reporter, stop: &CancellationToken) {
        let part = self.task.part("subscribing");
        let mut failures = 0;
        let subscribe = async || {
            self.store_found().await;
            self.broker
                .subscribe(&self.queue, self.options.prefetch.max(1))
                .await
        };
        while let Some(subscribed) = stop.run_until_cancelled(subscribe()).await {
            if let Some(subscription) = self.status.connected(&part, subscribed) {
                failures = 0;
                if self.options.asks_for_checks {
                    stop.run_until_cancelled(self.ask_for_checks(reporter))
                        .await;
                }
                let ended = Session::new(self, reporter, subscription).run(stop).await;
                self.status.connected(&part, ended);
            }
            failures += 1;
            stop.run_until_cancelled(sleep(Backoff::RECONNECT.after(failures)))
                .await;
        }
    }
}
