//! The times that this service's database went back, and announcing state again.

use axum::Json;
use garde::Validate;
use serde::{Deserialize, Serialize};
use shared_kernel::{
    Republished,
    postgres::{LostEvent, Rewind},
};
use unit_of_work::{Error, values::Note};
use utoipa::ToSchema;
use utoipa_axum::routes;
use uuid::Uuid;
use web::{Id, Listing, PATIENCE, Page, Problem, command::Empty};

use crate::{
    operator::{Body, Matched, Operator},
    recovery::{Choice, Occasion, Recovery},
    state::Routes,
};

pub(crate) fn routes(recovery: &Recovery) -> Routes {
    let routes = Routes::new().routes(routes!(list)).routes(routes!(show));
    let routes = routes
        .routes(routes!(lost_events))
        .routes(routes!(acknowledge));
    if recovery.offers_republish {
        routes.routes(routes!(republish))
    } else {
        routes
    }
}

impl Operator {
    async fn rewind(&self, id: Uuid) -> Result<Rewind, Problem> {
        let rewinds = self.messaging.store.rewinds().await?;
        Ok(rewinds
            .into_iter()
            .find(|rewind| rewind.id == id)
            .ok_or(Error::NotFound("rewind"))?)
    }
}

/// List the times that this database was found to have gone back, newest first
#[utoipa::path(get, path = "/diagnostics/rewinds", responses((status = 200, body = Page<Rewind>)))]
async fn list(operator: Operator, listing: Listing<Empty>) -> Result<Page<Rewind>, Problem> {
    listing.page_of(operator.messaging.store.rewinds().await?, |rewind| {
        rewind.id
    })
}

/// Show a rewind
#[utoipa::path(get, path = "/diagnostics/rewinds/{id}", responses((status = 200, body = Rewind)))]
async fn show(operator: Operator, Id(id): Id) -> Result<Json<Rewind>, Problem> {
    operator.rewind(id).await.map(Json)
}

/// List what others heard and this database forgot, terminations first
///
/// Users must make these changes again. One that no service consumes cannot be listed.
#[utoipa::path(get, path = "/diagnostics/rewinds/{id}/lost-events", responses((status = 200, body = Page<LostEvent>)))]
async fn lost_events(
    operator: Operator,
    Id(id): Id,
    listing: Listing<Empty>,
) -> Result<Page<LostEvent>, Problem> {
    let count = operator.rewind(id).await?.lost_event_count.unsigned_abs();
    let total = listing.total(async { Ok::<_, Problem>(count) }).await?;
    let store = &operator.messaging.store;
    let leading = operator.messaging.republisher.recovery.terminations;
    let events = store
        .lost_events(id, leading, listing.after()?, listing.limit + 1)
        .await?;
    Ok(Page {
        total,
        ..listing.page(events, |event| event.event_id)
    })
}

#[derive(Deserialize, Validate, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(example = json!({"reason": "Restored from last night's backup; HR has redone the lost changes"}))]
struct Acknowledgement {
    /// For the audit trail.
    #[garde(dive)]
    reason: Note,
}

/// Say that a rewind's losses are dealt with, or that a Foreign database is the right one
///
/// A Foreign database then takes the other's place: whoever the other services know and it lacks is voided.
/// A second acknowledgement changes nothing.
#[utoipa::path(post, path = "/diagnostics/rewinds/{id}/acknowledge", request_body = Acknowledgement, responses((status = 200, body = Rewind)))]
async fn acknowledge(
    operator: Operator,
    Id(id): Id,
    Body(body): Body<Acknowledgement>,
) -> Result<Json<Rewind>, Problem> {
    operator
        .messaging
        .store
        .acknowledge(id, &operator.repair(&body.reason, false)?)
        .await?;
    operator.rewind(id).await.map(Json)
}

/// With neither `aggregateId` nor `tenantId`, every tenant's records are announced.
#[derive(Deserialize, Serialize, Validate, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[garde(allow_unvalidated)]
#[schema(example = json!({"tenantId": 1, "reason": "Payroll has just subscribed", "dryRun": true}))]
struct Republication {
    #[serde(skip_serializing_if = "Option::is_none")]
    aggregate_id: Option<Uuid>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tenant_id: Option<i64>,
    /// For the audit trail.
    #[garde(dive)]
    #[serde(skip_serializing)]
    reason: Note,
    /// Only count.
    #[serde(default, skip_serializing)]
    dry_run: bool,
}

/// Announce present state again, to every subscriber
#[utoipa::path(post, path = "/diagnostics/outbox/republish", request_body = Republication, responses((status = 200, body = Matched)))]
async fn republish(
    operator: Operator,
    Body(body): Body<Republication>,
) -> Result<Json<Matched>, Problem> {
    let repair = operator.repair(&body.reason, body.dry_run)?;
    let messaging = &operator.messaging;
    let choice = Choice {
        aggregate_id: body.aggregate_id,
        tenant_id: body.tenant_id,
    };
    if body.dry_run {
        return Ok(Json(Matched {
            matched: messaging.republisher.count(choice).await?,
        }));
    }
    let user_id = repair.user_id.clone();
    let correlation_id = Uuid::now_v7();
    let occasion = Occasion {
        reason: Republished::Operator,
        user_id,
        correlation_id,
        lock_wait: PATIENCE,
    };
    let mut matched = 0;
    let mut after = Uuid::nil();
    loop {
        let page = messaging
            .republisher
            .announce_page(choice, after, &occasion)
            .await?;
        let Some(&last) = page.last() else {
            return Ok(Json(Matched { matched }));
        };
        messaging
            .store
            .note_republished(
                correlation_id,
                serde_json::to_value(&body)?,
                page.len() as i32,
                &repair,
            )
            .await?;
        (matched, after) = (matched + page.len() as i64, last);
    }
}
