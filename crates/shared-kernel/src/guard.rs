//! The completeness guard: an event that the table or the broker could never take must not commit.

use chrono::Datelike;
use serde_json::Value;
use uuid::Uuid;

use crate::Envelope;

pub(crate) const MAX_PAYLOAD_BYTES: usize = 256 * 1024;
const MAX_SHORT_STRING_BYTES: usize = 255;
/// What W3C Trace Context asks every carrier to pass on.
const MAX_TRACESTATE_BYTES: usize = 512;
/// A consumer's JSON parser gives up at 128.
const MAX_DEPTH: usize = 100;

pub(crate) fn require_fields(data: &Value, fields: &[&str]) -> Result<(), String> {
    let is_missing = |field: &str| match &data[field] {
        Value::Null => true,
        Value::String(text) => {
            text.trim().is_empty() || Uuid::try_parse(text).is_ok_and(|id| id.is_nil())
        }
        _ => false,
    };
    fields
        .iter()
        .find(|field| is_missing(field))
        .map_or(Ok(()), |field| Err(format!("data.{field} is missing")))
}

/// Checks what both an outbox row and an inbox row must be able to hold.
pub(crate) fn check_envelope(event: &Envelope) -> Result<(), String> {
    for (field, missing) in [
        ("eventId", event.event_id.is_nil()),
        ("eventType", event.event_type.trim().is_empty()),
        ("sourceService", event.source_service.trim().is_empty()),
        ("aggregateId", event.aggregate_id.is_nil()),
        ("schemaVersion", event.schema_version == 0),
    ] {
        if missing {
            return Err(format!("{field} is missing"));
        }
    }
    if event.tenant_id.is_some_and(|tenant| tenant <= 0) {
        return Err("tenantId is not positive".into());
    }
    if !(1970..=9999).contains(&event.occurred_at_utc.year()) {
        return Err("occurredAtUtc is not between 1970 and 9999".into());
    }
    check_name("eventType", Some(&event.event_type), 160)?;
    check_name("sourceService", Some(&event.source_service), 120)?;
    check_name("correlationId", event.correlation_id.as_deref(), 120)?;
    check_name("userId", event.user_id.as_deref(), 255)?;
    check_name("traceparent", event.traceparent.as_deref(), 255)?;
    event
        .tracestate
        .as_deref()
        .map_or(Ok(()), check_tracestate)?;
    check_data(&event.data, 0)
}

pub(crate) fn check_tracestate(state: &str) -> Result<(), String> {
    let is_fit = state.len() <= MAX_TRACESTATE_BYTES
        && state.bytes().all(|byte| (b' '..=b'~').contains(&byte));
    is_fit.then_some(()).ok_or_else(|| {
        format!("tracestate must be at most {MAX_TRACESTATE_BYTES} printable ASCII characters")
    })
}

pub(crate) fn check_name(
    field: &str,
    text: Option<&str>,
    max_characters: usize,
) -> Result<(), String> {
    match text.unwrap_or_default() {
        text if text.contains('\0') => Err(format!("{field} contains NUL")),
        text if text.chars().count() > max_characters => {
            Err(format!("{field} is over {max_characters} characters"))
        }
        text if text.len() > MAX_SHORT_STRING_BYTES => {
            Err(format!("{field} is over {MAX_SHORT_STRING_BYTES} bytes"))
        }
        _ => Ok(()),
    }
}

fn check_data(value: &Value, depth: usize) -> Result<(), String> {
    let check_text = |text: &str| {
        if text.contains('\0') {
            Err("data contains NUL".to_owned())
        } else {
            Ok(())
        }
    };
    match value {
        _ if depth > MAX_DEPTH => Err(format!("data is nested over {MAX_DEPTH} levels deep")),
        Value::String(text) => check_text(text),
        Value::Array(items) => items
            .iter()
            .try_for_each(|item| check_data(item, depth + 1)),
        Value::Object(fields) => fields.iter().try_for_each(|(name, value)| {
            check_text(name).and_then(|()| check_data(value, depth + 1))
        }),
        _ => Ok(()),
    }
}
