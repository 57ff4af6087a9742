//! The state of the background tasks. This route needs neither the database nor the broker, so it
//! answers when they do not.

use api_types::diagnostics::Tasks;
use axum::{Json, extract::State};

use crate::{conversions, operator::Operator, state::Operations};

/// List the background tasks of the replica that answers, with their last successes and errors
#[utoipa::path(get, path = "/diagnostics/tasks", responses((status = 200, body = Tasks)))]
pub(crate) async fn list(_: Operator, State(operations): State<Operations>) -> Json<Tasks> {
    let tasks = operations.monitor.tasks().iter();
    Json(Tasks {
        service: operations.messaging.service.to_owned(),
        items: tasks
            .map(|task| conversions::task_status(task.status()))
            .collect(),
    })
}
