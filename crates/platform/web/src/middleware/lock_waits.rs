//! Runs a write again if it meets a lock.
//!
//! A request that waited for a lock in the database would hold a connection all the while, and a
//! few such requests would empty the pool. So each try waits only briefly, and then rolls back. The
//! request sleeps with no connection and tries again, until [`WAIT_TIMEOUT`] has passed.

use std::time::Duration;

use axum::{
    body::{Body, Bytes, HttpBody},
    extract::{Request, State},
    http::{Method, request::Parts},
    middleware::Next,
    response::Response,
};
use tokio::time::{Instant, sleep, timeout_at};
use unit_of_work::Tenant;

use crate::{
    app::App,
    auth::PRIVACY,
    capacity::WAIT_TIMEOUT,
    command,
    context::WillBeRetried,
    input,
    problem::{Contention, Problem},
};

const MIN_RETRY_DELAY: Duration = Duration::from_millis(25);
const MAX_RETRY_DELAY: Duration = Duration::from_millis(400);

pub async fn wait_for_locks(
    State(app): State<App>,
    request: Request,
    next: Next,
) -> Result<Response, Problem> {
    let (mut parts, body) = request.into_parts();
    let Some(tenant) = tenant_of_retryable_write(&app, &parts, &body) else {
        return Ok(next.run(Request::from_parts(parts, body)).await);
    };
    let body = Bytes::from(input::json_bytes(body).await?);
    parts.extensions.insert(WillBeRetried);

    let capacity = &app.0.capacity;
    let deadline = Instant::now() + WAIT_TIMEOUT;
    let mut delay = MIN_RETRY_DELAY;
    let mut last_response = None;

    loop {
        let is_retry = last_response.is_some();
        let acquiring = async {
            let retry = if is_retry {
                Some(capacity.retries.acquire(tenant, 1).await)
            } else {
                None
            };
            (retry, capacity.writes.acquire(tenant, 1).await)
        };
        let Ok(permits) = timeout_at(deadline, acquiring).await else {
            return last_response.ok_or_else(|| app.overloaded());
        };

        let request = Request::from_parts(parts.clone(), Body::from(body.clone()));
        let response = next.clone().run(request).await;
        drop(permits);

        let met_a_lock = response.extensions().get() == Some(&Contention::Lock);
        if !met_a_lock || Instant::now() + delay >= deadline {
            return Ok(response);
        }

        last_response = Some(response);
        sleep(delay).await;
        delay = (delay * 2).min(MAX_RETRY_DELAY);
    }
}

/// `None` for a request that is run only once: a read, an upload, or one that the caller may not
/// make.
fn tenant_of_retryable_write(app: &App, parts: &Parts, body: &Body) -> Option<Tenant> {
    let is_read = [Method::GET, Method::HEAD].contains(&parts.method);
    if is_read || !parts.uri.path().starts_with("/api/") {
        return None;
    }

    // A file is too large to keep for another try.
    let is_small_json = input::is_json(&parts.headers)
        && body.size_hint().lower() <= input::JSON_LIMIT.bytes as u64;
    if !body.is_end_stream() && !is_small_json {
        return None;
    }

    let origin = command::origin(parts, &[app.0.access.writer, PRIVACY]).ok()?;
    Some(origin.tenant)
}
