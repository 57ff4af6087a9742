//! Counts requests, and the time that they take.

use std::time::Instant;

use axum::{
    extract::{MatchedPath, Request},
    middleware::Next,
    response::Response,
};

pub async fn record(request: Request, next: Next) -> Response {
    // Labels name the route and never the URL, because a query may hold a person's name.
    let route = request
        .extensions()
        .get::<MatchedPath>()
        .map_or("unmatched", MatchedPath::as_str)
        .to_owned();

    let started = Instant::now();
    let response = next.run(request).await;

    let status = response.status().as_str().to_owned();
    metrics::counter!("desk_requests_total", "route" => route.clone(), "status" => status)
        .increment(1);
    metrics::counter!("desk_request_milliseconds_total", "route" => route)
        .increment(started.elapsed().as_millis() as u64);
    response
}
