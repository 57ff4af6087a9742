//! A message's AMQP properties and headers.

use lapin::{
    BasicProperties,
    types::{AMQPValue, FieldTable, ShortString},
};
use uuid::Uuid;

use super::link::short;
use crate::{Error, broker::Message};

const PERSISTENT: u8 = 2;

pub(super) fn properties(message: &Message) -> Result<BasicProperties, Error> {
    let text = |text: &str| AMQPValue::LongString(text.into());
    let mut headers = FieldTable::default();
    for (name, value) in [
        ("tenant-id", message.tenant_id.map(AMQPValue::LongLongInt)),
        (
            "schema-version",
            message
                .schema_version
                .map(|version| AMQPValue::LongLongInt(version.into())),
        ),
        (
            "causation-id",
            message.causation_id.map(|id| text(&id.to_string())),
        ),
        ("user-id", message.user_id.as_deref().map(text)),
        ("traceparent", message.traceparent.as_deref().map(text)),
        ("tracestate", message.tracestate.as_deref().map(text)),
    ] {
        if let Some(value) = value {
            headers.insert(name.into(), value);
        }
    }
    let properties = BasicProperties::default()
        .with_delivery_mode(PERSISTENT)
        .with_content_type("application/json".into())
        .with_message_id(message.id.to_string().into())
        .with_type(short(&message.kind)?)
        .with_app_id(short(&message.source)?)
        .with_timestamp(message.timestamp.timestamp().unsigned_abs())
        .with_headers(headers);
    Ok(match &message.correlation_id {
        Some(correlation_id) => properties.with_correlation_id(short(correlation_id)?),
        None => properties,
    })
}

pub(super) fn message_id(properties: &BasicProperties) -> Uuid {
    properties
        .message_id()
        .as_ref()
        .and_then(|id| id.as_str().parse().ok())
        .unwrap_or_default()
}

/// Reads what a consumer needs; the rest is in the body.
pub(super) fn received(properties: &BasicProperties, body: Vec<u8>) -> Message {
    let text =
        |value: &Option<ShortString>| value.as_ref().map(ToString::to_string).unwrap_or_default();
    let header = |name: &str| {
        Some(
            properties
                .headers()
                .as_ref()?
                .inner()
                .get(name)?
                .as_long_string()?
                .to_string(),
        )
    };
    Message {
        id: message_id(properties),
        kind: text(properties.kind()),
        source: text(properties.app_id()),
        traceparent: header("traceparent"),
        tracestate: header("tracestate"),
        body,
        ..Message::default()
    }
}
