//! A service's background tasks.

use serde_json::Value;
use system_tests::Api;
use test_support::wait_until;

/// Waits until a background task is in this state, and gives it.
pub async fn wait_for_task(api: &Api, name: &str, state: &str) -> Value {
    let look = async || {
        let tasks = api.items("/diagnostics/tasks").await;
        tasks.into_iter().find(|task| task["name"] == name)
    };
    let is_in_state =
        |task: &Option<Value>| task.as_ref().is_some_and(|task| task["state"] == state);
    wait_until(&format!("the {name} task to be {state}"), look, is_in_state)
        .await
        .unwrap()
}
