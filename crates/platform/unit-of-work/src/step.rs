//! One change to an aggregate, between the rule that made it and the save that writes it.

use std::{fmt::Debug, sync::Arc};

use chrono::NaiveDate;
use serde::Serialize;
use serde_json::{Map, Value, json};
use shared_kernel::{Envelope, Republished};
use uuid::Uuid;

use crate::origin::Origin;

/// One change, as the history and the outbox will have it. A save reads its JSON as a history row.
#[derive(Serialize)]
pub(crate) struct Step {
    pub aggregate_id: Uuid,
    pub version: i64,

    /// How many steps of its aggregate go before it in the same save.
    pub step_index: i64,

    pub action: String,

    /// Each field that changed, with `from` and `to`.
    pub changes: Map<String, Value>,

    pub note: Option<String>,
    pub effective_on: Option<NaiveDate>,

    #[serde(skip)]
    pub event: Option<Envelope>,

    /// Set when it is signed, at the latest by the unit that saves it.
    #[serde(flatten)]
    pub origin: Option<Arc<Origin>>,
}

/// The history's name for a change: its event's, or else its own.
pub(crate) fn action_name(event: Option<&Envelope>, change: &dyn Debug) -> String {
    match event {
        Some(event) => event.event_type.clone(),
        None => format!("{change:?}"),
    }
}

/// The fields that differ, each with `from` and `to`. Those that the host keeps are left out.
pub(crate) fn changed_fields(before: &Value, mut after: Map<String, Value>) -> Map<String, Value> {
    after.retain(|field, value| {
        let is_kept_by_host = matches!(
            field.as_str(),
            "id" | "version" | "createdAtUtc" | "updatedAtUtc"
        );
        !is_kept_by_host && before[field] != *value
    });
    for (field, value) in &mut after {
        // `json!` would copy the new value.
        *value = Value::from_iter([("from", before[field].clone()), ("to", value.take())]);
    }
    after
}

/// Marks the envelope, and also its `data`, for a subscriber that passes only that on.
pub(crate) fn mark_republished(event: &mut Envelope, reason: Republished) {
    event.republished = Some(reason);
    if let Some(data) = event.data.as_object_mut() {
        data.insert("republished".to_owned(), json!(reason));
    }
}
