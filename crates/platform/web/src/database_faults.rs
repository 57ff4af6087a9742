//! What the database does to requests shows in the log and in the status.

use std::time::Duration;

use axum::{
    extract::{Request, State},
    middleware::Next,
    response::Response,
};

use crate::{app::App, problem::DatabaseFault};

/// No other write may come to show that the fault is over. A full disk is also found without any
/// request.
const REFUSAL_STANDS_FOR: Duration = Duration::from_secs(60);

/// A refused write makes the `database` task Failing, until another write works.
pub async fn report_database_faults(
    State(app): State<App>,
    request: Request,
    next: Next,
) -> Response {
    let is_a_write = !request.method().is_safe() && request.uri().path().starts_with("/api/");
    let response = next.run(request).await;
    let writes = || app.0.watch.part("writing");
    match response.extensions().get::<DatabaseFault>() {
        Some(fault) if fault.refuses_writes => {
            writes().failed_for(REFUSAL_STANDS_FOR, &fault.cause)
        }
        Some(fault) => app.0.watch.part("a request").stumbled(&fault.cause),
        None if is_a_write && response.status().is_success() => writes().withdraw(),
        None => {}
    }
    response
}
