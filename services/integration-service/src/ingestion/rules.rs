//! What the feed must know of an event without knowing its type: its routing key, whom it names,
//! and what it erases.

use contracts::{EMPLOYEE, RECRUITMENT, employee::EmployeeState, recruitment};
use serde::Deserialize;
use serde_json::Value;
use shared_kernel::{Envelope, Redaction};
use unit_of_work::Result;
use uuid::Uuid;

use crate::feed::rules::CATALOG;

/// An event on its way into the feed.
pub struct NewEntry {
    pub event: Envelope,
    pub topic: String,
    pub routing_key: String,

    /// The candidate or the employee that it names, or else its aggregate.
    pub person_id: Uuid,

    /// Whose erasure redacts it.
    pub subject_id: Uuid,

    /// Any redacted event tells of an erasure, since it may be all that a rewound database hears of
    /// it.
    pub is_erased: bool,
}

impl NewEntry {
    pub fn new(event: Envelope) -> Self {
        let topic = topic_of(&event).to_owned();
        let candidate_id = if topic == RECRUITMENT.topic {
            id_in(&event.data["candidateId"])
        } else {
            None
        };
        let person_id = candidate_id.or_else(|| id_in(&event.data["employeeId"]));

        Self {
            routing_key: format!("{topic}.{}", event.event_type),
            person_id: person_id.unwrap_or(event.aggregate_id),
            subject_id: candidate_id.unwrap_or(event.aggregate_id),
            is_erased: event.data["erased"] == true,
            topic,
            event,
        }
    }

    /// The aggregates that a redacted event shows to be erased.
    pub fn erased_aggregates(&self) -> Vec<Uuid> {
        let mut ids = Vec::new();
        if let Some(application_ids) = self.event.data["applicationIds"].as_array() {
            ids.extend(application_ids.iter().filter_map(id_in));
        }
        ids.push(self.subject_id);
        ids.push(self.event.aggregate_id);
        ids
    }

    /// What stays of those aggregates' events.
    pub fn redaction(&self) -> Result<Redaction> {
        if self.topic == EMPLOYEE.topic {
            Ok(EmployeeState::deserialize(&self.event.data)?.redaction())
        } else if self.topic == RECRUITMENT.topic {
            Ok(recruitment::redaction(self.subject_id))
        } else {
            Ok(Redaction::keeping(["employeeId"]))
        }
    }
}

/// A resend comes with no routing key, so the topic is found from the envelope. An unknown event
/// gets its producer's usual topic, and an unknown producer's name is its topic.
fn topic_of(event: &Envelope) -> &str {
    let of_producer = || {
        CATALOG
            .iter()
            .filter(|spec| spec.producer == event.source_service)
    };
    let spec = of_producer()
        .find(|spec| spec.name == event.event_type)
        .or_else(|| of_producer().next());

    match spec {
        Some(spec) => spec.topic(),
        None => event.source_service.trim_end_matches("-service"),
    }
}

fn id_in(value: &Value) -> Option<Uuid> {
    value.as_str()?.parse().ok()
}
