//! Asking about a serial number or a category that looks like a stored one.

use std::collections::HashMap;

use api_types::assets::Asset;
use maud::html;
use serde_json::{Value, json};

use crate::{context::RequestContext, form::Form, response::EarlyResponse, view::parts::items};

/// The error is the form's page with the question.
pub async fn confirm(
    context: &RequestContext,
    form: &Form,
    serial: Option<&Value>,
    categories: &[Value],
) -> Result<(), EarlyResponse> {
    let api = context.assets();
    let mut warnings = Vec::new();
    for category in categories {
        let query = json!({ "category": category });
        warnings.extend(form.find_duplicates(api, "assets", &query).await?);
    }

    let serial_query = json!({ "serial": serial });
    if serial.is_some() {
        warnings.extend(form.find_duplicates(api, "assets", &serial_query).await?);
    }

    let mut names = HashMap::new();
    if warnings.iter().any(|warning| warning.field == "serial") {
        let same_serial = api.list::<Asset>("assets", serial_query).await;
        for asset in items(&same_serial) {
            names.insert(asset.id, format!("{} ({})", asset.name, asset.tag));
        }
    }

    form.confirm_duplicates(&warnings, |warning| {
        html! {
            @if let Some(category) = &warning.suggestion {
                "The category “" (category)
                "” is in use already. A request is met only by an asset of the same category, so "
                "write it the same way if it is the same thing."
            } @else {
                a href={ "/equipment/" (warning.id) } {
                    (names.get(&warning.id).map_or("Another asset", String::as_str))
                }
                " has the same serial number."
            }
        }
    })
}
