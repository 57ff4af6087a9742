//! The completeness guard: an event that the table or the broker could never take must not commit.
//!
//! The consumer applies the same checks to what it receives, since anyone can write to its queue.
//! Each error is the reason in words, for the caller to wrap.

use std::ops::RangeInclusive;

use chrono::Datelike;
use serde_json::Value;

use crate::event::Envelope;

pub(crate) const STORABLE_YEARS: RangeInclusive<i32> = 1970..=9999;

const MAX_PAYLOAD_BYTES: usize = 256 * 1024;
/// AMQP's limit for routing keys and properties.
const MAX_SHORT_STRING_BYTES: usize = 255;
/// What W3C Trace Context asks every carrier to pass on.
const MAX_TRACESTATE_BYTES: usize = 512;
/// A consumer's JSON parser gives up at 128.
const MAX_DEPTH: usize = 100;

// The widths of the columns, in characters.
const MAX_EVENT_TYPE: usize = 160;
const MAX_SERVICE_NAME: usize = 120;
const MAX_CORRELATION_ID: usize = 120;

/// Checks what both an outbox row and an inbox row must be able to hold.
pub(crate) fn check_envelope(event: &Envelope) -> Result<(), String> {
    for (field, is_missing) in [
        ("eventId", event.event_id.is_nil()),
        ("eventType", event.event_type.trim().is_empty()),
        ("sourceService", event.source_service.trim().is_empty()),
        ("aggregateId", event.aggregate_id.is_nil()),
        ("schemaVersion", event.schema_version == 0),
    ] {
        if is_missing {
            return Err(format!("{field} is missing"));
        }
    }
    if event.tenant_id.is_some_and(|tenant| tenant <= 0) {
        return Err("tenantId is not positive".into());
    }
    if !STORABLE_YEARS.contains(&event.occurred_at_utc.year()) {
        return Err("occurredAtUtc is not between 1970 and 9999".into());
    }

    check_text("eventType", &event.event_type, MAX_EVENT_TYPE)?;
    check_text("sourceService", &event.source_service, MAX_SERVICE_NAME)?;
    if let Some(correlation_id) = &event.correlation_id {
        check_text("correlationId", correlation_id, MAX_CORRELATION_ID)?;
    }
    if let Some(user_id) = &event.user_id {
        check_text("userId", user_id, MAX_SHORT_STRING_BYTES)?;
    }
    if let Some(traceparent) = &event.traceparent {
        check_traceparent(traceparent)?;
    }
    if let Some(tracestate) = &event.tracestate {
        check_tracestate(tracestate)?;
    }
    check_data(&event.data, 0)
}

pub(crate) fn check_routing_key(key: &str) -> Result<(), String> {
    check_text("the routing key", key, MAX_SHORT_STRING_BYTES)
}

pub(crate) fn check_payload_size(payload: &str) -> Result<(), String> {
    let bytes = payload.len();
    if bytes > MAX_PAYLOAD_BYTES {
        return Err(format!(
            "it has {bytes} bytes, and the limit is {MAX_PAYLOAD_BYTES}"
        ));
    }
    Ok(())
}

pub(crate) fn check_traceparent(traceparent: &str) -> Result<(), String> {
    check_text("traceparent", traceparent, MAX_SHORT_STRING_BYTES)
}

pub(crate) fn check_tracestate(tracestate: &str) -> Result<(), String> {
    let is_printable = |byte| (b' '..=b'~').contains(&byte);
    if tracestate.len() > MAX_TRACESTATE_BYTES || !tracestate.bytes().all(is_printable) {
        return Err(format!(
            "tracestate must be at most {MAX_TRACESTATE_BYTES} printable ASCII characters"
        ));
    }
    Ok(())
}

/// Whether a producer or a consumer could have this name.
pub(crate) fn is_service_name(name: &str) -> bool {
    check_text("the name", name, MAX_SERVICE_NAME).is_ok()
}

fn check_text(field: &str, text: &str, max_characters: usize) -> Result<(), String> {
    check_no_nul(field, text)?;
    if text.chars().count() > max_characters {
        return Err(format!("{field} is over {max_characters} characters"));
    }
    if text.len() > MAX_SHORT_STRING_BYTES {
        return Err(format!("{field} is over {MAX_SHORT_STRING_BYTES} bytes"));
    }
    Ok(())
}

fn check_no_nul(field: &str, text: &str) -> Result<(), String> {
    if text.contains('\0') {
        return Err(format!("{field} contains NUL"));
    }
    Ok(())
}

fn check_data(value: &Value, depth: usize) -> Result<(), String> {
    if depth > MAX_DEPTH {
        return Err(format!("data is nested over {MAX_DEPTH} levels deep"));
    }
    match value {
        Value::String(text) => check_no_nul("data", text)?,
        Value::Array(items) => {
            for item in items {
                check_data(item, depth + 1)?;
            }
        }
        Value::Object(fields) => {
            for (name, field) in fields {
                check_no_nul("data", name)?;
                check_data(field, depth + 1)?;
            }
        }
        Value::Null | Value::Bool(_) | Value::Number(_) => {}
    }
    Ok(())
}
