//! Discarded events that a consumer still lacks.

use api_types::diagnostics::{Disagreement, DisagreementAcknowledgement, Matched};
use axum::Json;
use unit_of_work::Error;
use utoipa_axum::routes;
use web::{Listing, Page, Problem, command::Empty};

use crate::{
    conversions,
    operator::{Body, Operator},
    state::Routes,
};

pub(crate) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list))
        .routes(routes!(acknowledge))
}

/// List the discarded events that a consumer still lacks, oldest first
///
/// The present state is sent in each one's place. It leaves this list once the consumer has handled that.
#[utoipa::path(
    get,
    path = "/diagnostics/disagreements",
    responses((status = 200, body = Page<Disagreement>))
)]
async fn list(operator: Operator, listing: Listing<Empty>) -> Result<Page<Disagreement>, Problem> {
    let store = &operator.messaging.store;
    let total = listing.total(store.count_disagreements()).await?;
    let open = store
        .disagreements(listing.after()?, listing.limit + 1)
        .await?;

    let mut page = listing.page(open, |disagreement| disagreement.id);
    page.total = total;
    Ok(page.map(conversions::disagreement))
}

/// Say that what a discarded event left behind is dealt with
///
/// It ends only Unmended disagreements. One that is Mending ends when its consumer has the present state.
#[utoipa::path(
    post,
    path = "/diagnostics/disagreements/acknowledge",
    request_body = DisagreementAcknowledgement,
    responses((status = 200, body = Matched))
)]
async fn acknowledge(
    operator: Operator,
    Body(body): Body<DisagreementAcknowledgement>,
) -> Result<Json<Matched>, Problem> {
    if body.event_id.is_some() == body.all_unmended {
        return Err(Error::invalid("eventId", "give either an eventId or allUnmended").into());
    }
    let repair = operator.repair(&body.reason)?;
    let consumer = body.consumer.as_deref();
    let matched = operator
        .messaging
        .store
        .acknowledge_disagreements(body.event_id, consumer, &repair)
        .await?;
    Ok(Json(Matched { matched }))
}
