//! Reading and settling the hires that wait for HR.

use api_types::employees::{self as api, HeldHireDecision, HeldHireFilter};
use service_host::{
    Answer, Command, Empty, HistoryEntry, Listing, Page, PathId, PrivateReader, Problem, Routes,
    Success, Unit,
};
use unit_of_work::{Aggregate, Error, Result, TenantScope, Tracked};
use utoipa_axum::routes;

use super::settling;
use crate::{
    employees::{
        model::{Application, ApplicationId, EmployeeId},
        queries::org_chart,
    },
    hires::{self, model::HeldHire},
};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list))
        .routes(routes!(show))
        .routes(routes!(history))
        .routes(routes!(confirm))
        .routes(routes!(separate))
        .routes(routes!(decline))
}

/// List the hires that wait for HR
#[utoipa::path(
    get,
    path = "/api/held-hires",
    params(HeldHireFilter),
    responses((status = 200, body = Page<api::HeldHire>)),
    extensions(("x-private" = json!(true)))
)]
async fn list(
    PrivateReader(reader): PrivateReader,
    listing: Listing<HeldHireFilter>,
) -> Result<Page<api::HeldHire>, Problem> {
    let employee_id = listing.filter.employee_id.map(EmployeeId::from_uuid);
    let query = hires::queries::waiting(&reader, employee_id);
    let page = reader.page(query, &listing).await?;
    Ok(page.map(api::HeldHire::from))
}

/// Show a hire that is held, or was
#[utoipa::path(
    get,
    path = "/api/held-hires/{applicationId}",
    responses((status = 200, body = api::HeldHire)),
    extensions(("x-private" = json!(true)))
)]
async fn show(
    PrivateReader(reader): PrivateReader,
    PathId(application_id): PathId<Application>,
) -> Answer {
    let id = HeldHire::id_for(application_id, reader.tenant());
    answer_with(&reader.get(id).await?)
}

/// List who settled a held hire, when and why
#[utoipa::path(
    get,
    path = "/api/held-hires/{applicationId}/history",
    responses((status = 200, body = Page<HistoryEntry>)),
    extensions(("x-private" = json!(true)))
)]
async fn history(
    PrivateReader(reader): PrivateReader,
    PathId(application_id): PathId<Application>,
    listing: Listing<Empty>,
) -> Result<Page<HistoryEntry>, Problem> {
    let id = HeldHire::id_for(application_id, reader.tenant());
    reader.history::<HeldHire>(id, &listing).await
}

/// Say that the candidate is that employee, who stays or comes back, and takes the job on its start date
///
/// A scheduled termination is cancelled, unless days lie between their last day and the start date. Then they leave as
/// planned, and are rehired on the start date.
#[utoipa::path(
    post,
    path = "/api/held-hires/{applicationId}/confirm",
    request_body = Option<HeldHireDecision>,
    responses((status = 200, body = api::HeldHire))
)]
async fn confirm(
    PathId(id): PathId<Application>,
    Command(unit, decision): Command<HeldHireDecision>,
) -> Answer {
    let mut held = lock_with_org_chart(&unit, id).await?;
    settling::confirm(&unit, &mut held).await?;
    save_decision(unit, held, decision).await
}

/// Say that the candidate is somebody else, who becomes a new employee
#[utoipa::path(
    post,
    path = "/api/held-hires/{applicationId}/separate",
    request_body = Option<HeldHireDecision>,
    responses((status = 200, body = api::HeldHire))
)]
async fn separate(
    PathId(id): PathId<Application>,
    Command(unit, decision): Command<HeldHireDecision>,
) -> Answer {
    let mut held = lock_with_org_chart(&unit, id).await?;
    settling::separate(&unit, &mut held).await?;
    save_decision(unit, held, decision).await
}

/// Say that the hire does not happen; its application is Withdrawn, and its seat is free
#[utoipa::path(
    post,
    path = "/api/held-hires/{applicationId}/decline",
    request_body = Option<HeldHireDecision>,
    responses((status = 200, body = api::HeldHire))
)]
async fn decline(
    PathId(id): PathId<Application>,
    Command(unit, decision): Command<HeldHireDecision>,
) -> Answer {
    let mut held = lock_with_org_chart(&unit, id).await?;
    held.apply(HeldHire::decline)?;
    save_decision(unit, held, decision).await
}

async fn lock_with_org_chart(
    unit: &Unit,
    application_id: ApplicationId,
) -> Result<Tracked<HeldHire>> {
    org_chart::lock(unit).await?;
    let held = hires::queries::lock_held(unit, application_id)
        .await?
        .ok_or(Error::NotFound(HeldHire::KIND))?;

    // The request names it by its application, so locking it by its own id has not checked
    // `If-Match`.
    unit.check_version(application_id, held.version)?;
    Ok(held)
}

async fn save_decision(
    unit: Unit,
    mut held: Tracked<HeldHire>,
    decision: HeldHireDecision,
) -> Answer {
    if decision.reason.is_some() && unit.is_redacted(held.employee_id).await? {
        let message = "the employee was erased, so no reason can be kept; leave it out";
        return Err(Error::conflict("erased", message).into());
    }

    held.note(decision.reason);
    unit.save(&mut held).await?;
    let success = answer_with(&held)?;
    unit.answer(success).await
}

fn answer_with(held: &HeldHire) -> Answer {
    Success::showing(held, &api::HeldHire::from(held.clone()))
}
