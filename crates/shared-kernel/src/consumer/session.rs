//! One subscription's life: its deliveries are tried in their turns, and then acknowledged and
//! reported.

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
    Consumer,
    handling::Setback,
    reporter::Reporter,
    turns::{Group, Turns},
};
use crate::{
    Error, Task,
    broker::{Delivery, Subscription},
    control::MarkerBody,
    receipt::Receipt,
    store::InboxStore,
};

/// How long running handlers get once the session ends. What is cut off rolls back, and is
/// delivered again.
const GRACE: Duration = Duration::from_secs(5);

type Finished = (Group, Result<Vec<Receipt>, Setback>);

pub(super) struct Session<'a, S: InboxStore> {
    consumer: &'a Arc<Consumer<S>>,
    reporter: &'a Reporter,
    subscription: Box<dyn Subscription>,
    turns: Turns,
    running: JoinSet<Finished>,
    unfinished: BTreeSet<u64>,
    markers: VecDeque<(u64, MarkerBody)>,
    /// Tags whose last try met an outage, and those that have waited too long for a lock.
    stalled: [(BTreeSet<u64>, Task); 2],
}

impl<'a, S: InboxStore> Session<'a, S> {
    pub fn new(
        consumer: &'a Arc<Consumer<S>>,
        reporter: &'a Reporter,
        subscription: Box<dyn Subscription>,
    ) -> Self {
        Self {
            consumer,
            reporter,
            subscription,
            turns: Turns::new(&consumer.options),
            running: JoinSet::new(),
            unfinished: BTreeSet::new(),
            markers: VecDeque::new(),
            stalled: ["handling events", "waiting for a lock"]
                .map(|part| (BTreeSet::new(), consumer.task.part(part))),
        }
    }

    /// Ends on `stop`, with the subscription, or when the store is lost and another replica should
    /// have the queue.
    pub async fn run(mut self, stop: &CancellationToken) -> Result<(), Error> {
        let consumer = self.consumer;
        let ended = tokio::select! {
            ended = self.work(stop) => Some(ended),
            () = consumer.store_lost() => None,
        };
        if ended.is_some() {
            // After an error the acknowledgements fail too, and their events come again.
            let _ = timeout(GRACE, async {
                while let Some(Ok(finished)) = self.running.join_next().await {
                    let _ = self.finish(finished).await;
                }
            })
            .await;
        } else {
            tracing::warn!(
                held = self.unfinished.len(),
                "giving the queue up until the database works again"
            );
        }
        self.running.shutdown().await;
        self.subscription.close().await;
        consumer.status.hold(0);
        self.stalled.iter().for_each(|(_, part)| part.withdraw());
        ended.unwrap_or(Ok(()))
    }

    async fn work(&mut self, stop: &CancellationToken) -> Result<(), Error> {
        let mut next_change = None;
        loop {
            tokio::select! {
                biased;
                () = stop.cancelled() => return Ok(()),
                Some(finished) = self.running.join_next() => {
                    self.finish(finished.map_err(|error| Error::Store(error.into()))?).await?;
                }
                delivery = self.subscription.next() => {
                    self.accept(delivery?);
                    while let Some(delivery) = self.subscription.next().now_or_never() {
                        self.accept(delivery?);
                    }
                }
                () = async { sleep_until(next_change.unwrap_or_else(Instant::now)).await }, if next_change.is_some() => {}
            }
            self.consumer.status.hold(self.unfinished.len());
            self.answer_markers().await?;
            let now = Instant::now();
            while let Some(mut group) = self.turns.take(now) {
                let consumer = Arc::clone(self.consumer);
                self.running.spawn(async move {
                    let outcome = consumer.try_once(&mut group.events).await;
                    (group, outcome)
                });
            }
            next_change = self.turns.next_change(now);
        }
    }

    fn accept(&mut self, Delivery { tag, message }: Delivery) {
        if let Some(marker) = MarkerBody::decode(&message) {
            self.markers.push_back((tag, marker));
        } else {
            self.unfinished.insert(tag);
            self.turns.add(self.consumer.work_for(tag, message));
        }
    }

    async fn finish(&mut self, (group, outcome): Finished) -> Result<(), Error> {
        self.tell_stalls(&group, outcome.as_ref().err());
        let events = self.turns.finish(group, outcome.as_ref().err());
        let Ok(receipts) = outcome else { return Ok(()) };
        self.consumer.task.succeeded();
        let tags: Vec<u64> = events.iter().map(|work| work.tag).collect();
        for (work, receipt) in events.into_iter().zip(receipts) {
            self.unfinished.remove(&work.tag);
            self.reporter.receipt(work.entry.source_service, receipt);
        }
        self.consumer.status.hold(self.unfinished.len());
        self.subscription.ack(&tags).await
    }

    /// The task fails for as long as any event is stalled, however well the others fare.
    fn tell_stalls(&mut self, group: &Group, setback: Option<&Setback>) {
        let first = &group.events[0];
        let patience = self.consumer.options.handler_timeout / 2;
        let outage = if let Some(Setback::Outage(error)) = setback {
            Some(error.to_string())
        } else {
            None
        };
        let waited = first
            .tries
            .waiting_for_a_lock_since
            .filter(|since| setback.is_some() && since.elapsed() >= patience);
        let lock = waited.map(|since| {
            format!(
                "event {} has waited for {} s",
                first.entry.event_id,
                since.elapsed().as_secs()
            )
        });
        for ((tags, part), fault) in self.stalled.iter_mut().zip([outage, lock]) {
            if let Some(fault) = fault {
                tags.extend(group.events.iter().map(|work| work.tag));
                part.failed(fault);
            } else if !tags.is_empty() {
                tags.retain(|tag| group.events.iter().all(|work| work.tag != *tag));
                if tags.is_empty() {
                    part.withdraw();
                }
            }
        }
    }

    /// Answers each marker that has nothing unfinished ahead of it.
    async fn answer_markers(&mut self) -> Result<(), Error> {
        let oldest = self.unfinished.first().copied().unwrap_or(u64::MAX);
        while let Some((tag, marker)) = self.markers.pop_front_if(|(tag, _)| *tag < oldest) {
            if let Some(plain) = self.consumer.checks.offer(marker) {
                self.reporter.answer(plain.producer, plain.marker, None);
            }
            self.subscription.ack(&[tag]).await?;
        }
        Ok(())
    }
}
