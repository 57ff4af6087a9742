//! The consuming side: the inbox's rows, and the repair of its dead letters.

use std::time::Duration;

use api_types::{
    diagnostics::{InboxOverview, InboxRow, Matched, MessageFilter, RepairMany, RepairOne},
    values::Name,
};
use axum::Json;
use shared_kernel::postgres::{Action, Target};
use tokio::time::{Instant, sleep};
use unit_of_work::Error;
use utoipa_axum::routes;
use uuid::Uuid;
use web::{Id, Listing, Page, Problem};

use super::filters;
use crate::{
    conversions,
    messaging::Messaging,
    operator::{Body, Operator},
    state::Routes,
};

/// How long the answer to a replay waits for its outcome.
const REPLAY_TIMEOUT: Duration = Duration::from_secs(5);
const REPLAY_POLL_INTERVAL: Duration = Duration::from_millis(50);

pub(crate) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(summary))
        .routes(routes!(list))
        .routes(routes!(show))
        .routes(routes!(replay_one))
        .routes(routes!(discard_one))
        .routes(routes!(replay_many))
        .routes(routes!(discard_many))
}

/// Count the inbox, and say how the consumer is
#[utoipa::path(get, path = "/diagnostics/inbox", responses((status = 200, body = InboxOverview)))]
async fn summary(Operator { messaging, .. }: Operator) -> Result<Json<InboxOverview>, Problem> {
    let (summary, queue_depth) =
        tokio::join!(messaging.store.inbox_summary(), messaging.queue_depth());
    Ok(Json(InboxOverview {
        service: messaging.service.to_owned(),
        summary: conversions::inbox_summary(summary?),
        consumer: conversions::link_status(messaging.consumer_status.get()),
        queue_depth,
    }))
}

/// List inbox rows, newest first
#[utoipa::path(
    get,
    path = "/diagnostics/inbox/messages",
    params(MessageFilter),
    responses((status = 200, body = Page<InboxRow>))
)]
async fn list(
    Operator { messaging, .. }: Operator,
    listing: Listing<MessageFilter>,
) -> Result<Page<InboxRow>, Problem> {
    let store = &messaging.store;
    let filter = filters::for_list(&listing.filter);
    let total = listing
        .total(store.count_inbox_messages(messaging.service, &filter))
        .await?;
    let rows = store
        .inbox_messages(messaging.service, &filter, listing.after()?, listing.limit)
        .await?;
    Ok(conversions::page(rows, total, conversions::inbox_row))
}

/// Show an inbox row, with a dead letter's body
#[utoipa::path(
    get,
    path = "/diagnostics/inbox/messages/{eventId}",
    responses((status = 200, body = InboxRow))
)]
async fn show(operator: Operator, Id(event_id): Id) -> Result<Json<InboxRow>, Problem> {
    Ok(Json(find_row(&operator.messaging, event_id).await?))
}

/// Handle a dead letter again
///
/// The answer shows the outcome, or `replayDue` if no consumer has reached one within five seconds.
#[utoipa::path(
    post,
    path = "/diagnostics/inbox/messages/{eventId}/replay",
    request_body = RepairOne,
    responses((status = 200, body = InboxRow))
)]
async fn replay_one(
    operator: Operator,
    Id(event_id): Id,
    Body(body): Body<RepairOne>,
) -> Result<Json<InboxRow>, Problem> {
    repair_one(&operator, Action::Replay, event_id, body).await
}

/// Give up a dead letter
#[utoipa::path(
    post,
    path = "/diagnostics/inbox/messages/{eventId}/discard",
    request_body = RepairOne,
    responses((status = 200, body = InboxRow))
)]
async fn discard_one(
    operator: Operator,
    Id(event_id): Id,
    Body(body): Body<RepairOne>,
) -> Result<Json<InboxRow>, Problem> {
    repair_one(&operator, Action::Discard, event_id, body).await
}

/// Handle the dead letters that match again, in the background
#[utoipa::path(
    post,
    path = "/diagnostics/inbox/replay",
    request_body = RepairMany,
    responses((status = 200, body = Matched))
)]
async fn replay_many(
    operator: Operator,
    Body(body): Body<RepairMany>,
) -> Result<Json<Matched>, Problem> {
    repair_many(&operator, Action::Replay, body).await
}

/// Give up the dead letters that match
#[utoipa::path(
    post,
    path = "/diagnostics/inbox/discard",
    request_body = RepairMany,
    responses((status = 200, body = Matched))
)]
async fn discard_many(
    operator: Operator,
    Body(body): Body<RepairMany>,
) -> Result<Json<Matched>, Problem> {
    repair_many(&operator, Action::Discard, body).await
}

async fn find_row(messaging: &Messaging, event_id: Uuid) -> Result<InboxRow, Error> {
    let row = messaging
        .store
        .inbox_message(messaging.service, event_id)
        .await?;
    row.map(conversions::inbox_row)
        .ok_or(Error::NotFound("message"))
}

async fn repair_one(
    operator: &Operator,
    action: Action,
    event_id: Uuid,
    body: RepairOne,
) -> Result<Json<InboxRow>, Problem> {
    let messaging = &operator.messaging;
    let repair = operator.repair(&body.reason)?;
    let filter = filters::for_event(event_id);
    let target = target(messaging, body.queue)?;
    let matched = messaging
        .store
        .repair(action, &target, &filter, &repair)
        .await?;

    // A consumer in any replica carries a replay out, so its outcome is read from the row.
    let deadline = Instant::now() + REPLAY_TIMEOUT;
    let mut row = find_row(messaging, event_id).await?;
    if matched == 0 {
        let message = format!("the row is {}, and must be DeadLettered", row.status);
        return Err(Error::conflict("illegal_transition", message).into());
    }
    while row.replay_due && Instant::now() < deadline {
        sleep(REPLAY_POLL_INTERVAL).await;
        row = find_row(messaging, event_id).await?;
    }
    Ok(Json(row))
}

async fn repair_many(
    operator: &Operator,
    action: Action,
    body: RepairMany,
) -> Result<Json<Matched>, Problem> {
    let messaging = &operator.messaging;
    let mut repair = operator.repair(&body.reason)?;
    repair.dry_run = body.dry_run;
    let filter = filters::for_repair(&body)?;
    let target = target(messaging, body.queue)?;

    let matched = messaging
        .store
        .repair(action, &target, &filter, &repair)
        .await?;
    Ok(Json(Matched { matched }))
}

fn target(messaging: &Messaging, queue: Option<Name>) -> Result<Target, Error> {
    if queue.is_some() {
        let message = "applies only to a replay of Processed outbox rows";
        return Err(Error::invalid("queue", message));
    }
    Ok(Target::Inbox {
        consumer: messaging.service.to_owned(),
    })
}
