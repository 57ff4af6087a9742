//! The producing side.

use axum::{Json, extract::State};
use garde::Validate;
use serde::{Deserialize, Serialize};
use shared_kernel::{
    Status,
    postgres::{Action, OutboxRow, OutboxSummary, Target},
};
use unit_of_work::{
    Error,
    values::{Name, Note},
};
use utoipa::ToSchema;
use utoipa_axum::routes;
use uuid::Uuid;
use web::{Id, Listing, Page, Problem};

use crate::{
    filters::{MessageFilter, MessageStatus, RepairMany, RepairOne, one_event},
    monitor::Sample,
    operator::{Body, Matched, Operator, page},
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

#[derive(Serialize, ToSchema)]
struct OutboxOverview {
    service: &'static str,
    #[serde(flatten)]
    summary: OutboxSummary,
    /// The relay in the replica that answers.
    relay: Status,
}

/// Count the outbox, and say how the relay is
#[utoipa::path(get, path = "/diagnostics/outbox", responses((status = 200, body = OutboxOverview)))]
async fn summary(Operator { messaging, .. }: Operator) -> Result<Json<OutboxOverview>, Problem> {
    let summary = messaging
        .store
        .outbox_summary(messaging.reconcile_after)
        .await?;
    Ok(Json(OutboxOverview {
        service: messaging.service,
        summary,
        relay: messaging.relay_status.get(),
    }))
}

#[derive(Serialize, ToSchema)]
struct Samples {
    /// Oldest first.
    items: Vec<Sample>,
}

/// Backlog, age and throughput over the last 15 minutes
#[utoipa::path(get, path = "/diagnostics/outbox/history", responses((status = 200, body = Samples)))]
async fn history(_: Operator, State(operations): State<Operations>) -> Json<Samples> {
    Json(Samples {
        items: operations.monitor.history(),
    })
}

/// List outbox rows, newest first
#[utoipa::path(get, path = "/diagnostics/outbox/messages", params(MessageFilter), responses((status = 200, body = Page<OutboxRow>)))]
async fn list(
    operator: Operator,
    listing: Listing<MessageFilter>,
) -> Result<Page<OutboxRow>, Problem> {
    let store = &operator.messaging.store;
    let filter = listing.filter.to_filter();
    let total = listing.total(store.count_outbox_messages(&filter)).await?;
    Ok(page(
        store
            .outbox_messages(&filter, listing.after()?, listing.limit)
            .await?,
        total,
    ))
}

/// Show an outbox row with its payload, what blocks it and who has handled it
#[utoipa::path(get, path = "/diagnostics/outbox/messages/{eventId}", responses((status = 200, body = OutboxRow)))]
async fn show(operator: Operator, Id(event_id): Id) -> Result<Json<OutboxRow>, Problem> {
    operator.outbox_row(event_id).await
}

/// Try a Failed or DeadLettered row again, or send a Processed one to one queue
#[utoipa::path(post, path = "/diagnostics/outbox/messages/{eventId}/replay", request_body = RepairOne, responses((status = 200, body = OutboxRow)))]
async fn replay_one(
    operator: Operator,
    Id(event_id): Id,
    Body(body): Body<RepairOne>,
) -> Result<Json<OutboxRow>, Problem> {
    operator
        .repair_outbox_row(Action::Replay, event_id, body)
        .await
}

/// Give up a Failed or DeadLettered row, which releases the rest of its aggregate
#[utoipa::path(post, path = "/diagnostics/outbox/messages/{eventId}/discard", request_body = RepairOne, responses((status = 200, body = OutboxRow)))]
async fn discard_one(
    operator: Operator,
    Id(event_id): Id,
    Body(body): Body<RepairOne>,
) -> Result<Json<OutboxRow>, Problem> {
    operator
        .repair_outbox_row(Action::Discard, event_id, body)
        .await
}

/// Replay the Failed and DeadLettered rows that match, or with `queue` the Processed ones
#[utoipa::path(post, path = "/diagnostics/outbox/replay", request_body = RepairMany, responses((status = 200, body = Matched)))]
async fn replay_many(
    operator: Operator,
    Body(body): Body<RepairMany>,
) -> Result<Json<Matched>, Problem> {
    operator.repair_outbox_rows(Action::Replay, body).await
}

/// Discard the Failed and DeadLettered rows that match
#[utoipa::path(post, path = "/diagnostics/outbox/discard", request_body = RepairMany, responses((status = 200, body = Matched)))]
async fn discard_many(
    operator: Operator,
    Body(body): Body<RepairMany>,
) -> Result<Json<Matched>, Problem> {
    operator.repair_outbox_rows(Action::Discard, body).await
}

#[derive(Deserialize, Validate, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schema(example = json!({"consumer": "payroll", "reason": "Payroll has moved to another system", "dryRun": true}))]
struct Waiver {
    #[garde(dive)]
    consumer: Name,
    #[garde(dive)]
    reason: Note,
    /// Only count.
    #[serde(default)]
    #[garde(skip)]
    dry_run: bool,
}

/// Stop waiting for a retired consumer's receipts
#[utoipa::path(post, path = "/diagnostics/outbox/waive", request_body = Waiver, responses((status = 200, body = Matched)))]
async fn waive(operator: Operator, Body(body): Body<Waiver>) -> Result<Json<Matched>, Problem> {
    let repair = operator.repair(&body.reason, body.dry_run)?;
    Ok(Json(Matched {
        matched: operator
            .messaging
            .store
            .waive(&body.consumer, &repair)
            .await?,
    }))
}

impl Operator {
    async fn outbox_row(&self, event_id: Uuid) -> Result<Json<OutboxRow>, Problem> {
        Ok(Json(
            self.messaging
                .store
                .outbox_message(event_id)
                .await?
                .ok_or(Error::NotFound("message"))?,
        ))
    }

    async fn repair_outbox_row(
        &self,
        action: Action,
        event_id: Uuid,
        body: RepairOne,
    ) -> Result<Json<OutboxRow>, Problem> {
        let repair = self.repair(&body.reason, false)?;
        let Json(row) = self.outbox_row(event_id).await?;
        let is_processed = row.status == shared_kernel::postgres::OutboxStatus::Processed;
        let target = self.target(action, Some(is_processed), body.queue).await?;
        if matches!(&target, Target::Processed { queue } if !self.messaging.takes(queue, &row.event_type))
        {
            return Err(Error::invalid(
                "queue",
                format!("its consumer does not take {}", row.event_type),
            )
            .into());
        }
        if self
            .messaging
            .store
            .repair(action, &target, &one_event(event_id), &repair)
            .await?
            == 0
        {
            let status = self.outbox_row(event_id).await?.status;
            let message = format!("the row is {status:?}, and must be Failed or DeadLettered");
            return Err(Error::conflict("illegal_transition", message).into());
        }
        let row = self.outbox_row(event_id).await;
        self.messaging.outbox.wake();
        row
    }

    async fn repair_outbox_rows(
        &self,
        action: Action,
        body: RepairMany,
    ) -> Result<Json<Matched>, Problem> {
        let repair = self.repair(&body.reason, body.dry_run)?;
        let mut filter = body.to_filter()?;
        let target = self
            .target(
                action,
                body.status.map(|status| status == MessageStatus::Processed),
                body.queue,
            )
            .await?;
        if let Target::Processed { queue } = &target {
            let mut event_types = self.messaging.store.event_types().await?;
            event_types.retain(|event_type| self.messaging.takes(queue, event_type));
            filter.event_types = Some(event_types);
        }
        let matched = self
            .messaging
            .store
            .repair(action, &target, &filter, &repair)
            .await?;
        self.messaging.outbox.wake();
        Ok(Json(Matched { matched }))
    }

    /// A Processed row has been everywhere once, so its replay must say where it goes.
    async fn target(
        &self,
        action: Action,
        is_processed: Option<bool>,
        queue: Option<Name>,
    ) -> Result<Target, Error> {
        let Some(queue) = queue.map(String::from) else {
            let needs_queue = action == Action::Replay && is_processed == Some(true);
            return if needs_queue {
                Err(Error::invalid(
                    "queue",
                    "is required to replay Processed rows",
                ))
            } else {
                Ok(Target::Outbox)
            };
        };
        if action != Action::Replay || is_processed == Some(false) {
            return Err(Error::invalid(
                "queue",
                "applies only to a replay of Processed rows",
            ));
        }
        match self.messaging.broker.depth(&queue).await {
            Ok(None) | Err(shared_kernel::Error::Invalid(_)) => Err(Error::Invalid {
                code: "unknown_queue",
                field: "queue",
                message: "the broker has no such queue".into(),
            }),
            // While the broker is away the request waits in the database, like any other message.
            _ => Ok(Target::Processed { queue }),
        }
    }
}
