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
            let old = without_prose(old.get(path).await.ok(), false);
            let new = new.get(path).await.ok();
            lost.extend(lacking(&old, &new, &format!("{}{path}", listed.name)));
            for (route, item) in old["paths"].as_object().into_iter().flatten() {
                for (method, operation) in item.as_object().into_iter().flatten() {
                    let before = demands(&old, operation);
                    let now = demands(&new, &new["paths"][route][method]);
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
            lost.extend(
                (before != now).then(|| format!("{path} answered {before}, and now {now}")),
            );
        }
    }
    lost
}

/// A field may be named like prose, so keys count as names where `are_names`.
fn without_prose(value: Value, are_names: bool) -> Value {
    match value {
        Value::Object(fields) => {
            let kept = fields
                .into_iter()
                .filter(|(key, _)| are_names || !PROSE.contains(&key.as_str()));
            kept.map(|(key, value)| {
                let value = without_prose(value, !are_names && key == "properties");
                (key, value)
            })
            .collect()
        }
        Value::Array(items) => items
            .into_iter()
            .map(|item| without_prose(item, false))
            .collect(),
        other => other,
    }
}

/// The parameters and body fields that a caller of an operation cannot leave out.
fn demands(document: &Value, operation: &Value) -> BTreeSet<String> {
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
    let referred = part["$ref"]
        .as_str()
        .and_then(|path| document.pointer(path.trim_start_matches('#')));
    let inside = part
        .as_array()
        .into_iter()
        .flatten()
        .chain(part.as_object().into_iter().flat_map(|part| part.values()));
    referred
        .into_iter()
        .chain(inside)
        .for_each(|part| add_required(document, part, names));
}
