//! Calls to the other services on an operator's behalf, with that operator's own token.

use std::time::Duration;

use axum::{
    body::Body,
    extract::{Request, State},
    http::{HeaderMap, HeaderName, HeaderValue, Method, StatusCode, header},
    middleware::Next,
    response::{IntoResponse, Response},
};
use url::Url;
use web::{Problem, idempotency, input};

use crate::{operator::operator_of, state::Operations};

/// Only reads have a time limit, since a repair may take minutes.
const READ_TIMEOUT: Duration = Duration::from_secs(3);

const FORWARDED_HEADERS: [HeaderName; 3] = [
    header::AUTHORIZATION,
    header::CONTENT_TYPE,
    idempotency::HEADER,
];

/// A request for the `target`, which is a path and a query. `headers` are the operator's.
pub(crate) fn request(
    client: &reqwest::Client,
    peer: &Url,
    method: Method,
    target: &str,
    headers: &HeaderMap,
) -> reqwest::RequestBuilder {
    let url = format!("{}{target}", peer.as_str().trim_end_matches('/'));
    let forwarded = headers
        .iter()
        .filter(|(name, _)| FORWARDED_HEADERS.contains(name))
        .map(|(name, value)| (name.clone(), value.clone()))
        .collect();

    let request = client.request(method.clone(), url).headers(forwarded);
    if method == Method::GET {
        request.timeout(READ_TIMEOUT)
    } else {
        request
    }
}

/// A peer's address, without any credentials in it.
pub(crate) fn label(peer: &Url) -> String {
    let origin = peer.origin().ascii_serialization();
    format!("{origin}{}", peer.path().trim_end_matches('/'))
}

/// Middleware that passes a diagnostics request with an `X-Peer` header on to that peer.
pub async fn forward_to_peer(
    State(operations): State<Operations>,
    incoming: Request,
    next: Next,
) -> Result<Response, Problem> {
    let is_diagnostics = incoming.uri().path().starts_with("/diagnostics/");
    let peer = match incoming.headers().get("x-peer") {
        Some(index) if is_diagnostics => peer_at(&operations.peers, index),
        _ => return Ok(next.run(incoming).await),
    };

    let (parts, body) = incoming.into_parts();
    operator_of(&parts)?;
    let peer = peer.ok_or_else(|| {
        Problem::malformed("X-Peer must be a place in the list at /diagnostics/peers")
    })?;

    let target = parts
        .uri
        .path_and_query()
        .map_or("", |target| target.as_str());
    let mut outgoing = request(
        &operations.client,
        peer,
        parts.method.clone(),
        target,
        &parts.headers,
    );
    if parts.method == Method::POST {
        let json = input::json(&parts.headers, body).await?;
        outgoing = outgoing.body(json.to_string());
    }

    forward(outgoing).await.map_err(|error| {
        let cause = anyhow::Error::from(error.without_url());
        let detail = format!("{} does not answer: {cause:#}", label(peer));
        Problem::new(StatusCode::BAD_GATEWAY, "peer_unreachable", detail)
    })
}

fn peer_at<'a>(peers: &'a [Url], index: &HeaderValue) -> Option<&'a Url> {
    let index: usize = index.to_str().ok()?.parse().ok()?;
    peers.get(index)
}

/// Sends the request, and gives the peer's status, content type and body.
async fn forward(request: reqwest::RequestBuilder) -> reqwest::Result<Response> {
    let answer = request.send().await?;
    let status = answer.status();
    let content_type = answer.headers().get(header::CONTENT_TYPE).cloned();
    let headers = content_type.map(|value| [(header::CONTENT_TYPE, value)]);
    let body = Body::from(answer.bytes().await?);
    Ok((status, headers, body).into_response())
}
