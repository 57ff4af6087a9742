//! One subscription's life: which deliveries run side by side, and when they are acknowledged and reported.

use std::{
    collections::{BTreeSet, HashSet, VecDeque},
    sync::Arc,
    time::Duration,
};

use futures_util::FutureExt;
use tokio::{task::JoinSet, time::timeout};
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

use super::{Consumer, reporter::Reporter, work::Work};
use crate::{
    Error,
    broker::{Delivery, Subscription},
    receipt::{MARKER, MarkerBody, Receipt},
    store::InboxStore,
};

/// How long running handlers get once the session ends. What is cut off rolls back, and is delivered again.
const GRACE: Duration = Duration::from_secs(5);

/// A group that has run, with its receipts, or with none if its shared transaction failed.
type Finished = (Vec<Work>, Option<Vec<Receipt>>);

pub(super) struct Session<'a, S: InboxStore> {
    consumer: &'a Arc<Consumer<S>>,
    reporter: &'a Reporter,
    subscription: Box<dyn Subscription>,
    waiting: VecDeque<Work>,
    running: JoinSet<Finished>,
    busy_lanes: HashSet<Uuid>,
    /// Tags that must not share a transaction again.
    alone: HashSet<u64>,
    unfinished: BTreeSet<u64>,
    markers: VecDeque<(u64, MarkerBody)>,
}

impl<'a, S: InboxStore> Session<'a, S> {
    pub fn new(consumer: &'a Arc<Consumer<S>>, reporter: &'a Reporter, subscription: Box<dyn Subscription>) -> Self {
        Self {
            consumer,
            reporter,
            subscription,
            waiting: VecDeque::new(),
            running: JoinSet::new(),
            busy_lanes: HashSet::new(),
            alone: HashSet::new(),
            unfinished: BTreeSet::new(),
            markers: VecDeque::new(),
        }
    }

    pub async fn run(mut self, stop: &CancellationToken) -> Result<(), Error> {
        let ended = self.work(stop).await;
        let _ = timeout(GRACE, async {
            while let Some(Ok(finished)) = self.running.join_next().await {
                let _ = self.finish(finished).await;
            }
        })
        .await;
        self.running.shutdown().await;
        self.subscription.close().await;
        ended
    }

    async fn work(&mut self, stop: &CancellationToken) -> Result<(), Error> {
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
            }
            self.answer_markers().await?;
            self.start_groups();
        }
    }

    fn accept(&mut self, Delivery { tag, message }: Delivery) {
        if let Some(Ok(marker)) = (message.kind == MARKER).then(|| serde_json::from_slice(&message.body)) {
            self.markers.push_back((tag, marker));
        } else {
            self.unfinished.insert(tag);
            self.waiting.push_back(Work::delivered(tag, message));
        }
    }

    fn start_groups(&mut self) {
        while self.running.len() < self.consumer.options.concurrency.max(1) {
            let group = self.take_group();
            if group.is_empty() {
                return;
            }
            self.busy_lanes.extend(group.iter().map(Work::lane));
            let consumer = Arc::clone(self.consumer);
            self.running.spawn(async move {
                let receipts = match group.as_slice() {
                    [work] => Some(vec![consumer.handle_alone(work).await]),
                    group => consumer.handle_together(group).await,
                };
                (group, receipts)
            });
        }
    }

    /// Takes the oldest deliveries whose lanes are free. One that is passed over keeps its whole lane waiting.
    fn take_group(&mut self) -> Vec<Work> {
        let options = &self.consumer.options;
        let mut room =
            self.waiting.len().div_ceil(options.concurrency.max(1)).min(options.events_per_transaction.max(1));
        let (mut group, mut passed_over) = (Vec::<Work>::new(), HashSet::new());
        let mut index = 0;
        while index < self.waiting.len() && group.len() < room {
            let work = &self.waiting[index];
            let alone = self.alone.contains(&work.tag);
            let repeats = || group.iter().any(|taken| taken.entry.event_id == work.entry.event_id);
            let lane = work.lane();
            if self.busy_lanes.contains(&lane)
                || passed_over.contains(&lane)
                || (alone && !group.is_empty())
                || repeats()
            {
                passed_over.insert(lane);
                index += 1;
            } else {
                room = if alone { 1 } else { room };
                group.extend(self.waiting.remove(index));
            }
        }
        group
    }

    async fn finish(&mut self, (group, receipts): Finished) -> Result<(), Error> {
        for work in &group {
            self.busy_lanes.remove(&work.lane());
        }
        let tags: Vec<u64> = group.iter().map(|work| work.tag).collect();
        let Some(receipts) = receipts else {
            self.alone.extend(tags);
            group.into_iter().rev().for_each(|work| self.waiting.push_front(work));
            return Ok(());
        };
        for (work, receipt) in group.into_iter().zip(receipts) {
            self.unfinished.remove(&work.tag);
            self.alone.remove(&work.tag);
            self.reporter.receipt(work.entry.source_service, receipt);
        }
        self.subscription.ack(&tags).await
    }

    /// Answers each marker that has nothing unfinished ahead of it.
    async fn answer_markers(&mut self) -> Result<(), Error> {
        let oldest = self.unfinished.first().copied().unwrap_or(u64::MAX);
        while let Some((tag, marker)) = self.markers.pop_front_if(|(tag, _)| *tag < oldest) {
            self.reporter.answer(marker);
            self.subscription.ack(&[tag]).await?;
        }
        Ok(())
    }
}
