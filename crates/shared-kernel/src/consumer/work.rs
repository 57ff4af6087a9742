//! A received message, read as far as it can be.

use uuid::Uuid;

use crate::{Envelope, broker::Message, guard, store::InboxEntry};

pub(super) struct Work {
    pub tag: u64,
    pub entry: InboxEntry,
    /// The error says why no handler could ever take it.
    pub event: Result<Envelope, String>,
    pub body: Vec<u8>,
}

impl Work {
    pub fn delivered(tag: u64, message: Message) -> Self {
        let event = serde_json::from_slice::<Envelope>(&message.body)
            .map_err(|error| error.to_string())
            .and_then(|event| guard::check_envelope(&event).map(|()| event))
            .map_err(|reason| format!("the body is not an event: {reason}"))
            .map(|event| {
                let is_storable = |trace: &String| guard::check_name("traceparent", Some(trace), 255).is_ok();
                Envelope { traceparent: message.traceparent.filter(is_storable), ..event }
            });
        let entry = match &event {
            Ok(event) => InboxEntry {
                event_id: event.event_id,
                event_type: event.event_type.clone(),
                source_service: event.source_service.clone(),
                aggregate_id: Some(event.aggregate_id),
                correlation_id: event.correlation_id.clone(),
                tenant_id: event.tenant_id,
            },
            // Under the id that it claims, garbage could hide behind a real event, or shut one out.
            Err(_) => InboxEntry { event_id: Uuid::now_v7(), ..InboxEntry::default() },
        };
        Self { tag, entry, event, body: message.body }
    }

    pub fn replayed(message: Message) -> Self {
        let key = message.id;
        let mut work = Self::delivered(0, message);
        work.entry.event_id = key;
        work
    }

    /// What must be handled in turn.
    pub fn lane(&self) -> Uuid {
        self.entry.aggregate_id.unwrap_or(self.entry.event_id)
    }
}
