//! Finding records by a text.

use serde_json::Value;
use system_tests::Api;

/// The ids on the first page of a list.
pub async fn found(api: &Api, query: &str) -> Vec<Value> {
    api.column(&format!("/api/{query}"), "id").await
}

pub async fn headcount(hr: &Api, department: &str, day: &str) -> Value {
    hr.column(
        &format!("/api/reports/headcount?department={department}&from={day}&to={day}"),
        "headcount",
    )
    .await
    .remove(0)
}
