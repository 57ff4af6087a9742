//! The two control messages, which travel beside the events.
//!
//! A producer puts a *marker* into a consumer's queue to ask whether it has caught up. A consumer
//! puts *reports* into the producer's receipt queue, with its receipts and its echoes of markers.
//! Between witnesses, the same two messages carry the [recovery protocol](crate::recovery).

use chrono::{DateTime, SecondsFormat, Utc};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use uuid::Uuid;

use crate::{
    broker::{Message, Outgoing, Queue, Route},
    error::Error,
    receipt::Receipt,
    recovery::{Check, CheckRequest, Reply},
};

const MARKER_KIND: &str = "outbox.Marker";
const REPORT_KIND: &str = "outbox.Receipts";

/// A part of a control message that is decoded by itself. If it is malformed, the rest still
/// counts: the marker is echoed, and the report's receipts are stored.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(untagged)]
pub(crate) enum Lenient<T> {
    Valid(T),
    Malformed(Value),
}

impl<T> Lenient<T> {
    pub fn get(&self) -> Result<&T, Error> {
        match self {
            Self::Valid(value) => Ok(value),
            Self::Malformed(_) => Err(Error::Invalid("it is malformed".into())),
        }
    }
}

/// What a consumer tells a producer.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Report {
    pub consumer: String,

    #[serde(default)]
    pub receipts: Vec<Receipt>,

    /// Echoes a marker: everything that was ahead of it has been reported, here or earlier.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub marker: Option<String>,

    /// The answer to the marker's check or, with no marker, a request for a check.
    #[serde(rename = "answer", default, skip_serializing_if = "Option::is_none")]
    pub reply: Option<Lenient<Reply>>,
}

impl Report {
    pub fn addressed_to(&self, producer: &str) -> Outgoing {
        let queue = Queue::receipts(producer).name;
        control_message(REPORT_KIND, &self.consumer, queue, self)
    }
}

/// The message by which a consumer asks a producer to check for rewinds now, and not at its next
/// turn.
#[must_use]
pub fn check_request(consumer: &str, producer: &str) -> Outgoing {
    let report = Report {
        consumer: consumer.to_owned(),
        reply: Some(Lenient::Valid(Reply::Request(CheckRequest::default()))),
        ..Report::default()
    };
    report.addressed_to(producer)
}

/// What a producer asks a consumer.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct MarkerBody {
    pub producer: String,

    /// The marker's cutoff. To the consumer it is only a text to echo.
    pub marker: String,

    /// Only witnesses are sent one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub check: Option<Lenient<Check>>,
}

impl MarkerBody {
    pub fn new(producer: &str, cutoff: DateTime<Utc>, check: Option<Check>) -> Self {
        Self {
            producer: producer.to_owned(),
            marker: cutoff.to_rfc3339_opts(SecondsFormat::Micros, true),
            check: check.map(Lenient::Valid),
        }
    }

    /// `None` if the message is not a marker, or cannot be read as one.
    pub fn decode(message: &Message) -> Option<Self> {
        if message.kind != MARKER_KIND {
            return None;
        }
        serde_json::from_slice(&message.body).ok()
    }

    pub fn addressed_to(&self, queue: &Queue) -> Outgoing {
        control_message(MARKER_KIND, &self.producer, queue.name.clone(), self)
    }
}

fn control_message(kind: &str, source: &str, queue: String, body: &impl Serialize) -> Outgoing {
    let message = Message {
        id: Uuid::now_v7(),
        kind: kind.to_owned(),
        source: source.to_owned(),
        timestamp: Utc::now(),
        body: serde_json::to_vec(body).expect("a control message is plain data"),
        ..Message::default()
    };
    Outgoing::new(Route::Queue(queue), message)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_request_for_a_check_has_no_marker_and_is_told_from_an_answer() {
        let body = check_request("ledger", "shop").message.body;
        assert_eq!(
            serde_json::from_slice::<Value>(&body).unwrap(),
            json!({"consumer": "ledger", "receipts": [], "answer": {"asks": true}})
        );

        let report: Report = serde_json::from_slice(&body).unwrap();
        assert!(matches!(report.reply.unwrap().get(), Ok(Reply::Request(_))));
    }

    #[test]
    fn a_malformed_check_or_answer_does_not_spoil_its_message() {
        let marker = json!({"producer": "shop", "marker": "m", "check": {"database": 7}});
        let marker: MarkerBody = serde_json::from_value(marker).unwrap();
        assert!(marker.check.unwrap().get().is_err());

        let report = json!({"consumer": "ledger", "marker": "m", "answer": {"to": "nonsense"}});
        let report: Report = serde_json::from_value(report).unwrap();
        assert!(report.reply.unwrap().get().is_err());
    }
}
