//! The hires that wait for HR's decision.

use chrono::{DateTime, NaiveDate, Utc};
use garde::Validate;
use sea_orm::ColumnTrait;
use serde::{Deserialize, Serialize};
use service_host::{
    Answer, Command, Empty, HistoryEntry, Listing, Page, PathId, PrivateReader, Problem, Routes,
    Success, Unit,
};
use unit_of_work::{Aggregate, Error, Result, TenantScope, Tracked, values::Note};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use crate::{
    db::{
        Context,
        employee::Application,
        held_hire::{Column, EMPLOYEE, Entity},
    },
    domain::{ApplicationId, EmployeeId, HeldHire, HeldHireStatus, HoldReason},
    hiring::settling,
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

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = HeldHire)]
struct HeldHireView {
    #[schema(value_type = Uuid)]
    application_id: ApplicationId,
    version: i64,
    /// The employee whom the candidate seems to be. Once it is Separated, the new employee.
    #[schema(value_type = Uuid)]
    employee_id: EmployeeId,
    reason: HoldReason,
    status: HeldHireStatus,
    hired_at_utc: DateTime<Utc>,
    /// Null once it is settled.
    hire: Option<HeldJob>,
}

/// Who was hired, and for what.
#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct HeldJob {
    first_name: String,
    last_name: Option<String>,
    /// The candidate's own address.
    email: String,
    job_title: String,
    department: Option<String>,
    start_date: NaiveDate,
}

impl HeldHireView {
    fn of(held: &HeldHire) -> Self {
        let hire = held.waiting_hire().ok().cloned().map(|event| HeldJob {
            first_name: event.first_name,
            last_name: event.last_name,
            email: event.email,
            job_title: event.job_title,
            department: event.department,
            start_date: event.start_date,
        });
        Self {
            application_id: held.application_id,
            version: held.version,
            employee_id: held.employee_id,
            reason: held.reason,
            status: held.status,
            hired_at_utc: held.hired_at_utc,
            hire,
        }
    }
}

#[derive(Deserialize, IntoParams)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct Filter {
    #[param(value_type = Option<Uuid>)]
    employee_id: Option<EmployeeId>,
}

/// List the hires that wait for HR
#[utoipa::path(get, path = "/api/held-hires", params(Filter), responses((status = 200, body = Page<HeldHireView>)), extensions(("x-private" = json!(true))))]
async fn list(
    PrivateReader(reader): PrivateReader,
    listing: Listing<Filter>,
) -> Result<Page<HeldHireView>, Problem> {
    let query = reader
        .rows(Entity)
        .filter(Column::Status.eq(HeldHireStatus::Held))
        .filter_if(listing.filter.employee_id, |id| EMPLOYEE.is(id));
    Ok(reader
        .page(query, &listing)
        .await?
        .map(|held| HeldHireView::of(&held)))
}

/// Show a hire that is held, or was
#[utoipa::path(get, path = "/api/held-hires/{applicationId}", responses((status = 200, body = HeldHireView)), extensions(("x-private" = json!(true))))]
async fn show(
    PrivateReader(reader): PrivateReader,
    PathId(application_id): PathId<Application>,
) -> Answer {
    let held: HeldHire = reader
        .get(HeldHire::id_for(application_id, reader.tenant()))
        .await?;
    Success::showing(&held, &HeldHireView::of(&held))
}

/// List who settled a held hire, when and why
#[utoipa::path(get, path = "/api/held-hires/{applicationId}/history", responses((status = 200, body = Page<HistoryEntry>)), extensions(("x-private" = json!(true))))]
async fn history(
    PrivateReader(reader): PrivateReader,
    PathId(application_id): PathId<Application>,
    listing: Listing<Empty>,
) -> Result<Page<HistoryEntry>, Problem> {
    reader
        .history::<HeldHire>(HeldHire::id_for(application_id, reader.tenant()), &listing)
        .await
}

#[derive(Deserialize, Validate, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(example = json!({"reason": "Agreed with her manager"}))]
struct HeldHireDecision {
    /// Kept in the held hire's history, for HR alone.
    #[garde(dive)]
    reason: Option<Note>,
}

/// Locks the org chart, and then a held hire.
async fn lock(unit: &Unit, application_id: ApplicationId) -> Result<Tracked<HeldHire>> {
    let context = Context(unit);
    context.lock_org_chart().await?;
    let held = context
        .lock_held_hire(application_id)
        .await?
        .ok_or(Error::NotFound(HeldHire::KIND))?;
    unit.check_version(application_id, held.version)?;
    Ok(held)
}

async fn answer(unit: Unit, mut held: Tracked<HeldHire>, decision: HeldHireDecision) -> Answer {
    if decision.reason.is_some() && unit.is_redacted(held.employee_id).await? {
        return Err(Error::conflict(
            "erased",
            "the employee was erased, so no reason can be kept; leave it out",
        )
        .into());
    }
    held.note(decision.reason);
    unit.save(&mut held).await?;
    let success = Success::showing(&*held, &HeldHireView::of(&held))?;
    unit.answer(success).await
}

/// Say that the candidate is that employee, who stays or comes back, and takes the job on its start date
///
/// A scheduled termination is cancelled, unless days lie between their last day and the start date. Then they leave as
/// planned, and are rehired on the start date.
#[utoipa::path(post, path = "/api/held-hires/{applicationId}/confirm", request_body = Option<HeldHireDecision>, responses((status = 200, body = HeldHireView)))]
async fn confirm(
    PathId(id): PathId<Application>,
    Command(unit, decision): Command<HeldHireDecision>,
) -> Answer {
    let mut held = lock(&unit, id).await?;
    settling::confirm(&unit, &mut held).await?;
    answer(unit, held, decision).await
}

/// Say that the candidate is somebody else, who becomes a new employee
#[utoipa::path(post, path = "/api/held-hires/{applicationId}/separate", request_body = Option<HeldHireDecision>, responses((status = 200, body = HeldHireView)))]
async fn separate(
    PathId(id): PathId<Application>,
    Command(unit, decision): Command<HeldHireDecision>,
) -> Answer {
    let mut held = lock(&unit, id).await?;
    settling::separate(&unit, &mut held).await?;
    answer(unit, held, decision).await
}

/// Say that the hire does not happen; its application is Withdrawn, and its seat is free
#[utoipa::path(post, path = "/api/held-hires/{applicationId}/decline", request_body = Option<HeldHireDecision>, responses((status = 200, body = HeldHireView)))]
async fn decline(
    PathId(id): PathId<Application>,
    Command(unit, decision): Command<HeldHireDecision>,
) -> Answer {
    let mut held = lock(&unit, id).await?;
    held.apply(HeldHire::decline)?;
    answer(unit, held, decision).await
}
