//! The AsyncAPI 3 document, made from the catalog. It lists every event; its operations are this
//! service's.

use serde_json::{Map, Value, json};
use shared_kernel::EventSpec;

use super::info::info;
use crate::{broker::EXCHANGE, service::Service};

pub(super) fn document(service: &Service) -> Value {
    let mut channels = Map::new();
    let mut messages = Map::new();
    for event in &service.catalog {
        channels.insert(event.name.to_owned(), channel(event));
        messages.insert(event.name.to_owned(), message(event));
    }

    let mut operations = Map::new();
    for event in service.produced() {
        operations.insert(format!("send{}", event.name), operation("send", event));
    }
    for event in service.consumed() {
        operations.insert(
            format!("receive{}", event.name),
            operation("receive", event),
        );
    }

    json!({
        "asyncapi": "3.0.0",
        "info": info(service),
        "defaultContentType": "application/json",
        "channels": channels,
        "operations": operations,
        "components": {
            "messages": messages,
            "schemas": { "Envelope": envelope(), "Headers": headers() },
        },
    })
}

fn operation(action: &str, event: &EventSpec) -> Value {
    let name = event.name;
    json!({
        "action": action,
        "channel": { "$ref": format!("#/channels/{name}") },
        "messages": [{ "$ref": format!("#/channels/{name}/messages/{name}") }],
    })
}

fn channel(event: &EventSpec) -> Value {
    json!({
        "address": event.routing_key,
        "messages": { event.name: { "$ref": format!("#/components/messages/{}", event.name) } },
        "bindings": {
            "amqp": {
                "is": "routingKey",
                "exchange": { "name": EXCHANGE, "type": "topic", "durable": true },
            },
        },
    })
}

fn message(event: &EventSpec) -> Value {
    let own_schema = json!({
        "type": "object",
        "properties": {
            "eventType": { "const": event.name },
            "schemaVersion": { "const": event.schema_version },
            "sourceService": { "const": event.producer },
            "data": event.schema,
        },
    });

    json!({
        "name": event.name,
        "x-producer": event.producer,
        "x-consumers": event.consumers,
        "correlationId": { "location": "$message.payload#/correlationId" },
        "headers": { "$ref": "#/components/schemas/Headers" },
        "payload": { "allOf": [{ "$ref": "#/components/schemas/Envelope" }, own_schema] },
    })
}

fn envelope() -> Value {
    let mut properties = json!({
        "eventId": {
            "type": "string",
            "format": "uuid",
            "description": "The same in every repeat",
        },
        "eventType": { "type": "string" },
        "schemaVersion": { "type": "integer" },
        "occurredAtUtc": { "type": "string", "format": "date-time" },
        "sourceService": { "type": "string" },
        "tenantId": { "type": "integer", "minimum": 1 },
        "aggregateId": { "type": "string", "format": "uuid" },
        "aggregateVersion": {
            "type": "integer",
            "description": "Rises strictly within an aggregate, and may skip",
        },
        "correlationId": { "type": "string", "maxLength": 120 },
        "causationId": {
            "type": ["string", "null"],
            "format": "uuid",
            "description": "The event whose handler raised this one",
        },
        "userId": { "type": ["string", "null"] },
        "data": {
            "type": "object",
            "description":
                "With `erased: true`, its person was erased, and none of its text is theirs",
        },
    });

    // Every property so far is required, and the one that follows is not.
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

    json!({ "type": "object", "required": required, "properties": properties })
}

fn headers() -> Value {
    json!({
        "type": "object",
        "required": ["tenant-id", "schema-version"],
        "properties": {
            "tenant-id": { "type": "integer" },
            "schema-version": { "type": "integer" },
            "causation-id": { "type": "string", "format": "uuid" },
            "user-id": { "type": "string" },
            "traceparent": { "type": "string" },
            "tracestate": { "type": "string" },
        },
    })
}
