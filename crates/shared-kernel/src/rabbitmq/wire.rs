//! A message's AMQP properties and headers.

use lapin::{
    BasicProperties,
    types::{AMQPValue, FieldTable, ShortString},
};
use uuid::Uuid;

use super::names::short_string;
use crate::{broker::Message, error::Error};

const PERSISTENT: u8 = 2;

pub(super) fn properties(message: &Message) -> Result<BasicProperties, Error> {
    let mut properties = BasicProperties::default()
        .with_delivery_mode(PERSISTENT)
        .with_content_type("application/json".into())
        .with_message_id(message.id.to_string().into())
        .with_type(short_string(&message.kind)?)
        .with_app_id(short_string(&message.source)?)
        .with_timestamp(message.timestamp.timestamp().unsigned_abs())
        .with_headers(headers(message));
    if let Some(correlation_id) = &message.correlation_id {
        properties = properties.with_correlation_id(short_string(correlation_id)?);
    }
    Ok(properties)
}

fn headers(message: &Message) -> FieldTable {
    let text = |text: &str| AMQPValue::LongString(text.into());
    let schema_version = message.schema_version.map(i64::from);
    let causation_id = message.causation_id.map(|id| id.to_string());

    let mut headers = FieldTable::default();
    for (name, value) in [
        ("tenant-id", message.tenant_id.map(AMQPValue::LongLongInt)),
        ("schema-version", schema_version.map(AMQPValue::LongLongInt)),
        ("causation-id", causation_id.as_deref().map(text)),
        ("user-id", message.user_id.as_deref().map(text)),
        ("traceparent", message.traceparent.as_deref().map(text)),
        ("tracestate", message.tracestate.as_deref().map(text)),
    ] {
        if let Some(value) = value {
            headers.insert(name.into(), value);
        }
    }
    headers
}

/// The nil UUID if the message has no id, or one that is not a UUID.
pub(super) fn message_id(properties: &BasicProperties) -> Uuid {
    let id = properties.message_id().as_ref();
    id.and_then(|id| id.as_str().parse().ok())
        .unwrap_or_default()
}

/// Reads what a consumer needs; the rest is in the body.
pub(super) fn received(properties: &BasicProperties, body: Vec<u8>) -> Message {
    let text =
        |value: &Option<ShortString>| value.as_ref().map(ToString::to_string).unwrap_or_default();
    Message {
        id: message_id(properties),
        kind: text(properties.kind()),
        source: text(properties.app_id()),
        traceparent: text_header(properties, "traceparent"),
        tracestate: text_header(properties, "tracestate"),
        body,
        ..Message::default()
    }
}

fn text_header(properties: &BasicProperties, name: &str) -> Option<String> {
    let headers = properties.headers().as_ref()?;
    let value = headers.inner().get(name)?;
    Some(value.as_long_string()?.to_string())
}
