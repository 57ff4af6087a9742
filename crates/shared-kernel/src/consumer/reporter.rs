//! Sends receipts and marker answers to producers: to each in order, and to none behind another.
//!
//! Nothing here outlives the process: a receipt that is lost is asked for again by its producer.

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
    Task,
    backoff::Backoff,
    broker::{Broker, Outcome, Outgoing},
    control::{Lenient, Report},
    guard,
    receipt::Receipt,
    recovery::{Answer, CheckRequest, Reply},
};

/// For each producer.
const BACKLOG: usize = 20_000;
const NOTES_PER_BATCH: usize = 1000;
/// How long the last reports get once the consumer has stopped.
const GRACE: Duration = Duration::from_secs(3);

#[derive(Clone)]
enum Note {
    Receipt(Receipt),
    Answer {
        marker: Option<String>,
        answer: Option<Reply>,
    },
}

pub(super) struct Reporter(mpsc::UnboundedSender<(String, Note)>);

impl Reporter {
    /// The future sends until the reporter is dropped and all is out.
    pub fn start(
        consumer: String,
        broker: Arc<dyn Broker>,
        task: Task,
    ) -> (Self, impl Future<Output = ()>) {
        let (sender, receiver) = mpsc::unbounded_channel();
        (Self(sender), async move {
            Sender {
                consumer,
                broker,
                task,
            }
            .run(receiver)
            .await
        })
    }

    pub fn receipt(&self, producer: String, receipt: Receipt) {
        if !producer.is_empty() {
            self.note(producer, Note::Receipt(receipt));
        }
    }

    pub fn answer(&self, producer: String, marker: String, to_check: Option<Answer>) {
        self.note(
            producer,
            Note::Answer {
                marker: Some(marker),
                answer: to_check.map(|answer| Reply::Answer(Box::new(answer))),
            },
        );
    }

    pub fn ask_for_a_check(&self, producer: String) {
        self.note(
            producer,
            Note::Answer {
                marker: None,
                answer: Some(Reply::Request(CheckRequest::default())),
            },
        );
    }

    fn note(&self, producer: String, note: Note) {
        // The receiver lives for as long as any reporter does.
        let _ = self.0.send((producer, note));
    }
}

/// One producer's unsent notes, with those in flight at the front.
#[derive(Default)]
struct Lane {
    notes: VecDeque<Note>,
    in_flight: usize,
    failures: u32,
}

struct Sender {
    consumer: String,
    broker: Arc<dyn Broker>,
    task: Task,
}

impl Sender {
    async fn run(&self, mut receiver: mpsc::UnboundedReceiver<(String, Note)>) {
        let mut lanes = HashMap::<String, Lane>::new();
        let mut sending = FuturesUnordered::new();
        let mut arrived = Vec::new();
        let mut is_open = true;
        while is_open || !sending.is_empty() {
            tokio::select! {
                count = receiver.recv_many(&mut arrived, NOTES_PER_BATCH), if is_open => is_open = count > 0,
                sent = timeout(if is_open { Duration::MAX } else { GRACE }, sending.next()), if !sending.is_empty() => {
                    let Ok(Some((producer, is_over))) = sent else {
                        return self.task.stumbled("stopped with receipts unsent; their producers will ask again");
                    };
                    let lane: &mut Lane = lanes.entry(producer).or_default();
                    let finished = if is_over { lane.in_flight } else if is_open { 0 } else { lane.notes.len() };
                    lane.notes.drain(..finished);
                    (lane.in_flight, lane.failures) = (0, if is_over { 0 } else { lane.failures + 1 });
                }
            }
            for (producer, note) in arrived.drain(..) {
                let lane = lanes.entry(producer).or_default();
                if lane.notes.len() < BACKLOG {
                    lane.notes.push_back(note);
                } else {
                    self.task.part("the backlog").stumbled(
                        "it is full, so a receipt was dropped; its producer will ask again",
                    );
                }
            }
            lanes.retain(|_, lane| !lane.notes.is_empty());
            for (producer, lane) in lanes.iter_mut().filter(|(_, lane)| lane.in_flight == 0) {
                lane.in_flight = lane.notes.len().min(NOTES_PER_BATCH);
                let batch = self.reports(producer, lane.notes.iter().take(lane.in_flight).cloned());
                sending.push(self.send(producer.clone(), batch, lane.failures));
            }
        }
    }

    /// Gives the producer back, and whether the batch is done with.
    async fn send(&self, producer: String, batch: Vec<Outgoing>, failures: u32) -> (String, bool) {
        if failures > 0 {
            sleep(Backoff::RECONNECT.after(failures)).await;
        }
        let outcomes = self.broker.publish(&batch).await;
        let part = self.task.part(format!("reporting to {producer}"));
        // Anyone can send an event in a name that has no queue, or can have none. A real producer
        // will ask again.
        let is_nobody = outcomes.contains(&Outcome::Returned)
            || guard::check_name("producer", Some(&producer), 120).is_err();
        if is_nobody {
            part.withdraw();
            self.task
                .part("reporting")
                .stumbled("a producer has no receipt queue");
        }
        let outcome = outcomes.iter().find_map(Outcome::error).map_or(Ok(()), Err);
        (producer, is_nobody || part.observe(outcome).is_some())
    }

    fn reports(&self, producer: &str, notes: impl Iterator<Item = Note>) -> Vec<Outgoing> {
        let report = |receipts, marker, answer: Option<Reply>| {
            Report {
                consumer: self.consumer.clone(),
                receipts,
                marker,
                reply: answer.map(Lenient::Valid),
            }
            .addressed_to(producer)
        };
        let mut open = Vec::new();
        let mut outgoing = Vec::new();
        for note in notes {
            match note {
                Note::Receipt(receipt) => open.push(receipt),
                Note::Answer { marker, answer } => {
                    outgoing.push(report(std::mem::take(&mut open), marker, answer))
                }
            }
        }
        outgoing.extend((!open.is_empty()).then(|| report(open, None, None)));
        outgoing
    }
}
