//! A request that meets a lock is run again, and holds no connection between its tries.

use std::time::Duration;

use axum::{
    body::{Body, HttpBody},
    extract::{Request, State},
    http::Method,
    middleware::Next,
    response::Response,
};
use tokio::time::{Instant, sleep, timeout_at};

use crate::{
    app::App,
    auth::PRIVACY,
    capacity::{PATIENCE, WillBeRetried},
    command, input,
    problem::{Contention, Problem},
};

const FIRST_PAUSE: Duration = Duration::from_millis(25);
const LONGEST_PAUSE: Duration = Duration::from_millis(400);

pub async fn wait_for_locks(
    State(app): State<App>,
    request: Request,
    next: Next,
) -> Result<Response, Problem> {
    let (mut parts, body) = request.into_parts();
    // A file is too large to keep for another try.
    let is_small = body.is_end_stream()
        || (input::is_json(&parts.headers) && body.size_hint().lower() <= input::JSON_LIMIT as u64);
    let is_a_write = ![Method::GET, Method::HEAD].contains(&parts.method)
        && parts.uri.path().starts_with("/api/");
    let Some(origin) = (is_a_write && is_small)
        .then(|| command::origin(&parts, &[app.0.access.writer, PRIVACY]).ok())
        .flatten()
    else {
        return Ok(next.run(Request::from_parts(parts, body)).await);
    };
    let body = axum::body::Bytes::from(input::json_bytes(body).await?);
    parts.extensions.insert(WillBeRetried);

    let capacity = &app.0.capacity;
    let deadline = Instant::now() + PATIENCE;
    let mut locked_out = None;
    let mut pause = FIRST_PAUSE;
    loop {
        let is_a_retry = locked_out.is_some();
        let turn = async {
            let retry = if is_a_retry {
                Some(capacity.retries.take(origin.tenant, 1).await)
            } else {
                None
            };
            (retry, capacity.writes.take(origin.tenant, 1).await)
        };
        let Ok(turn) = timeout_at(deadline, turn).await else {
            return locked_out.ok_or_else(|| app.overloaded());
        };
        let response = next
            .clone()
            .run(Request::from_parts(parts.clone(), Body::from(body.clone())))
            .await;
        drop(turn);
        if response.extensions().get() != Some(&Contention::Lock)
            || Instant::now() + pause >= deadline
        {
            return Ok(response);
        }
        locked_out = Some(response);
        sleep(pause).await;
        pause = (pause * 2).min(LONGEST_PAUSE);
    }
}
