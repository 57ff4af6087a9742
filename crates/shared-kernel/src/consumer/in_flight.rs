//! A message that was received and has no outcome yet, decoded as far as it can be.

use uuid::Uuid;

use super::retry::RetryState;
use crate::{broker::Message, event::Envelope, guard, store::InboxEntry};

pub(super) struct InFlight {
    /// The delivery's tag, which rises in the order of arrival.
    pub tag: u64,

    pub entry: InboxEntry,

    /// The error says why no handler could ever take it.
    pub event: Result<Envelope, String>,

    pub body: Vec<u8>,

    /// Its handler takes several at once, so it is worth a short wait for more.
    pub is_batched: bool,

    pub retry: RetryState,
}

impl InFlight {
    /// A message from the broker.
    pub fn delivered(tag: u64, message: Message) -> Self {
        let mut event =
            decode(&message.body).map_err(|reason| format!("the body is not an event: {reason}"));
        if let Ok(event) = &mut event {
            event.traceparent = message
                .traceparent
                .filter(|parent| guard::check_traceparent(parent).is_ok());
            event.tracestate = message
                .tracestate
                .filter(|state| guard::check_tracestate(state).is_ok());
        }

        let entry = match &event {
            Ok(event) => entry_for(event),
            // Under the id that it claims, garbage could hide behind a real event, or shut one out.
            Err(_) => InboxEntry {
                event_id: Uuid::now_v7(),
                ..InboxEntry::default()
            },
        };
        Self {
            tag,
            entry,
            event,
            body: message.body,
            is_batched: false,
            retry: RetryState::new(),
        }
    }

    /// A dead letter from the inbox, whose key is the message's id.
    pub fn replayed(tag: u64, message: Message) -> Self {
        let inbox_key = message.id;
        let mut replayed = Self::delivered(tag, message);
        replayed.entry.event_id = inbox_key;
        replayed.retry.is_isolated = true;
        replayed
    }

    /// Messages with the same key are handled in order. It is the aggregate's id, if there is one.
    pub fn ordering_key(&self) -> Uuid {
        self.entry.aggregate_id.unwrap_or(self.entry.event_id)
    }
}

fn decode(body: &[u8]) -> Result<Envelope, String> {
    let event = serde_json::from_slice(body).map_err(|error| error.to_string())?;
    guard::check_envelope(&event)?;
    Ok(event)
}

fn entry_for(event: &Envelope) -> InboxEntry {
    InboxEntry {
        event_id: event.event_id,
        event_type: event.event_type.clone(),
        source_service: event.source_service.clone(),
        aggregate_id: Some(event.aggregate_id),
        correlation_id: event.correlation_id.clone(),
        tenant_id: event.tenant_id,
        occurred_at_utc: Some(event.occurred_at_utc),
        is_erased: event.data["erased"] == true,
    }
}
