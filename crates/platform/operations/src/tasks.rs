//! How the background work fares. It needs neither server, so it answers when they do not.

use axum::{Json, extract::State};
use serde::Serialize;
use shared_kernel::{Task, TaskStatus};
use utoipa::ToSchema;

use crate::{operator::Operator, state::Operations};

#[derive(Serialize, ToSchema)]
pub(crate) struct Tasks {
    service: &'static str,
    /// Those that this replica runs.
    items: Vec<TaskStatus>,
}

/// List the background tasks of the replica that answers, with their last successes and errors
#[utoipa::path(get, path = "/diagnostics/tasks", responses((status = 200, body = Tasks)))]
pub(crate) async fn list(_: Operator, State(operations): State<Operations>) -> Json<Tasks> {
    Json(Tasks {
        service: operations.messaging.service,
        items: operations
            .monitor
            .tasks()
            .iter()
            .map(Task::status)
            .collect(),
    })
}
