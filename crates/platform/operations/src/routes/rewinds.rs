//! The times that this service's database went back, and announcing state again.

use api_types::diagnostics::{Acknowledgement, LostEvent, Matched, Republication, Rewind};
use axum::Json;
use shared_kernel::Republished;
use unit_of_work::Error;
use utoipa_axum::routes;
use uuid::Uuid;
use web::{Id, Listing, Page, Problem, WAIT_TIMEOUT, command::Empty};

use crate::{
    conversions,
    messaging::Messaging,
    operator::{Body, Operator},
    recovery::Recovery,
    republisher::{AggregateFilter, RepublishContext},
    state::Routes,
};

pub(crate) fn routes(recovery: &Recovery) -> Routes {
    let routes = Routes::new()
        .routes(routes!(list))
        .routes(routes!(show))
        .routes(routes!(lost_events))
        .routes(routes!(acknowledge));
    if recovery.offers_republish {
        routes.routes(routes!(republish))
    } else {
        routes
    }
}

async fn find_rewind(messaging: &Messaging, id: Uuid) -> Result<Rewind, Problem> {
    let rewinds = messaging.store.rewinds().await?;
    let rewind = rewinds
        .into_iter()
        .find(|rewind| rewind.id == id)
        .ok_or(Error::NotFound("rewind"))?;
    Ok(conversions::rewind(rewind))
}

/// List the times that this database was found to have gone back, newest first
#[utoipa::path(get, path = "/diagnostics/rewinds", responses((status = 200, body = Page<Rewind>)))]
async fn list(operator: Operator, listing: Listing<Empty>) -> Result<Page<Rewind>, Problem> {
    let rewinds = operator.messaging.store.rewinds().await?;
    let page = listing.page_of(rewinds, |rewind| rewind.id)?;
    Ok(page.map(conversions::rewind))
}

/// Show a rewind
#[utoipa::path(get, path = "/diagnostics/rewinds/{id}", responses((status = 200, body = Rewind)))]
async fn show(operator: Operator, Id(id): Id) -> Result<Json<Rewind>, Problem> {
    find_rewind(&operator.messaging, id).await.map(Json)
}

/// List what others heard and this database forgot, terminations first
///
/// Users must make these changes again. One that no service consumes cannot be listed.
#[utoipa::path(
    get,
    path = "/diagnostics/rewinds/{id}/lost-events",
    responses((status = 200, body = Page<LostEvent>))
)]
async fn lost_events(
    operator: Operator,
    Id(id): Id,
    listing: Listing<Empty>,
) -> Result<Page<LostEvent>, Problem> {
    let messaging = &operator.messaging;
    let rewind = find_rewind(messaging, id).await?;
    let count = rewind.lost_event_count.unsigned_abs();
    let total = listing.total(async { Ok::<_, Problem>(count) }).await?;

    let terminations = messaging.republisher.recovery.terminations;
    let events = messaging
        .store
        .lost_events(id, terminations, listing.after()?, listing.limit + 1)
        .await?;

    let mut page = listing.page(events, |event| event.event_id);
    page.total = total;
    Ok(page.map(conversions::lost_event))
}

/// Say that a rewind's losses are dealt with, or that a Foreign database is the right one
///
/// A Foreign database then takes the other's place: whoever the other services know and it lacks is voided.
/// A second acknowledgement changes nothing.
#[utoipa::path(
    post,
    path = "/diagnostics/rewinds/{id}/acknowledge",
    request_body = Acknowledgement,
    responses((status = 200, body = Rewind))
)]
async fn acknowledge(
    operator: Operator,
    Id(id): Id,
    Body(body): Body<Acknowledgement>,
) -> Result<Json<Rewind>, Problem> {
    let repair = operator.repair(&body.reason)?;
    operator.messaging.store.acknowledge(id, &repair).await?;
    find_rewind(&operator.messaging, id).await.map(Json)
}

/// Announce present state again, to every subscriber
#[utoipa::path(
    post,
    path = "/diagnostics/outbox/republish",
    request_body = Republication,
    responses((status = 200, body = Matched))
)]
async fn republish(
    operator: Operator,
    Body(body): Body<Republication>,
) -> Result<Json<Matched>, Problem> {
    let repair = operator.repair(&body.reason)?;
    let Messaging {
        store, republisher, ..
    } = &*operator.messaging;
    let filter = AggregateFilter {
        aggregate_id: body.aggregate_id,
        tenant_id: body.tenant_id,
    };
    if body.dry_run {
        let matched = republisher.count(filter).await?;
        return Ok(Json(Matched { matched }));
    }

    let context = RepublishContext {
        reason: Republished::Operator,
        user_id: repair.user_id.clone(),
        correlation_id: Uuid::now_v7(),
        lock_wait: WAIT_TIMEOUT,
    };
    let mut matched = 0;
    let mut after = Uuid::nil();
    loop {
        let ids = republisher.announce_page(filter, after, &context).await?;
        let Some(&last) = ids.last() else {
            return Ok(Json(Matched { matched }));
        };

        // The audit trail is written after each page, so it is right even if this request is cut
        // off.
        let audited_filter = serde_json::to_value(filter)?;
        store
            .note_republished(
                context.correlation_id,
                audited_filter,
                ids.len() as i32,
                &repair,
            )
            .await?;
        matched += ids.len() as i64;
        after = last;
    }
}
