//! The routes, fields and events that a build describes.

use std::collections::BTreeSet;

use serde_json::Value;
use system_tests::every_service;

use crate::{installation::Installation, superset::lacking};

const PROSE: [&str; 4] = ["info", "summary", "description", "example"];
/// Pages that no document describes.
const PAGES: [&str; 3] = ["/", "/console", "/docs"];

/// What `old` offers and `new` does not, and what `new` demands of the same routes and `old` did
/// not.
pub async fn lost(old: &Installation, new: &Installation) -> Vec<String> {
    let mut lost = Vec::new();
    for ((old, new), listed) in old.replicas.iter().zip(&new.replicas).zip(every_service()) {
        for path in ["/openapi.json", "/asyncapi.json"] {
            let old = without_prose(old.get(path).await.ok());
            let new = new.get(path).await.ok();
            lost.extend(lacking(&old, &new, &format!("{}{path}", listed.name)));
            for (route, item) in old["paths"].as_object().into_iter().flatten() {
                for (method, operation) in item.as_object().into_iter().flatten() {
                    let before = required_inputs(&old, operation);
                    let now = required_inputs(&new, &new["paths"][route][method]);
                    lost.extend(
                        now.difference(&before)
                            .map(|name| format!("{method} {route} now requires {name}")),
                    );
                }
            }
        }
        for path in PAGES {
            let before = old.get(path).await.status;
            let now = new.get(path).await.status;
            if before != now {
                lost.push(format!("{path} answered {before}, and now {now}"));
            }
        }
    }
    lost
}

/// A document without the keys that only explain.
fn without_prose(value: Value) -> Value {
    match value {
        Value::Object(fields) => fields
            .into_iter()
            .filter(|(key, _)| !PROSE.contains(&key.as_str()))
            .map(|(key, value)| match value {
                // A property may be named like prose, so its name is kept.
                Value::Object(properties) if key == "properties" => {
                    let properties = properties
                        .into_iter()
                        .map(|(name, schema)| (name, without_prose(schema)));
                    (key, properties.collect())
                }
                value => (key, without_prose(value)),
            })
            .collect(),
        Value::Array(items) => items.into_iter().map(without_prose).collect(),
        other => other,
    }
}

/// The parameters and body fields that a caller of an operation cannot leave out.
fn required_inputs(document: &Value, operation: &Value) -> BTreeSet<String> {
    let mut names = BTreeSet::new();
    for part in ["parameters", "requestBody"] {
        add_required(document, &operation[part], &mut names);
    }
    names
}

fn add_required(document: &Value, part: &Value, names: &mut BTreeSet<String>) {
    match &part["required"] {
        Value::Bool(true) => names.extend([part["name"].as_str().unwrap_or("a body").to_owned()]),
        Value::Array(fields) => {
            names.extend(fields.iter().filter_map(Value::as_str).map(String::from))
        }
        _ => {}
    }
    if let Some(reference) = part["$ref"].as_str()
        && let Some(target) = document.pointer(reference.trim_start_matches('#'))
    {
        add_required(document, target, names);
    }
    let children: Vec<&Value> = match part {
        Value::Array(items) => items.iter().collect(),
        Value::Object(fields) => fields.values().collect(),
        _ => Vec::new(),
    };
    for child in children {
        add_required(document, child, names);
    }
}
