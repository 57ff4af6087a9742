//! The consuming side.

use std::time::Duration;

use axum::Json;
use serde::Serialize;
use shared_kernel::{
    Status,
    postgres::{Action, Filter, InboxRow, InboxSummary, Repair, Target},
};
use tokio::time::{Instant, sleep};
use unit_of_work::{Error, values::Name};
use utoipa::ToSchema;
use utoipa_axum::routes;
use uuid::Uuid;
use web::{Id, Listing, Page, Problem};

use crate::{
    filters::{MessageFilter, RepairMany, RepairOne, one_event},
    operator::{Body, Matched, Operator, page},
    state::Routes,
};

/// How long the answer to a replay waits for its outcome.
const REPLAY_WAIT: Duration = Duration::from_secs(5);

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

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct InboxOverview {
    service: &'static str,
    #[serde(flatten)]
    summary: InboxSummary,
    /// The consumer in the replica that answers.
    consumer: Status,
    /// Messages that wait at the broker, or that any replica holds unfinished; null if the broker cannot say.
    queue_depth: Option<u64>,
}

/// Count the inbox, and say how the consumer is
#[utoipa::path(get, path = "/diagnostics/inbox", responses((status = 200, body = InboxOverview)))]
async fn summary(Operator { messaging, .. }: Operator) -> Result<Json<InboxOverview>, Problem> {
    let (summary, queue_depth) =
        tokio::join!(messaging.store.inbox_summary(), messaging.queue_depth());
    Ok(Json(InboxOverview {
        service: messaging.service,
        summary: summary?,
        consumer: messaging.consumer_status.get(),
        queue_depth,
    }))
}

/// List inbox rows, newest first
#[utoipa::path(get, path = "/diagnostics/inbox/messages", params(MessageFilter), responses((status = 200, body = Page<InboxRow>)))]
async fn list(
    Operator { messaging, .. }: Operator,
    listing: Listing<MessageFilter>,
) -> Result<Page<InboxRow>, Problem> {
    let store = &messaging.store;
    let filter = listing.filter.to_filter();
    let total = listing
        .total(store.count_inbox_messages(messaging.service, &filter))
        .await?;
    Ok(page(
        store
            .inbox_messages(messaging.service, &filter, listing.after()?, listing.limit)
            .await?,
        total,
    ))
}

/// Show an inbox row, with a dead letter's body
#[utoipa::path(get, path = "/diagnostics/inbox/messages/{eventId}", responses((status = 200, body = InboxRow)))]
async fn show(operator: Operator, Id(event_id): Id) -> Result<Json<InboxRow>, Problem> {
    Ok(Json(operator.inbox_row(event_id).await?))
}

/// Handle a dead letter again
///
/// The answer shows the outcome, or `replayDue` if no consumer has reached one within five seconds.
#[utoipa::path(post, path = "/diagnostics/inbox/messages/{eventId}/replay", request_body = RepairOne, responses((status = 200, body = InboxRow)))]
async fn replay_one(
    operator: Operator,
    Id(event_id): Id,
    Body(body): Body<RepairOne>,
) -> Result<Json<InboxRow>, Problem> {
    operator
        .repair_inbox_row(Action::Replay, event_id, body)
        .await
}

/// Give up a dead letter
#[utoipa::path(post, path = "/diagnostics/inbox/messages/{eventId}/discard", request_body = RepairOne, responses((status = 200, body = InboxRow)))]
async fn discard_one(
    operator: Operator,
    Id(event_id): Id,
    Body(body): Body<RepairOne>,
) -> Result<Json<InboxRow>, Problem> {
    operator
        .repair_inbox_row(Action::Discard, event_id, body)
        .await
}

/// Handle the dead letters that match again, in the background
#[utoipa::path(post, path = "/diagnostics/inbox/replay", request_body = RepairMany, responses((status = 200, body = Matched)))]
async fn replay_many(
    operator: Operator,
    Body(body): Body<RepairMany>,
) -> Result<Json<Matched>, Problem> {
    operator.repair_inbox_rows(Action::Replay, body).await
}

/// Give up the dead letters that match
#[utoipa::path(post, path = "/diagnostics/inbox/discard", request_body = RepairMany, responses((status = 200, body = Matched)))]
async fn discard_many(
    operator: Operator,
    Body(body): Body<RepairMany>,
) -> Result<Json<Matched>, Problem> {
    operator.repair_inbox_rows(Action::Discard, body).await
}

impl Operator {
    async fn inbox_row(&self, event_id: Uuid) -> Result<InboxRow, Error> {
        self.messaging
            .store
            .inbox_message(self.messaging.service, event_id)
            .await?
            .ok_or(Error::NotFound("message"))
    }

    async fn repair_inbox(
        &self,
        action: Action,
        filter: &Filter,
        repair: &Repair,
        queue: Option<Name>,
    ) -> Result<i64, Error> {
        if queue.is_some() {
            return Err(Error::invalid(
                "queue",
                "applies only to a replay of Processed outbox rows",
            ));
        }
        Ok(self
            .messaging
            .store
            .repair(
                action,
                &Target::Inbox {
                    consumer: self.messaging.service.to_owned(),
                },
                filter,
                repair,
            )
            .await?)
    }

    async fn repair_inbox_row(
        &self,
        action: Action,
        event_id: Uuid,
        body: RepairOne,
    ) -> Result<Json<InboxRow>, Problem> {
        let matched = self
            .repair_inbox(
                action,
                &one_event(event_id),
                &self.repair(&body.reason, false)?,
                body.queue,
            )
            .await?;
        let deadline = Instant::now() + REPLAY_WAIT;
        loop {
            let row = self.inbox_row(event_id).await?;
            if matched == 0 {
                let message = format!("the row is {:?}, and must be DeadLettered", row.status);
                return Err(Error::conflict("illegal_transition", message).into());
            }
            if !row.replay_due || Instant::now() >= deadline {
                return Ok(Json(row));
            }
            sleep(Duration::from_millis(50)).await;
        }
    }

    async fn repair_inbox_rows(
        &self,
        action: Action,
        body: RepairMany,
    ) -> Result<Json<Matched>, Problem> {
        let repair = self.repair(&body.reason, body.dry_run)?;
        let filter = body.to_filter()?;
        Ok(Json(Matched {
            matched: self
                .repair_inbox(action, &filter, &repair, body.queue)
                .await?,
        }))
    }
}
