//! What the feed must know of an event without knowing its type: its routing key, whom it names,
//! and what it erases.

use contracts::{EMPLOYEE, RECRUITMENT, employee::EmployeeState, recruitment};
use serde::Deserialize;
use serde_json::Value;
use shared_kernel::{Envelope, EventSpec, Redaction};
use unit_of_work::Result;
use uuid::Uuid;

use super::pattern::CATALOG;

pub struct Filing {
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

fn id_in(value: &Value) -> Option<Uuid> {
    value.as_str()?.parse().ok()
}

impl Filing {
    /// A resend comes with no routing key, so it is made from the envelope.
    pub fn of(event: &Envelope) -> Self {
        let of_producer = || {
            CATALOG
                .iter()
                .filter(|spec| spec.producer == event.source_service)
        };
        let known = of_producer()
            .find(|spec| spec.name == event.event_type)
            .or_else(|| of_producer().next());
        let topic = known.map(EventSpec::topic);
        let topic = topic
            .unwrap_or_else(|| event.source_service.trim_end_matches("-service"))
            .to_owned();
        let candidate_id = id_in(&event.data["candidateId"]).filter(|_| topic == RECRUITMENT.topic);
        Self {
            routing_key: format!("{topic}.{}", event.event_type),
            person_id: candidate_id
                .or_else(|| id_in(&event.data["employeeId"]))
                .unwrap_or(event.aggregate_id),
            subject_id: candidate_id.unwrap_or(event.aggregate_id),
            is_erased: event.data["erased"] == true,
            topic,
        }
    }

    /// The aggregates that a redacted event shows to be erased, and what stays of their events.
    pub fn erasure(&self, event: &Envelope) -> Result<(Vec<Uuid>, Redaction)> {
        let applications = event.data["applicationIds"]
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(id_in);
        let redaction = match self.topic.as_str() {
            topic if topic == EMPLOYEE.topic => {
                EmployeeState::deserialize(&event.data)?.redaction()
            }
            topic if topic == RECRUITMENT.topic => recruitment::redaction(self.subject_id),
            _ => Redaction::keeping(["employeeId"]),
        };
        Ok((
            applications
                .chain([self.subject_id, event.aggregate_id])
                .collect(),
            redaction,
        ))
    }
}
