//! What happens around every request: correlation, a time limit, telemetry and authentication.

use std::time::{Duration, Instant};

use axum::{
    extract::{MatchedPath, Request, State},
    http::{HeaderValue, header},
    middleware::Next,
    response::{IntoResponse, Response},
};
use opentelemetry::trace::Status;
use tracing::Instrument;
use tracing_opentelemetry::OpenTelemetrySpanExt;
use uuid::Uuid;

use crate::{
    app::App,
    context::RequestContext,
    input::token_header,
    problem::{Contention, Denial},
    trace,
};

const CORRELATION_ID: &str = "x-correlation-id";
const TIME_LIMIT: Duration = Duration::from_secs(30);
const BULK_TIME_LIMIT: Duration = Duration::from_secs(15 * 60);

/// Logs and labels name the route, never the URL: a query may hold a person's name.
pub async fn observe(State(app): State<App>, mut request: Request, next: Next) -> Response {
    let started = Instant::now();
    let route = request
        .extensions()
        .get::<MatchedPath>()
        .map_or("unmatched", MatchedPath::as_str)
        .to_owned();
    let method = ["GET", "POST", "PATCH", "PUT", "DELETE"]
        .into_iter()
        .find(|known| request.method() == *known)
        .unwrap_or("other");
    let given = token_header(request.headers(), CORRELATION_ID, 120);
    let correlation_id = given
        .as_ref()
        .ok()
        .cloned()
        .flatten()
        .unwrap_or_else(|| Uuid::now_v7().to_string());
    let trace = trace::from_headers(request.headers());
    // Probes and the console's polling would drown the traces that matter.
    let span = if route.starts_with("/api/") {
        tracing::info_span!(
            "request",
            otel.name = format!("{method} {route}"),
            otel.kind = "server",
            correlation_id
        )
    } else {
        tracing::info_span!(target: "untraced", "request", correlation_id)
    };
    trace::continue_trace(&span, &trace);
    span.set_attribute(
        "http.request.method",
        if method == "other" { "_OTHER" } else { method },
    );
    span.set_attribute("http.route", route.clone());
    span.set_attribute("url.scheme", "http");
    span.set_attribute("url.path", request.uri().path().to_owned());
    let echo = HeaderValue::from_str(&correlation_id);
    request.extensions_mut().insert(RequestContext {
        correlation_id,
        trace,
    });

    let is_bulk = route.ends_with("/import")
        || route.ends_with("/export")
        || (method == "POST" && route.starts_with("/diagnostics/"));
    let answering = tokio::time::timeout(
        if is_bulk { BULK_TIME_LIMIT } else { TIME_LIMIT },
        next.run(request),
    );
    let mut response = match given {
        Ok(_) => {
            let answered = answering.instrument(span.clone()).await.ok();
            let answered = answered
                .filter(|response| response.extensions().get() != Some(&Contention::NoConnection));
            answered.unwrap_or_else(|| app.overloaded().into_response())
        }
        Err(problem) => problem.into_response(),
    };
    response.headers_mut().extend(
        echo.ok()
            .map(|echo| (header::HeaderName::from_static(CORRELATION_ID), echo)),
    );
    response.headers_mut().insert(
        header::X_CONTENT_TYPE_OPTIONS,
        HeaderValue::from_static("nosniff"),
    );

    let status = response.status();
    let elapsed = started.elapsed();
    span.set_attribute("http.response.status_code", i64::from(status.as_u16()));
    if status.is_server_error() {
        span.set_attribute("error.type", status.as_str().to_owned());
        span.set_status(Status::error(""));
    }
    tracing::debug!(
        method,
        route,
        status = status.as_u16(),
        ?elapsed,
        "answered"
    );
    metrics::histogram!("http_request_duration_seconds", "method" => method, "route" => route.clone()).record(elapsed);
    metrics::counter!("http_requests_total", "method" => method, "route" => route, "status" => status.as_str().to_owned()).increment(1);
    response
}

/// Finds out who calls. Each route's extractor then asks for its role.
pub async fn authenticate(State(app): State<App>, mut request: Request, next: Next) -> Response {
    let path = request.uri().path();
    if path.starts_with("/health/") || path == "/metrics" {
        return next.run(request).await;
    }
    let has_token = request.headers().contains_key(header::AUTHORIZATION);
    let response = match app.0.authenticator.caller(request.headers()).await {
        Ok(caller) => {
            request.extensions_mut().insert(caller);
            next.run(request).await
        }
        Err(problem) => problem.into_response(),
    };
    if let Some(Denial(cause)) = response.extensions().get().filter(|_| has_token) {
        tracing::info!(
            status = response.status().as_u16(),
            "refused a token: {cause}"
        );
    }
    response
}
