//! The webhooks' part of the AsyncAPI document.

use serde_json::{Value, json};

use super::rules::endpoint::TEST_EVENT;

pub fn describe(document: &mut Value) {
    let envelope = json!({ "$ref": "#/components/schemas/Envelope" });
    let test_envelope = json!({
        "allOf": [
            envelope,
            {
                "type": "object",
                "properties": {
                    "eventType": { "const": TEST_EVENT },
                    "data": {
                        "type": "object",
                        "properties": { "webhookId": { "type": "string", "format": "uuid" } },
                    },
                },
            },
        ],
    });

    document["channels"]["webhook"] = json!({
        "address": null,
        "description": "The `url` of each endpoint in `/api/webhooks`",
        "messages": {
            "Delivery": message("Delivery", &envelope),
            TEST_EVENT: message(TEST_EVENT, &test_envelope),
        },
    });
    document["operations"]["sendWebhook"] = json!({
        "action": "send",
        "channel": { "$ref": "#/channels/webhook" },
        "messages": [reference("Delivery"), reference(TEST_EVENT)],
        "bindings": { "http": { "method": "POST" } },
    });
}

fn message(name: &str, payload: &Value) -> Value {
    json!({ "name": name, "headers": headers(), "payload": payload })
}

fn reference(message: &str) -> Value {
    json!({ "$ref": format!("#/channels/webhook/messages/{message}") })
}

fn headers() -> Value {
    let text = |description: &str| json!({ "type": "string", "description": description });
    json!({
        "type": "object",
        "required": ["webhook-id", "webhook-timestamp", "webhook-signature"],
        "properties": {
            "webhook-id": text("The `eventId`"),
            "webhook-timestamp": text("When this attempt was made, in Unix seconds"),
            "webhook-signature": text(
                "As Standard Webhooks specifies; two, with a space between, after a rotation"
            ),
        },
    })
}
