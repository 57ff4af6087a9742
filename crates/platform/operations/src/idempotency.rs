//! `Idempotency-Key` for repairs.
//!
//! An ordinary command stores its key and its answer in the transaction that makes its change. A
//! repair commits batch by batch, so it has no such transaction. This middleware opens one that
//! only holds the key, lets the repair run beside it, and then stores the answer in it.

use std::time::Duration;

use axum::{
    extract::{Request, State},
    http::{HeaderValue, Method, header},
    middleware::Next,
    response::{IntoResponse, Response},
};
use serde_json::Value;
use unit_of_work::{Error, Origin, Tenant, Trace};
use web::{App, Problem, Reply, command, idempotency, input};

use crate::operator::operator_of;

const MAX_REPAIR_TIME: Duration = Duration::from_secs(15 * 60);

pub async fn repair_once(
    State(app): State<App>,
    request: Request,
    next: Next,
) -> Result<Response, Reply> {
    let is_repair =
        request.method() == Method::POST && request.uri().path().starts_with("/diagnostics/");
    if !is_repair || !request.headers().contains_key(idempotency::HEADER) {
        return Ok(next.run(request).await);
    }

    let (mut parts, body) = request.into_parts();
    let user_id = operator_of(&parts)?;
    let body = input::json(&parts.headers, body).await?.to_string();
    let origin = Origin {
        tenant: Tenant::NONE,
        user_id,
        correlation_id: String::new(),
        causation_id: None,
        trace: Trace::default(),
    };
    let unit = command::open(&mut parts, &app, origin, body.as_bytes()).await?;
    unit.allow_idle(MAX_REPAIR_TIME)
        .await
        .map_err(Problem::from)?;

    let json = HeaderValue::from_static("application/json");
    parts.headers.insert(header::CONTENT_TYPE, json);
    let response = next.run(Request::from_parts(parts, body.into())).await;
    if !response.status().is_success() {
        return Ok(response);
    }

    let answer = read_json(response).await?;
    let answer = unit
        .without_erased_event(answer)
        .await
        .map_err(Problem::from)?;
    Ok(unit.report(&answer).await?.into_response())
}

async fn read_json(response: Response) -> Result<Value, Problem> {
    let bytes = axum::body::to_bytes(response.into_body(), usize::MAX)
        .await
        .map_err(|error| Error::Internal(error.into()))?;
    Ok(serde_json::from_slice(&bytes)?)
}
