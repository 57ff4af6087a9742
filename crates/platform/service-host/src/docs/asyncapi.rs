//! The AsyncAPI 3 document, made from the catalog. It lists every event; its operations are this
//! service's.

use serde_json::{Map, Value, json};
use shared_kernel::EventSpec;

use crate::{broker::EXCHANGE, service::Service};

pub(super) fn document(service: &Service) -> Value {
    let by_name = |part: fn(&EventSpec) -> Value| {
        service
            .catalog
            .iter()
            .map(|event| (event.name.to_owned(), part(event)))
            .collect::<Map<_, _>>()
    };
    let operation = |action: &str, event: &EventSpec| {
        let name = event.name;
        let channel = format!("#/channels/{name}");
        let message = format!("#/channels/{name}/messages/{name}");
        (
            format!("{action}{name}"),
            json!({ "action": action, "channel": { "$ref": channel }, "messages": [{ "$ref": message }] }),
        )
    };
    let sent = service.produced().map(|event| operation("send", event));
    let operations: Map<_, _> = sent
        .chain(service.consumed().map(|event| operation("receive", event)))
        .collect();
    json!({
        "asyncapi": "3.0.0",
        "info": { "title": service.name, "description": service.about, "version": env!("CARGO_PKG_VERSION") },
        "defaultContentType": "application/json",
        "channels": by_name(channel),
        "operations": operations,
        "components": { "messages": by_name(message), "schemas": { "Envelope": envelope(), "Headers": headers() } },
    })
}

fn channel(event: &EventSpec) -> Value {
    json!({
        "address": event.routing_key,
        "messages": { event.name: { "$ref": format!("#/components/messages/{}", event.name) } },
        "bindings": { "amqp": { "is": "routingKey", "exchange": { "name": EXCHANGE, "type": "topic", "durable": true } } },
    })
}

fn message(event: &EventSpec) -> Value {
    let own = json!({ "type": "object", "properties": {
        "eventType": { "const": event.name },
        "schemaVersion": { "const": event.schema_version },
        "sourceService": { "const": event.producer },
        "data": event.schema,
    } });
    json!({
        "name": event.name,
        "x-producer": event.producer,
        "x-consumers": event.consumers,
        "correlationId": { "location": "$message.payload#/correlationId" },
        "headers": { "$ref": "#/components/schemas/Headers" },
        "payload": { "allOf": [{ "$ref": "#/components/schemas/Envelope" }, own] },
    })
}

fn envelope() -> Value {
    let mut properties = json!({
        "eventId": { "type": "string", "format": "uuid", "description": "The same in every repeat" },
        "eventType": { "type": "string" },
        "schemaVersion": { "type": "integer" },
        "occurredAtUtc": { "type": "string", "format": "date-time" },
        "sourceService": { "type": "string" },
        "tenantId": { "type": "integer", "minimum": 1 },
        "aggregateId": { "type": "string", "format": "uuid" },
        "aggregateVersion": { "type": "integer", "description": "Rises strictly within an aggregate, and may skip" },
        "correlationId": { "type": "string", "maxLength": 120 },
        "causationId": { "type": ["string", "null"], "format": "uuid", "description": "The event whose handler raised this one" },
        "userId": { "type": ["string", "null"] },
        "data": { "type": "object" },
    });
    let required: Vec<_> = properties
        .as_object()
        .into_iter()
        .flat_map(Map::keys)
        .cloned()
        .collect();
    properties["republished"] = json!({
        "enum": ["Operator", "Rewind"],
        "description": "Only on an event that repeats a present state, and then also in `data`",
    });
    properties["data"]["description"] =
        json!("With `erased: true`, its person was erased, and none of its text is theirs");
    json!({ "type": "object", "required": required, "properties": properties })
}

fn headers() -> Value {
    json!({ "type": "object", "required": ["tenant-id", "schema-version"], "properties": {
        "tenant-id": { "type": "integer" },
        "schema-version": { "type": "integer" },
        "causation-id": { "type": "string", "format": "uuid" },
        "user-id": { "type": "string" },
        "traceparent": { "type": "string" },
        "tracestate": { "type": "string" },
    } })
}
