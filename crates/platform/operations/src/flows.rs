//! Everything that followed from one request, across the services.

use axum::{
    Json,
    extract::{Path, State, rejection::PathRejection},
    http::{HeaderMap, Method, Uri},
};
use futures_util::future::join_all;
use serde::{Deserialize, Serialize};
use shared_kernel::postgres::{Filter, OutboxRow};
use utoipa::{IntoParams, ToSchema};
use web::{Problem, input};

use crate::{operator::Operator, peers, state::Operations};

/// An import gives all its events one correlation id.
const MOST_EVENTS_PER_SERVICE: usize = 500;

#[derive(Serialize, Deserialize, ToSchema)]
pub(crate) struct Flow {
    /// Oldest first. `causationId` links each event to the one that caused it.
    events: Vec<OutboxRow>,
    /// Peers that did not answer, whose events are missing.
    #[schema(example = json!([]))]
    unreachable: Vec<String>,
    /// Whether a service has more than 500 events in this flow, and gave only its newest.
    truncated: bool,
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct FlowQuery {
    /// Leave the peers out.
    #[serde(default)]
    local: bool,
}

/// Show the events that share a correlation id, here and at the peers
#[utoipa::path(get, path = "/diagnostics/flows/{correlationId}", params(FlowQuery), responses((status = 200, body = Flow)))]
pub(crate) async fn flow(
    Operator { messaging, .. }: Operator,
    State(operations): State<Operations>,
    correlation_id: Result<Path<String>, PathRejection>,
    uri: Uri,
    headers: HeaderMap,
) -> Result<Json<Flow>, Problem> {
    let FlowQuery { local } = input::query(uri.query().unwrap_or_default())?;
    let correlation_id = correlation_id
        .ok()
        .map(|Path(id)| id)
        .filter(|id| !id.contains('\0'));
    let mut filter = Filter::default();
    filter.correlation_id =
        Some(correlation_id.ok_or_else(|| Problem::malformed("the correlation id is not text"))?);

    let target = format!("{}?local=true", uri.path());
    let asked = if local { &[] } else { &*operations.peers };
    let answers = join_all(asked.iter().map(|peer| {
        let request = peers::request(&operations.client, peer, Method::GET, &target, &headers);
        async move {
            request
                .send()
                .await?
                .error_for_status()?
                .json::<Flow>()
                .await
        }
    }));
    let (own, answers) = tokio::join!(
        messaging
            .store
            .outbox_messages(&filter, None, MOST_EVENTS_PER_SERVICE),
        answers
    );
    let own = own?;
    let mut flow = Flow {
        events: own.items,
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
    // Services may share one PEER_URLS that names them all.
    flow.events
        .sort_by_key(|event| (event.occurred_at_utc, event.event_id));
    flow.events.dedup_by_key(|event| event.event_id);
    Ok(Json(flow))
}
