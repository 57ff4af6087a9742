//! Gives every request a correlation id, a span and a timeout, and records its metrics.
//!
//! Logs and labels name the route, never the URL, since a query may hold a person's name.

use std::time::{Duration, Instant};

use axum::{
    extract::{MatchedPath, Request, State},
    http::{HeaderValue, StatusCode, header},
    middleware::Next,
    response::{IntoResponse, Response},
};
use opentelemetry::trace::Status;
use tokio::time::timeout;
use tracing::{Instrument, Span};
use tracing_opentelemetry::OpenTelemetrySpanExt;
use uuid::Uuid;

use crate::{app::App, context::RequestContext, input::token_header, problem::Contention, trace};

const CORRELATION_ID: &str = "x-correlation-id";
const MAX_CORRELATION_ID_LENGTH: usize = 120;

const REQUEST_TIMEOUT: Duration = Duration::from_secs(30);

/// For imports, exports and an operator's repairs.
const BULK_REQUEST_TIMEOUT: Duration = Duration::from_secs(15 * 60);

/// Any other method is labelled [`OTHER_METHOD`], so that a client cannot make up label values.
const KNOWN_METHODS: [&str; 5] = ["GET", "POST", "PATCH", "PUT", "DELETE"];
const OTHER_METHOD: &str = "other";

pub async fn observe(State(app): State<App>, mut request: Request, next: Next) -> Response {
    let started = Instant::now();
    let endpoint = Endpoint::of(&request);

    let given_id = token_header(request.headers(), CORRELATION_ID, MAX_CORRELATION_ID_LENGTH);
    let context = RequestContext {
        correlation_id: match &given_id {
            Ok(Some(id)) => id.clone(),
            _ => Uuid::now_v7().to_string(),
        },
        trace: trace::from_headers(request.headers()),
    };
    let span = endpoint.span(&context, request.uri().path());
    let echoed_id = HeaderValue::from_str(&context.correlation_id);
    request.extensions_mut().insert(context);

    let mut response = match given_id {
        Ok(_) => {
            let responding = timeout(endpoint.timeout(), next.run(request));
            match responding.instrument(span.clone()).await {
                Ok(response) if !got_no_connection(&response) => response,
                _ => app.overloaded().into_response(),
            }
        }
        Err(problem) => problem.into_response(),
    };

    let headers = response.headers_mut();
    if let Ok(id) = echoed_id {
        headers.append(CORRELATION_ID, id);
    }
    headers.insert(
        header::X_CONTENT_TYPE_OPTIONS,
        HeaderValue::from_static("nosniff"),
    );

    endpoint.record(&span, response.status(), started.elapsed());
    response
}

fn got_no_connection(response: &Response) -> bool {
    response.extensions().get() == Some(&Contention::NoConnection)
}

/// A method and a route, such as `GET /api/employees/{id}`.
struct Endpoint {
    method: &'static str,
    route: String,
}

impl Endpoint {
    fn of(request: &Request) -> Self {
        let method = KNOWN_METHODS
            .into_iter()
            .find(|known| request.method() == *known);
        let route = request.extensions().get().map(MatchedPath::as_str);
        Self {
            method: method.unwrap_or(OTHER_METHOD),
            route: route.unwrap_or("unmatched").to_owned(),
        }
    }

    fn timeout(&self) -> Duration {
        let is_file = self.route.ends_with("/import") || self.route.ends_with("/export");
        let is_repair = self.method == "POST" && self.route.starts_with("/diagnostics/");
        if is_file || is_repair {
            BULK_REQUEST_TIMEOUT
        } else {
            REQUEST_TIMEOUT
        }
    }

    fn span(&self, context: &RequestContext, path: &str) -> Span {
        let Self { method, route } = self;
        let correlation_id = &context.correlation_id;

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
        trace::continue_trace(&span, &context.trace);

        let standard_method = if *method == OTHER_METHOD {
            "_OTHER"
        } else {
            method
        };
        span.set_attribute("http.request.method", standard_method);
        span.set_attribute("http.route", route.clone());
        span.set_attribute("url.scheme", "http");
        span.set_attribute("url.path", path.to_owned());
        span
    }

    fn record(self, span: &Span, status: StatusCode, elapsed: Duration) {
        let Self { method, route } = self;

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

        metrics::histogram!(
            "http_request_duration_seconds",
            "method" => method,
            "route" => route.clone()
        )
        .record(elapsed);
        metrics::counter!(
            "http_requests_total",
            "method" => method,
            "route" => route,
            "status" => status.as_str().to_owned()
        )
        .increment(1);
    }
}
