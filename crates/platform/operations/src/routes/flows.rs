//! Everything that followed from one request, across the services.

use api_types::diagnostics::{Flow, FlowQuery};
use axum::{
    Json,
    extract::{Path, State, rejection::PathRejection},
    http::{HeaderMap, Method, Uri},
};
use futures_util::future::join_all;
use shared_kernel::postgres::Filter;
use web::{Problem, input};

use crate::{conversions, operator::Operator, peers, state::Operations};

/// A flow can be huge, because an import gives all its events one correlation id.
const MAX_EVENTS_PER_SERVICE: usize = 500;

/// Show the events that share a correlation id, here and at the peers
#[utoipa::path(
    get,
    path = "/diagnostics/flows/{correlationId}",
    params(FlowQuery),
    responses((status = 200, body = Flow))
)]
pub(crate) async fn flow(
    Operator { messaging, .. }: Operator,
    State(operations): State<Operations>,
    correlation_id: Result<Path<String>, PathRejection>,
    uri: Uri,
    headers: HeaderMap,
) -> Result<Json<Flow>, Problem> {
    let FlowQuery { local } = input::query(uri.query().unwrap_or_default())?;
    let mut filter = Filter::default();
    filter.correlation_id = match correlation_id {
        Ok(Path(id)) if !id.contains('\0') => Some(id),
        _ => return Err(Problem::malformed("the correlation id is not text")),
    };

    let target = format!("{}?local=true", uri.path());
    let asked = if local { &[] } else { &*operations.peers };
    let peer_flows = asked.iter().map(|peer| {
        let request = peers::request(&operations.client, peer, Method::GET, &target, &headers);
        fetch(request)
    });
    let own_rows = messaging
        .store
        .outbox_messages(&filter, None, MAX_EVENTS_PER_SERVICE);
    let (own, answers) = tokio::join!(own_rows, join_all(peer_flows));
    let own = own?;
    let mut flow = Flow {
        events: own.items.into_iter().map(conversions::outbox_row).collect(),
        unreachable: Vec::new(),
        truncated: own.next.is_some(),
    };
    for (peer, answer) in asked.iter().zip(answers) {
        match answer {
            Ok(answer) => {
                flow.events.extend(answer.events);
                flow.truncated |= answer.truncated;
            }
            Err(_) => flow.unreachable.push(peers::label(peer)),
        }
    }

    // Services may share one PEER_URLS that names them all, so a service can be its own peer.
    flow.events
        .sort_by_key(|event| (event.occurred_at_utc, event.event_id));
    flow.events.dedup_by_key(|event| event.event_id);
    Ok(Json(flow))
}

async fn fetch(request: reqwest::RequestBuilder) -> reqwest::Result<Flow> {
    request.send().await?.error_for_status()?.json().await
}
