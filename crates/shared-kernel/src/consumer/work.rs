//! A received message, read as far as it can be.

use tokio::time::Instant;
use uuid::Uuid;

use crate::{Envelope, broker::Message, guard, store::InboxEntry};

pub(super) struct Work {
    pub tag: u64,
    pub entry: InboxEntry,
    /// The error says why no handler could ever take it.
    pub event: Result<Envelope, String>,
    pub body: Vec<u8>,
    /// Its handler takes several at once, so it is worth a short wait for more.
    pub is_batched: bool,
    pub tries: Tries,
}

/// How a message has fared so far.
pub(super) struct Tries {
    /// Its arrival, and after a setback the time of its next try.
    pub ready_at: Instant,
    /// It has had a setback, so it shares no transaction.
    pub is_suspect: bool,
    pub failures: u32,
    /// Tries that ended through no fault of its own.
    pub waits: u32,
    pub waiting_for_a_lock_since: Option<Instant>,
    /// It failed slowly for no known reason, so its tries wait for locks for half the handler's
    /// time.
    pub is_patient: bool,
    /// Why it is to be stored as a dead letter.
    pub verdict: Option<(crate::store::DeadLetterCause, String)>,
}

impl Work {
    pub fn delivered(tag: u64, message: Message) -> Self {
        let event = serde_json::from_slice::<Envelope>(&message.body)
            .map_err(|error| error.to_string())
            .and_then(|event| guard::check_envelope(&event).map(|()| event))
            .map_err(|reason| format!("the body is not an event: {reason}"))
            .map(|event| {
                let is_storable =
                    |trace: &String| guard::check_name("traceparent", Some(trace), 255).is_ok();
                let tracestate = message
                    .tracestate
                    .filter(|state| guard::check_tracestate(state).is_ok());
                Envelope {
                    traceparent: message.traceparent.filter(is_storable),
                    tracestate,
                    ..event
                }
            });
        let entry = match &event {
            Ok(event) => InboxEntry {
                event_id: event.event_id,
                event_type: event.event_type.clone(),
                source_service: event.source_service.clone(),
                aggregate_id: Some(event.aggregate_id),
                correlation_id: event.correlation_id.clone(),
                tenant_id: event.tenant_id,
                occurred_at_utc: Some(event.occurred_at_utc),
                is_erased: event.data["erased"] == true,
            },
            // Under the id that it claims, garbage could hide behind a real event, or shut one out.
            Err(_) => InboxEntry {
                event_id: Uuid::now_v7(),
                ..InboxEntry::default()
            },
        };
        let tries = Tries {
            ready_at: Instant::now(),
            is_suspect: false,
            failures: 0,
            waits: 0,
            waiting_for_a_lock_since: None,
            is_patient: false,
            verdict: None,
        };
        Self {
            tag,
            entry,
            event,
            body: message.body,
            is_batched: false,
            tries,
        }
    }

    pub fn replayed(tag: u64, message: Message) -> Self {
        let key = message.id;
        let mut work = Self::delivered(tag, message);
        (work.entry.event_id, work.tries.is_suspect) = (key, true);
        work
    }

    /// What must be handled in turn.
    pub fn lane(&self) -> Uuid {
        self.entry.aggregate_id.unwrap_or(self.entry.event_id)
    }
}
