//! Asking about a serial number or a category that looks like a stored one.

use std::collections::HashMap;

use client::records::Asset;
use maud::html;
use serde_json::{Value, json};

use crate::{form::Form, outcome::Stop, view::parts::items, visit::Visit};

/// `serial` is null where there is none.
pub async fn ask(
    visit: &Visit,
    form: &Form,
    serial: &Value,
    categories: &[Value],
) -> Result<(), Stop> {
    let api = visit.assets();
    let mut queries = Vec::from_iter(
        categories
            .iter()
            .map(|category| json!({ "category": category })),
    );
    queries.extend((!serial.is_null()).then(|| json!({ "serial": serial })));
    let mut warnings = Vec::new();
    for query in &queries {
        warnings.extend(form.duplicates(api, "assets", query).await?);
    }
    let mut twins = HashMap::new();
    if warnings.iter().any(|warning| warning.field == "serial") {
        let found = api
            .list::<Asset>("assets", json!({ "serial": serial }))
            .await;
        twins.extend(
            items(&found)
                .iter()
                .map(|asset| (asset.id, format!("{} ({})", asset.name, asset.tag))),
        );
    }
    form.ask_about(&warnings, |warning| {
        html! {
            @if let Some(category) = &warning.suggestion {
                "The category “" (category) "” is in use already. A request is met only by an asset of the same category, "
                "so write it the same way if it is the same thing."
            } @else {
                a href={ "/equipment/" (warning.id) } { (twins.get(&warning.id).map_or("Another asset", String::as_str)) }
                " has the same serial number."
            }
        }
    })
}
