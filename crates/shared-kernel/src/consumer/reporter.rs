//! Sends receipts and marker answers to producers, in batches and in order.
//!
//! Nothing here is kept through a failure: a receipt that is lost is asked for again by its producer.

use std::{collections::BTreeMap, sync::Arc};

use tokio::sync::mpsc;

use crate::{
    broker::{Broker, Outgoing},
    receipt::{MarkerBody, Receipt, Report},
};

const BACKLOG: usize = 20_000;
const NOTES_PER_BATCH: usize = 1000;

enum Note {
    Receipt(Receipt),
    Answer(String),
}

pub(super) struct Reporter(mpsc::Sender<(String, Note)>);

impl Reporter {
    /// The future sends until the reporter is dropped and all is out.
    pub fn start(consumer: String, broker: Arc<dyn Broker>) -> (Self, impl Future<Output = ()>) {
        let (sender, mut receiver) = mpsc::channel(BACKLOG);
        let sending = async move {
            let mut notes = Vec::new();
            while receiver.recv_many(&mut notes, NOTES_PER_BATCH).await > 0 {
                broker.publish(&reports(&consumer, notes.drain(..))).await;
            }
        };
        (Self(sender), sending)
    }

    pub fn receipt(&self, producer: String, receipt: Receipt) {
        if !producer.is_empty() {
            let _ = self.0.try_send((producer, Note::Receipt(receipt)));
        }
    }

    pub fn answer(&self, marker: MarkerBody) {
        let _ = self.0.try_send((marker.producer, Note::Answer(marker.marker)));
    }
}

fn reports(consumer: &str, notes: impl Iterator<Item = (String, Note)>) -> Vec<Outgoing> {
    let mut open: BTreeMap<String, Vec<Receipt>> = BTreeMap::new();
    let mut outgoing = Vec::new();
    let report = |receipts, marker| Report { consumer: consumer.to_owned(), receipts, marker };
    for (producer, note) in notes {
        match note {
            Note::Receipt(receipt) => open.entry(producer).or_default().push(receipt),
            Note::Answer(marker) => {
                outgoing.push(report(open.remove(&producer).unwrap_or_default(), Some(marker)).to(&producer));
            }
        }
    }
    outgoing.extend(open.into_iter().map(|(producer, receipts)| report(receipts, None).to(&producer)));
    outgoing
}
