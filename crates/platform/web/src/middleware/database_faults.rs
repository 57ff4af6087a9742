//! Shows the database's failures of requests in the log and in the service's status.

use std::time::Duration;

use axum::{
    extract::{Request, State},
    middleware::Next,
    response::Response,
};

use crate::{app::App, problem::DatabaseFault};

/// A refusal lapses, since no later write may come to show that the fault is over. A full disk that
/// lasts is found without any request.
const REFUSAL_LIFETIME: Duration = Duration::from_secs(60);

/// A refused write makes the `database` task Failing, until another write works.
pub async fn report_database_faults(
    State(app): State<App>,
    request: Request,
    next: Next,
) -> Response {
    let is_a_write = !request.method().is_safe() && request.uri().path().starts_with("/api/");
    let response = next.run(request).await;

    let task = &app.0.database_task;
    match response.extensions().get::<DatabaseFault>() {
        Some(fault) if fault.refuses_writes => task
            .part("writing")
            .failed_for(REFUSAL_LIFETIME, &fault.cause),
        Some(fault) => task.part("a request").record_error(&fault.cause),
        None if is_a_write && response.status().is_success() => {
            task.part("writing").clear_failure()
        }
        None => {}
    }
    response
}
