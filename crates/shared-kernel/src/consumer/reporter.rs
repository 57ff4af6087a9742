//! Sends receipts, echoes of markers and replies to checks to the producers.
//!
//! Each producer has a backlog of its own, with one publish in flight at a time. So a producer gets
//! its items in order, which an echo relies on, and one whose queue is full delays no other.
//!
//! Nothing here outlives the process. A producer asks again for a receipt that was lost.

use std::{
    collections::{HashMap, VecDeque},
    sync::Arc,
    time::Duration,
};

use futures_util::{StreamExt, stream::FuturesUnordered};
use tokio::{
    sync::mpsc,
    time::{sleep, timeout},
};

use crate::{
    backoff::Backoff,
    broker::{Broker, Outcome, Outgoing},
    control::{Lenient, Report},
    guard,
    receipt::Receipt,
    recovery::{Answer, CheckRequest, Reply},
    task::Task,
};

const MAX_BACKLOG_PER_PRODUCER: usize = 20_000;
const MAX_ITEMS_PER_PUBLISH: usize = 1000;
/// How long each of the last publishes gets once the consumer has stopped.
const SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(3);

#[derive(Clone)]
enum Item {
    Receipt(Receipt),
    /// It ends a report, since it speaks for the receipts before it.
    Response {
        marker: Option<String>,
        reply: Option<Reply>,
    },
}

struct AddressedItem {
    producer: String,
    item: Item,
}

/// Queues items for sending. None of its methods waits.
pub(super) struct Reporter {
    items: mpsc::UnboundedSender<AddressedItem>,
}

impl Reporter {
    /// The future sends until the reporter is dropped and all is out.
    pub fn start(
        consumer: String,
        broker: Arc<dyn Broker>,
        task: Task,
    ) -> (Self, impl Future<Output = ()>) {
        let (items, receiver) = mpsc::unbounded_channel();
        let sender = Sender {
            consumer,
            broker,
            task,
        };
        (Self { items }, sender.run(receiver))
    }

    pub fn send_receipt(&self, producer: String, receipt: Receipt) {
        // A message that is not an event has no producer.
        if !producer.is_empty() {
            self.enqueue(producer, Item::Receipt(receipt));
        }
    }

    pub fn echo_marker(&self, producer: String, marker: String, answer: Option<Answer>) {
        let item = Item::Response {
            marker: Some(marker),
            reply: answer.map(|answer| Reply::Answer(Box::new(answer))),
        };
        self.enqueue(producer, item);
    }

    pub fn request_check(&self, producer: String) {
        let item = Item::Response {
            marker: None,
            reply: Some(Reply::Request(CheckRequest::default())),
        };
        self.enqueue(producer, item);
    }

    fn enqueue(&self, producer: String, item: Item) {
        // The receiver lives for as long as the reporter does.
        let _ = self.items.send(AddressedItem { producer, item });
    }
}

/// One producer's unsent items, with those in flight at the front.
#[derive(Default)]
struct Backlog {
    items: VecDeque<Item>,
    in_flight: usize,
    failures: u32,
}

impl Backlog {
    fn publish_finished(&mut self) {
        self.items.drain(..self.in_flight);
        self.in_flight = 0;
        self.failures = 0;
    }

    fn publish_failed(&mut self) {
        self.in_flight = 0;
        self.failures += 1;
    }
}

struct PublishResult {
    producer: String,
    needs_retry: bool,
}

struct Sender {
    consumer: String,
    broker: Arc<dyn Broker>,
    task: Task,
}

impl Sender {
    async fn run(self, mut receiver: mpsc::UnboundedReceiver<AddressedItem>) {
        let mut backlogs = HashMap::<String, Backlog>::new();
        let mut publishes = FuturesUnordered::new();
        let mut arrived = Vec::new();
        let mut is_open = true;

        while is_open || !publishes.is_empty() {
            let time_limit = if is_open {
                Duration::MAX
            } else {
                SHUTDOWN_TIMEOUT
            };
            tokio::select! {
                count = receiver.recv_many(&mut arrived, MAX_ITEMS_PER_PUBLISH), if is_open => {
                    is_open = count > 0;
                }
                published = timeout(time_limit, publishes.next()), if !publishes.is_empty() => {
                    let Ok(Some(PublishResult { producer, needs_retry })) = published else {
                        let error = "stopped with receipts unsent; their producers will ask again";
                        return self.task.record_error(error);
                    };
                    if !needs_retry {
                        backlogs.entry(producer).or_default().publish_finished();
                    } else if is_open {
                        backlogs.entry(producer).or_default().publish_failed();
                    } else {
                        // Retries would delay the shutdown.
                        backlogs.remove(&producer);
                    }
                }
            }

            for AddressedItem { producer, item } in arrived.drain(..) {
                self.add(backlogs.entry(producer).or_default(), item);
            }
            backlogs.retain(|_, backlog| !backlog.items.is_empty());

            for (producer, backlog) in &mut backlogs {
                if backlog.in_flight == 0 {
                    backlog.in_flight = backlog.items.len().min(MAX_ITEMS_PER_PUBLISH);
                    let reports = self.reports(producer, backlog);
                    publishes.push(self.publish(producer.clone(), reports, backlog.failures));
                }
            }
        }
    }

    fn add(&self, backlog: &mut Backlog, item: Item) {
        if backlog.items.len() < MAX_BACKLOG_PER_PRODUCER {
            backlog.items.push_back(item);
        } else {
            let part = self.task.part("the backlog");
            part.record_error("it is full, so a receipt was dropped; its producer will ask again");
        }
    }

    /// Packs the items in flight into as few reports as keep their order.
    fn reports(&self, producer: &str, backlog: &Backlog) -> Vec<Outgoing> {
        let mut reports = Vec::new();
        let mut report = Report {
            consumer: self.consumer.clone(),
            ..Report::default()
        };
        for item in backlog.items.iter().take(backlog.in_flight).cloned() {
            match item {
                Item::Receipt(receipt) => report.receipts.push(receipt),
                Item::Response { marker, reply } => {
                    report.marker = marker;
                    report.reply = reply.map(Lenient::Valid);
                    reports.push(report.addressed_to(producer));
                    report = Report {
                        consumer: report.consumer,
                        ..Report::default()
                    };
                }
            }
        }
        if !report.receipts.is_empty() {
            reports.push(report.addressed_to(producer));
        }
        reports
    }

    async fn publish(
        &self,
        producer: String,
        reports: Vec<Outgoing>,
        earlier_failures: u32,
    ) -> PublishResult {
        if earlier_failures > 0 {
            sleep(Backoff::RECONNECT.after(earlier_failures)).await;
        }
        let outcomes = self.broker.publish(&reports).await;

        let part = self.task.part(format!("reporting to {producer}"));
        // Anyone can send an event in a name that has no queue, or can have none. A real producer
        // will ask again.
        let has_no_queue =
            outcomes.contains(&Outcome::Returned) || !guard::is_service_name(&producer);
        let needs_retry = if has_no_queue {
            part.clear_failure();
            self.task
                .part("reporting")
                .record_error("a producer has no receipt queue");
            false
        } else {
            part.observe(Outcome::all_confirmed(&outcomes)).is_none()
        };
        PublishResult {
            producer,
            needs_retry,
        }
    }
}
