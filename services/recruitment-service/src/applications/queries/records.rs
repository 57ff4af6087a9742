//! Finding applications.

use std::collections::BTreeSet;

use api_types::recruitment::ApplicationFilter;
use sea_orm::{ColumnTrait, Condition, FromQueryResult};
use unit_of_work::{Result, Rows, TenantScope, any_of, tenant_sql, text};
use uuid::Uuid;

use crate::{
    applications::model::{
        ApplicationId, ApplicationStatus, CANDIDATE, Column, EMPLOYEE, EmployeeId, Entity, OPENING,
    },
    candidates::model::{self as candidate, CandidateId},
    openings::model::{self as opening, OpeningId},
};

pub fn filtered<'a>(scope: &'a impl TenantScope, filter: &ApplicationFilter) -> Rows<'a, Entity> {
    let status = filter.status.map(ApplicationStatus::from);
    let opening_id = filter.opening_id.map(OpeningId::from_uuid);
    let candidate_id = filter.candidate_id.map(CandidateId::from_uuid);
    let employee_id = filter.employee_id.map(EmployeeId::from_uuid);

    scope
        .rows(Entity)
        .filter_if(status, |status| Column::Status.eq(status))
        .filter_if(opening_id, |id| OPENING.is(id))
        .filter_if(candidate_id, |id| CANDIDATE.is(id))
        .filter_if(employee_id, |id| EMPLOYEE.is(id))
        .filter_if(filter.q.as_deref(), |words| has_words(scope, words))
}

/// Either the candidate or the opening must have all the words.
fn has_words(scope: &impl TenantScope, words: &str) -> Condition {
    let candidates = scope
        .rows(candidate::Entity)
        .filter(text::matching(Some(words)));
    let openings = scope
        .rows(opening::Entity)
        .filter(text::matching(Some(words)));

    Condition::any()
        .add(Column::CandidateId.in_subquery(candidates.ids_subquery()))
        .add(Column::OpeningId.in_subquery(openings.ids_subquery()))
}

pub fn with_ids(scope: &impl TenantScope, ids: Vec<Uuid>) -> Rows<'_, Entity> {
    scope.rows(Entity).filter(any_of("id", ids))
}

pub fn of_candidate(scope: &impl TenantScope, id: CandidateId) -> Rows<'_, Entity> {
    scope.rows(Entity).filter(CANDIDATE.is(id))
}

pub fn of_candidates(scope: &impl TenantScope, ids: Vec<CandidateId>) -> Rows<'_, Entity> {
    scope.rows(Entity).filter(CANDIDATE.is_any_of(ids))
}

/// The candidates who became an employee, in the order of their ids.
pub async fn candidates_of(
    scope: &impl TenantScope,
    employee_id: EmployeeId,
) -> Result<BTreeSet<CandidateId>> {
    let linked = scope.rows(Entity).filter(EMPLOYEE.is(employee_id));
    let applications = linked.all().await?;
    Ok(applications
        .into_iter()
        .map(|application| application.candidate_id)
        .collect())
}

#[derive(FromQueryResult)]
struct StageRow {
    stage: ApplicationStatus,
}

/// The last status that an application had while it was live, from its history.
pub async fn last_stage(scope: &impl TenantScope, id: ApplicationId) -> Result<ApplicationStatus> {
    let sql = tenant_sql!(
        "SELECT changes -> 'status' ->> 'to' AS stage
         FROM history
         WHERE tenant_id = $1
           AND aggregate_id = $2
           AND changes -> 'status' ->> 'to' NOT IN ('Hired', 'Rejected', 'Withdrawn')
         ORDER BY version DESC
         LIMIT 1"
    );
    let latest: Option<StageRow> = scope.query(sql, [id.into()]).await?.pop();
    Ok(latest.map(|row| row.stage).unwrap_or_default())
}
