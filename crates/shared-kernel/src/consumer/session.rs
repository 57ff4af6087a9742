//! The life of one subscription.
//!
//! The session puts each delivery into the scheduler, and spawns an attempt for each group that the
//! scheduler lets go. A message is acknowledged and reported only once its outcome is committed. So
//! whatever a session still holds at its end is delivered again.
//!
//! A marker asks whether all that was ahead of it in the queue has an outcome. It therefore waits
//! until no unfinished message has a lower tag.

use std::{
    collections::{BTreeSet, VecDeque},
    sync::Arc,
    time::Duration,
};

use futures_util::FutureExt;
use tokio::{
    task::JoinSet,
    time::{Instant, sleep_until, timeout},
};
use tokio_util::sync::CancellationToken;

use super::{
    checks::Witnesses,
    context::Context,
    handling,
    health::StoreHealth,
    in_flight::InFlight,
    reporter::Reporter,
    retry::RetryReason,
    scheduler::{Group, Scheduler},
};
use crate::{
    broker::{Delivery, Subscription},
    control::MarkerBody,
    error::Error,
    receipt::Receipt,
    store::InboxStore,
    task::Task,
};

/// How long running handlers get once the session ends. What is cut off rolls back, and is
/// delivered again.
const SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(5);

pub(super) struct Session<'a, S: InboxStore> {
    context: &'a Arc<Context<S>>,
    reporter: &'a Reporter,
    witnesses: &'a Witnesses,
    subscription: Box<dyn Subscription>,

    scheduler: Scheduler,
    attempts: JoinSet<FinishedAttempt>,

    /// The tags of the messages that wait or run.
    unfinished: BTreeSet<u64>,
    markers: VecDeque<WaitingMarker>,

    stalled_by_outage: Stalled,
    stalled_by_lock: Stalled,
}

struct FinishedAttempt {
    group: Group,
    outcome: Result<Vec<Receipt>, RetryReason>,
}

struct WaitingMarker {
    tag: u64,
    body: MarkerBody,
}

impl<'a, S: InboxStore> Session<'a, S> {
    pub fn new(
        context: &'a Arc<Context<S>>,
        reporter: &'a Reporter,
        witnesses: &'a Witnesses,
        subscription: Box<dyn Subscription>,
    ) -> Self {
        Self {
            context,
            reporter,
            witnesses,
            subscription,
            scheduler: Scheduler::new(&context.options),
            attempts: JoinSet::new(),
            unfinished: BTreeSet::new(),
            markers: VecDeque::new(),
            stalled_by_outage: Stalled::new(context.consumer_task.part("handling events")),
            stalled_by_lock: Stalled::new(context.consumer_task.part("waiting for a lock")),
        }
    }

    /// Ends on `stop`, with the subscription, or when the store is lost and another replica should
    /// have the queue.
    pub async fn run(
        mut self,
        health: &StoreHealth,
        stop: &CancellationToken,
    ) -> Result<(), Error> {
        let ended = tokio::select! {
            ended = self.consume(stop) => {
                let _ = timeout(SHUTDOWN_TIMEOUT, self.finish_running_attempts()).await;
                ended
            }
            () = health.until_lost() => {
                tracing::warn!(
                    held = self.unfinished.len(),
                    "giving the queue up until the database works again"
                );
                Ok(())
            }
        };

        self.attempts.shutdown().await;
        self.subscription.close().await;
        self.context.status.set_held(0);
        self.stalled_by_outage.task.clear_failure();
        self.stalled_by_lock.task.clear_failure();
        ended
    }

    async fn consume(&mut self, stop: &CancellationToken) -> Result<(), Error> {
        let mut next_wakeup = None;
        loop {
            tokio::select! {
                biased;
                () = stop.cancelled() => return Ok(()),
                Some(joined) = self.attempts.join_next() => {
                    let attempt = joined.map_err(|error| Error::Store(error.into()))?;
                    self.finish(attempt).await?;
                }
                delivery = self.subscription.next() => {
                    self.accept(delivery?);
                    while let Some(delivery) = self.subscription.next().now_or_never() {
                        self.accept(delivery?);
                    }
                }
                () = sleep_until_some(next_wakeup) => {}
            }
            self.context.status.set_held(self.unfinished.len());
            self.answer_markers().await?;

            let now = Instant::now();
            self.start_attempts(now);
            next_wakeup = self.scheduler.next_wakeup(now);
        }
    }

    fn accept(&mut self, Delivery { tag, message }: Delivery) {
        if let Some(body) = MarkerBody::decode(&message) {
            self.markers.push_back(WaitingMarker { tag, body });
            return;
        }
        let mut in_flight = InFlight::delivered(tag, message);
        in_flight.is_batched = self.context.handlers.has_batch_handler(&in_flight);
        self.unfinished.insert(tag);
        self.scheduler.add(in_flight);
    }

    fn start_attempts(&mut self, now: Instant) {
        while let Some(mut group) = self.scheduler.next_group(now) {
            let context = Arc::clone(self.context);
            self.attempts.spawn(async move {
                let outcome = handling::attempt(&context, &mut group.messages).await;
                FinishedAttempt { group, outcome }
            });
        }
    }

    async fn finish(
        &mut self,
        FinishedAttempt { group, outcome }: FinishedAttempt,
    ) -> Result<(), Error> {
        self.update_stalls(&group, outcome.as_ref().err());
        let receipts = match outcome {
            Ok(receipts) => receipts,
            Err(reason) => {
                self.scheduler.requeue(group, &reason);
                return Ok(());
            }
        };

        let messages = self.scheduler.complete(group);
        self.context.consumer_task.succeeded();
        let tags: Vec<u64> = messages.iter().map(|message| message.tag).collect();
        for (message, receipt) in messages.into_iter().zip(receipts) {
            self.unfinished.remove(&message.tag);
            self.reporter
                .send_receipt(message.entry.source_service, receipt);
        }
        self.context.status.set_held(self.unfinished.len());
        self.subscription.ack(&tags).await
    }

    async fn finish_running_attempts(&mut self) {
        while let Some(Ok(attempt)) = self.attempts.join_next().await {
            // If the subscription has broken, the acknowledgement fails, and the events come again.
            let _ = self.finish(attempt).await;
        }
    }

    fn update_stalls(&mut self, group: &Group, retry_reason: Option<&RetryReason>) {
        match retry_reason {
            Some(RetryReason::Outage(error)) => {
                self.stalled_by_outage.add(group, &error.to_string())
            }
            _ => self.stalled_by_outage.remove(group),
        }

        let first = &group.messages[0];
        let too_long = self.context.options.handler_timeout / 2;
        match first.retry.locked_out_since {
            Some(since) if retry_reason.is_some() && since.elapsed() >= too_long => {
                let event_id = first.entry.event_id;
                let seconds = since.elapsed().as_secs();
                let error = format!("event {event_id} has waited for {seconds} s");
                self.stalled_by_lock.add(group, &error);
            }
            _ => self.stalled_by_lock.remove(group),
        }
    }

    /// Answers each marker that has nothing unfinished ahead of it.
    async fn answer_markers(&mut self) -> Result<(), Error> {
        let oldest_unfinished = self.unfinished.first().copied().unwrap_or(u64::MAX);
        while let Some(waiting) = self
            .markers
            .pop_front_if(|waiting| waiting.tag < oldest_unfinished)
        {
            let MarkerBody {
                producer,
                marker,
                check,
            } = waiting.body;
            match check {
                Some(check) if self.witnesses.contains(&producer) => {
                    self.witnesses.enqueue_check(producer, marker, check);
                }
                _ => self.reporter.echo_marker(producer, marker, None),
            }
            self.subscription.ack(&[waiting.tag]).await?;
        }
        Ok(())
    }
}

/// With no instant, it sleeps for ever.
async fn sleep_until_some(instant: Option<Instant>) {
    match instant {
        Some(instant) => sleep_until(instant).await,
        None => std::future::pending().await,
    }
}

/// The messages that one kind of trouble has stalled. Their task is Failing for as long as there
/// are any, however well the other messages fare.
struct Stalled {
    tags: BTreeSet<u64>,
    task: Task,
}

impl Stalled {
    fn new(task: Task) -> Self {
        Self {
            tags: BTreeSet::new(),
            task,
        }
    }

    fn add(&mut self, group: &Group, error: &str) {
        self.tags
            .extend(group.messages.iter().map(|message| message.tag));
        self.task.failed(error);
    }

    fn remove(&mut self, group: &Group) {
        if self.tags.is_empty() {
            return;
        }
        for message in &group.messages {
            self.tags.remove(&message.tag);
        }
        if self.tags.is_empty() {
            self.task.clear_failure();
        }
    }
}
