//! The webhooks' part of the AsyncAPI document.

use serde_json::{Map, Value, json};

use crate::domain::TEST_EVENT;

pub fn describe(document: &mut Value) {
    let text = |description: &str| json!({ "type": "string", "description": description });
    let headers = json!({ "type": "object", "required": ["webhook-id", "webhook-timestamp", "webhook-signature"], "properties": {
        "webhook-id": text("The `eventId`"),
        "webhook-timestamp": text("When this attempt was made, in Unix seconds"),
        "webhook-signature": text("As Standard Webhooks specifies; two, with a space between, after a rotation"),
    } });
    let test = json!({ "allOf": [
        { "$ref": "#/components/schemas/Envelope" },
        { "type": "object", "properties": {
            "eventType": { "const": TEST_EVENT },
            "data": { "type": "object", "properties": { "webhookId": { "type": "string", "format": "uuid" } } },
        } },
    ] });
    let payloads = [
        (
            "Delivery",
            json!({ "$ref": "#/components/schemas/Envelope" }),
        ),
        (TEST_EVENT, test),
    ];
    let messages: Map<String, Value> = payloads
        .into_iter()
        .map(|(name, payload)| {
            (
                name.to_owned(),
                json!({ "name": name, "headers": headers, "payload": payload }),
            )
        })
        .collect();
    let all: Vec<Value> = messages
        .keys()
        .map(|name| json!({ "$ref": format!("#/channels/webhook/messages/{name}") }))
        .collect();
    document["channels"]["webhook"] = json!({ "address": null, "description": "The `url` of each endpoint in `/api/webhooks`", "messages": messages });
    document["operations"]["sendWebhook"] = json!({
        "action": "send",
        "channel": { "$ref": "#/channels/webhook" },
        "messages": all,
        "bindings": { "http": { "method": "POST" } },
    });
}
