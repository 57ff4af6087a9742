//! Asking the other services on an operator's behalf, with that operator's own token.

use std::time::Duration;

use axum::{
    Json,
    body::Body,
    extract::{Request, State},
    http::{HeaderMap, Method, StatusCode, header},
    middleware::Next,
    response::{IntoResponse, Response},
};
use serde::Serialize;
use url::Url;
use utoipa::ToSchema;
use web::{Problem, idempotency, input};

use crate::{
    operator::{Operator, operator_of},
    state::Operations,
};

const READ_TIMEOUT: Duration = Duration::from_secs(3);

pub(crate) fn request(
    client: &reqwest::Client,
    peer: &Url,
    method: Method,
    target: &str,
    headers: &HeaderMap,
) -> reqwest::RequestBuilder {
    let passed = headers.iter().filter(|(name, _)| {
        [
            header::AUTHORIZATION,
            header::CONTENT_TYPE,
            idempotency::HEADER,
        ]
        .contains(name)
    });
    let request = client.request(
        method.clone(),
        format!("{}{target}", peer.as_str().trim_end_matches('/')),
    );
    let request = request.headers(
        passed
            .map(|(name, value)| (name.clone(), value.clone()))
            .collect(),
    );
    if method == Method::GET {
        request.timeout(READ_TIMEOUT)
    } else {
        request
    }
}

/// A peer's address, without any credentials in it.
pub(crate) fn label(peer: &Url) -> String {
    format!(
        "{}{}",
        peer.origin().ascii_serialization(),
        peer.path().trim_end_matches('/')
    )
}

#[derive(Serialize, ToSchema)]
pub(crate) struct Peers {
    /// The service that answers.
    service: &'static str,
    /// `PEER_URLS`, in order.
    #[schema(example = json!(["http://asset-service:8083"]))]
    peers: Vec<String>,
}

/// List the other services
///
/// Any diagnostics request with `X-Peer: <place in this list, from 0>` is passed on to that service, so a browser
/// needs to reach only one of them.
#[utoipa::path(get, path = "/diagnostics/peers", responses((status = 200, body = Peers)))]
pub(crate) async fn list(_: Operator, State(operations): State<Operations>) -> Json<Peers> {
    Json(Peers {
        service: operations.messaging.service,
        peers: operations.peers.iter().map(label).collect(),
    })
}

pub async fn forward_to_peer(
    State(operations): State<Operations>,
    incoming: Request,
    next: Next,
) -> Result<Response, Problem> {
    let Some(place) = incoming
        .headers()
        .get("x-peer")
        .filter(|_| incoming.uri().path().starts_with("/diagnostics/"))
    else {
        return Ok(next.run(incoming).await);
    };
    let peer = place
        .to_str()
        .ok()
        .and_then(|place| operations.peers.get(place.parse::<usize>().ok()?));
    let (parts, body) = incoming.into_parts();
    operator_of(&parts)?;
    let peer = peer.ok_or_else(|| {
        Problem::malformed("X-Peer must be a place in the list at /diagnostics/peers")
    })?;
    let mut outgoing = request(
        &operations.client,
        peer,
        parts.method.clone(),
        parts
            .uri
            .path_and_query()
            .map_or("", |target| target.as_str()),
        &parts.headers,
    );
    if parts.method == Method::POST {
        outgoing = outgoing.body(input::json(&parts.headers, body).await?.to_string());
    }
    let unreachable = |error: reqwest::Error| {
        let detail = format!(
            "{} does not answer: {:#}",
            label(peer),
            anyhow::Error::from(error.without_url())
        );
        Problem::new(StatusCode::BAD_GATEWAY, "peer_unreachable", detail)
    };
    let answer = outgoing.send().await.map_err(unreachable)?;
    let status = answer.status();
    let kind = answer.headers().get(header::CONTENT_TYPE).cloned();
    let body = Body::from(answer.bytes().await.map_err(unreachable)?);
    Ok((
        status,
        kind.map(|kind| [(header::CONTENT_TYPE, kind)]),
        body,
    )
        .into_response())
}
