//! Discarded events that a consumer still lacks.

use axum::Json;
use garde::Validate;
use serde::Deserialize;
use shared_kernel::postgres::Disagreement;
use unit_of_work::{Error, values::Note};
use utoipa::ToSchema;
use utoipa_axum::routes;
use uuid::Uuid;
use web::{Listing, Page, Problem, command::Empty};

use crate::{
    operator::{Body, Matched, Operator},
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
#[utoipa::path(get, path = "/diagnostics/disagreements", responses((status = 200, body = Page<Disagreement>)))]
async fn list(
    Operator { messaging, .. }: Operator,
    listing: Listing<Empty>,
) -> Result<Page<Disagreement>, Problem> {
    let total = listing.total(messaging.store.count_disagreements()).await?;
    let open = messaging
        .store
        .disagreements(listing.after()?, listing.limit + 1)
        .await?;
    Ok(Page {
        total,
        ..listing.page(open, |disagreement| disagreement.id)
    })
}

#[derive(Deserialize, Validate, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schema(example = json!({"eventId": "0198a7c0-5e1b-7c3d-9f42-6b8d1e0a7c55", "reason": "IT has entered the return by hand"}))]
struct DisagreementAcknowledgement {
    /// The discarded event.
    #[garde(skip)]
    event_id: Option<Uuid>,
    /// In place of `eventId`: every disagreement that is Unmended, in all tenants.
    #[garde(skip)]
    #[serde(default)]
    all_unmended: bool,
    /// Only this consumer's disagreements.
    #[garde(dive)]
    consumer: Option<Note>,
    /// For the audit trail.
    #[garde(dive)]
    reason: Note,
}

/// Say that what a discarded event left behind is dealt with
///
/// It ends only Unmended disagreements. One that is Mending ends when its consumer has the present state.
#[utoipa::path(post, path = "/diagnostics/disagreements/acknowledge", request_body = DisagreementAcknowledgement, responses((status = 200, body = Matched)))]
async fn acknowledge(
    operator: Operator,
    Body(body): Body<DisagreementAcknowledgement>,
) -> Result<Json<Matched>, Problem> {
    if body.event_id.is_some() == body.all_unmended {
        return Err(Error::invalid("eventId", "give either an eventId or allUnmended").into());
    }
    let repair = operator.repair(&body.reason, false)?;
    let consumer = body.consumer.as_deref();
    let matched = operator
        .messaging
        .store
        .acknowledge_disagreements(body.event_id, consumer, &repair)
        .await?;
    Ok(Json(Matched { matched }))
}
