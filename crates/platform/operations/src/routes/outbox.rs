//! The producing side: the outbox's rows, and their repair.

use api_types::{
    diagnostics::{
        Matched, MessageFilter, MessageStatus, OutboxOverview, OutboxRow, OutboxStatus, RepairMany,
        RepairOne, Samples, Waiver,
    },
    values::Name,
};
use axum::{Json, extract::State};
use shared_kernel::postgres::{Action, Target};
use unit_of_work::Error;
use utoipa_axum::routes;
use uuid::Uuid;
use web::{Id, Listing, Page, Problem};

use super::filters;
use crate::{
    conversions,
    messaging::Messaging,
    operator::{Body, Operator},
    state::{Operations, Routes},
};

pub(crate) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(summary))
        .routes(routes!(history))
        .routes(routes!(list))
        .routes(routes!(show))
        .routes(routes!(replay_one))
        .routes(routes!(discard_one))
        .routes(routes!(replay_many))
        .routes(routes!(discard_many))
        .routes(routes!(waive))
}

/// Count the outbox, and say how the relay is
#[utoipa::path(get, path = "/diagnostics/outbox", responses((status = 200, body = OutboxOverview)))]
async fn summary(Operator { messaging, .. }: Operator) -> Result<Json<OutboxOverview>, Problem> {
    let summary = messaging
        .store
        .outbox_summary(messaging.reconcile_after)
        .await?;
    Ok(Json(OutboxOverview {
        service: messaging.service.to_owned(),
        summary: conversions::outbox_summary(summary),
        relay: conversions::link_status(messaging.relay_status.get()),
    }))
}

/// Backlog, age and throughput over the last 15 minutes
#[utoipa::path(
    get,
    path = "/diagnostics/outbox/history",
    responses((status = 200, body = Samples))
)]
async fn history(_: Operator, State(operations): State<Operations>) -> Json<Samples> {
    Json(Samples {
        items: operations.monitor.history(),
    })
}

/// List outbox rows, newest first
#[utoipa::path(
    get,
    path = "/diagnostics/outbox/messages",
    params(MessageFilter),
    responses((status = 200, body = Page<OutboxRow>))
)]
async fn list(
    operator: Operator,
    listing: Listing<MessageFilter>,
) -> Result<Page<OutboxRow>, Problem> {
    let store = &operator.messaging.store;
    let filter = filters::for_list(&listing.filter);
    let total = listing.total(store.count_outbox_messages(&filter)).await?;
    let rows = store
        .outbox_messages(&filter, listing.after()?, listing.limit)
        .await?;
    Ok(conversions::page(rows, total, conversions::outbox_row))
}

/// Show an outbox row with its payload, what blocks it and who has handled it
#[utoipa::path(
    get,
    path = "/diagnostics/outbox/messages/{eventId}",
    responses((status = 200, body = OutboxRow))
)]
async fn show(operator: Operator, Id(event_id): Id) -> Result<Json<OutboxRow>, Problem> {
    find_row(&operator.messaging, event_id).await.map(Json)
}

/// Try a Failed or DeadLettered row again, or send a Processed one to one queue
#[utoipa::path(
    post,
    path = "/diagnostics/outbox/messages/{eventId}/replay",
    request_body = RepairOne,
    responses((status = 200, body = OutboxRow))
)]
async fn replay_one(
    operator: Operator,
    Id(event_id): Id,
    Body(body): Body<RepairOne>,
) -> Result<Json<OutboxRow>, Problem> {
    repair_one(&operator, Action::Replay, event_id, body).await
}

/// Give up a Failed or DeadLettered row, which releases the rest of its aggregate
#[utoipa::path(
    post,
    path = "/diagnostics/outbox/messages/{eventId}/discard",
    request_body = RepairOne,
    responses((status = 200, body = OutboxRow))
)]
async fn discard_one(
    operator: Operator,
    Id(event_id): Id,
    Body(body): Body<RepairOne>,
) -> Result<Json<OutboxRow>, Problem> {
    repair_one(&operator, Action::Discard, event_id, body).await
}

/// Replay the Failed and DeadLettered rows that match, or with `queue` the Processed ones
#[utoipa::path(
    post,
    path = "/diagnostics/outbox/replay",
    request_body = RepairMany,
    responses((status = 200, body = Matched))
)]
async fn replay_many(
    operator: Operator,
    Body(body): Body<RepairMany>,
) -> Result<Json<Matched>, Problem> {
    repair_many(&operator, Action::Replay, body).await
}

/// Discard the Failed and DeadLettered rows that match
#[utoipa::path(
    post,
    path = "/diagnostics/outbox/discard",
    request_body = RepairMany,
    responses((status = 200, body = Matched))
)]
async fn discard_many(
    operator: Operator,
    Body(body): Body<RepairMany>,
) -> Result<Json<Matched>, Problem> {
    repair_many(&operator, Action::Discard, body).await
}

/// Stop waiting for a retired consumer's receipts
#[utoipa::path(
    post,
    path = "/diagnostics/outbox/waive",
    request_body = Waiver,
    responses((status = 200, body = Matched))
)]
async fn waive(operator: Operator, Body(body): Body<Waiver>) -> Result<Json<Matched>, Problem> {
    let mut repair = operator.repair(&body.reason)?;
    repair.dry_run = body.dry_run;

    let store = &operator.messaging.store;
    let matched = store.waive(&body.consumer, &repair).await?;
    Ok(Json(Matched { matched }))
}

async fn find_row(messaging: &Messaging, event_id: Uuid) -> Result<OutboxRow, Problem> {
    let row = messaging.store.outbox_message(event_id).await?;
    let row = row.ok_or(Error::NotFound("message"))?;
    Ok(conversions::outbox_row(row))
}

/// What is known about the status of the rows that a repair is for.
#[derive(Clone, Copy, PartialEq)]
enum RowStatus {
    Processed,
    NotProcessed,
    Any,
}

async fn repair_one(
    operator: &Operator,
    action: Action,
    event_id: Uuid,
    body: RepairOne,
) -> Result<Json<OutboxRow>, Problem> {
    let messaging = &operator.messaging;
    let repair = operator.repair(&body.reason)?;

    let row = find_row(messaging, event_id).await?;
    let status = match row.status {
        OutboxStatus::Processed => RowStatus::Processed,
        _ => RowStatus::NotProcessed,
    };
    let target = target(messaging, action, status, body.queue).await?;
    if let Target::Processed { queue } = &target
        && !messaging.queue_accepts(queue, &row.event_type)
    {
        let message = format!("its consumer does not take {}", row.event_type);
        return Err(Error::invalid("queue", message).into());
    }

    let filter = filters::for_event(event_id);
    let matched = messaging
        .store
        .repair(action, &target, &filter, &repair)
        .await?;
    if matched == 0 {
        let status = find_row(messaging, event_id).await?.status;
        let message = format!("the row is {status}, and must be Failed or DeadLettered");
        return Err(Error::conflict("illegal_transition", message).into());
    }

    // The row is read first, so that the answer shows it as the repair left it.
    let repaired = find_row(messaging, event_id).await;
    messaging.outbox.wake();
    repaired.map(Json)
}

async fn repair_many(
    operator: &Operator,
    action: Action,
    body: RepairMany,
) -> Result<Json<Matched>, Problem> {
    let messaging = &operator.messaging;
    let mut repair = operator.repair(&body.reason)?;
    repair.dry_run = body.dry_run;
    let mut filter = filters::for_repair(&body)?;

    let status = match body.status {
        Some(MessageStatus::Processed) => RowStatus::Processed,
        Some(_) => RowStatus::NotProcessed,
        None => RowStatus::Any,
    };
    let target = target(messaging, action, status, body.queue).await?;
    if let Target::Processed { queue } = &target {
        let mut event_types = messaging.store.event_types().await?;
        event_types.retain(|event_type| messaging.queue_accepts(queue, event_type));
        filter.event_types = Some(event_types);
    }

    let matched = messaging
        .store
        .repair(action, &target, &filter, &repair)
        .await?;
    messaging.outbox.wake();
    Ok(Json(Matched { matched }))
}

/// A Processed row has reached every subscriber once, so its replay must name one queue. No other
/// repair may name one.
async fn target(
    messaging: &Messaging,
    action: Action,
    status: RowStatus,
    queue: Option<Name>,
) -> Result<Target, Error> {
    let Some(queue) = queue.map(String::from) else {
        if action == Action::Replay && status == RowStatus::Processed {
            let message = "is required to replay Processed rows";
            return Err(Error::invalid("queue", message));
        }
        return Ok(Target::Outbox);
    };
    if action != Action::Replay || status == RowStatus::NotProcessed {
        let message = "applies only to a replay of Processed rows";
        return Err(Error::invalid("queue", message));
    }

    match messaging.broker.depth(&queue).await {
        Ok(None) | Err(shared_kernel::Error::Invalid(_)) => Err(Error::Invalid {
            code: "unknown_queue",
            field: "queue",
            message: "the broker has no such queue".into(),
        }),
        // While the broker is away the request waits in the database, like any other message.
        _ => Ok(Target::Processed { queue }),
    }
}
