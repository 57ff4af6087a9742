//! The list of the other services.

use api_types::diagnostics::Peers;
use axum::{Json, extract::State};

use crate::{operator::Operator, peers::label, state::Operations};

/// List the other services
///
/// Any diagnostics request with `X-Peer: <place in this list, from 0>` is passed on to that service, so a browser
/// needs to reach only one of them.
#[utoipa::path(get, path = "/diagnostics/peers", responses((status = 200, body = Peers)))]
pub(crate) async fn list(_: Operator, State(operations): State<Operations>) -> Json<Peers> {
    Json(Peers {
        service: operations.messaging.service.to_owned(),
        peers: operations.peers.iter().map(label).collect(),
    })
}
