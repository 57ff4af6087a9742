//! The recruitment service's context: its queries and locks.
//!
//! Lock order: an employee's news, then openings, then candidates, then applications.

pub mod agenda;
pub mod application;
pub mod candidate;
mod cleaning;
pub mod employee_erasure;
pub mod opening;
pub mod report;

use std::collections::BTreeSet;

use sea_orm::{ColumnTrait, Condition, FromQueryResult};
use unit_of_work::{Error, Result, TenantScope, Tracked, Unit, tenant_sql, text};

use self::{
    application::{ApplicationId, EmployeeId},
    candidate::CandidateId,
    opening::OpeningId,
};
use crate::domain::{Application, Candidate, Employment, Opening};

pub struct Context<'a>(pub &'a Unit);

impl Context<'_> {
    /// An opening that cannot close until the unit ends, though others may apply to it meanwhile.
    pub async fn hold_opening(&self, id: OpeningId) -> Result<Opening> {
        self.0.hold(id).await?.ok_or_else(|| Error::Invalid {
            code: "unknown_opening",
            field: "openingId",
            message: "there is no such opening".into(),
        })
    }

    /// A candidate who cannot be erased until the unit ends.
    pub async fn hold_candidate(&self, id: CandidateId) -> Result<Candidate> {
        let unknown = || Error::Invalid {
            code: "unknown_candidate",
            field: "candidateId",
            message: "there is no such candidate".into(),
        };
        self.0.hold(id).await?.ok_or_else(unknown)
    }

    pub async fn lock_with_opening(
        &self,
        application_id: ApplicationId,
    ) -> Result<(Tracked<Application>, Tracked<Opening>)> {
        let opening = self
            .0
            .lock(self.0.get::<Application>(application_id).await?.opening_id)
            .await?;
        Ok((self.0.lock(application_id).await?, opening))
    }

    /// The last status that an application had while it was live.
    pub async fn last_stage(&self, id: ApplicationId) -> Result<application::Status> {
        #[derive(FromQueryResult)]
        struct Entry {
            stage: application::Status,
        }
        let sql = tenant_sql!(
            "SELECT changes -> 'status' ->> 'to' AS stage FROM history
             WHERE tenant_id = $1 AND aggregate_id = $2 AND changes -> 'status' ->> 'to' NOT IN ('Hired', 'Rejected', 'Withdrawn')
             ORDER BY version DESC LIMIT 1"
        );
        let latest: Option<Entry> = self.0.query(sql, [id.into()]).await?.pop();
        Ok(latest.map(|entry| entry.stage).unwrap_or_default())
    }

    pub async fn lock_news_of(&self, employee_id: EmployeeId) -> Result<()> {
        self.0
            .lock_tenant(&format!("employee {}", employee_id.uuid()))
            .await
    }

    /// What has been heard of an employee.
    pub async fn employments(&self, employee_id: EmployeeId) -> Result<Vec<Employment>> {
        let sql =
            tenant_sql!("SELECT * FROM employments WHERE tenant_id = $1 AND employee_id = $2");
        self.0.query(sql, [employee_id.into()]).await
    }

    /// Keeps it, unless a newer state of the same employment is known, and gives all that is.
    pub async fn hear(
        &self,
        employee_id: EmployeeId,
        heard: Employment,
    ) -> Result<Vec<Employment>> {
        self.lock_news_of(employee_id).await?;
        let sql = tenant_sql!(
            "INSERT INTO employments VALUES ($2, $3, $1, $4, $5, $6, $7, $8) ON CONFLICT (employee_id, employment, tenant_id)
             DO UPDATE SET version = $4, start_date = $5, last_day = $6, has_ended = $7, never_started = $8
             WHERE employments.version <= $4"
        );
        let Employment {
            employment,
            version,
            start_date,
            last_day,
            has_ended,
            never_started,
        } = heard;
        let values = [
            employee_id.into(),
            employment.into(),
            version.into(),
            start_date.into(),
            last_day.into(),
            has_ended.into(),
            never_started.into(),
        ];
        self.0.run(sql, values).await?;
        self.employments(employee_id).await
    }

    /// Call it with the opening locked.
    pub async fn require_no_seat(&self, application: &Application) -> Result<()> {
        let theirs = self
            .0
            .rows(application::Entity)
            .filter(application::CANDIDATE.is(application.candidate_id));
        let theirs = theirs
            .filter(application::OPENING.is(application.opening_id))
            .all()
            .await?;
        for other in theirs
            .iter()
            .filter(|other| other.id != application.id && other.holds_seat())
        {
            let employments = match other.employee_id {
                Some(employee_id) => self.employments(employee_id).await?,
                None => Vec::new(),
            };
            other.require_to_have_left(&employments)?;
        }
        Ok(())
    }
}

/// Applications whose candidate or opening matches the words.
pub fn applications_matching(scope: &impl TenantScope, words: &str) -> Condition {
    let candidates = scope
        .rows(candidate::Entity)
        .filter(text::matching(Some(words)));
    let openings = scope
        .rows(opening::Entity)
        .filter(text::matching(Some(words)));
    Condition::any()
        .add(application::Column::CandidateId.in_subquery(candidates.ids_subquery()))
        .add(application::Column::OpeningId.in_subquery(openings.ids_subquery()))
}

/// The candidates who became an employee, in the order of their ids.
pub async fn candidates_of(
    scope: &impl TenantScope,
    employee_id: EmployeeId,
) -> Result<BTreeSet<CandidateId>> {
    let theirs = scope
        .rows(application::Entity)
        .filter(application::EMPLOYEE.is(employee_id))
        .all()
        .await?;
    Ok(theirs
        .into_iter()
        .map(|application| application.candidate_id)
        .collect())
}

/// Up to five candidates who have this name and this phone number, however each is written.
pub async fn candidates_like(
    scope: &impl TenantScope,
    first_name: &str,
    last_name: Option<&str>,
    phone: &str,
) -> Result<Vec<CandidateId>> {
    #[derive(FromQueryResult)]
    struct Alike {
        id: CandidateId,
    }
    // The first comparison is that of the index `ix_candidates_phone`.
    let sql = tenant_sql!(
        r"SELECT id FROM candidates
          WHERE phone IS NOT NULL
            AND right(regexp_replace(phone, '\D', '', 'g'), 7) = nullif(right(regexp_replace($4, '\D', '', 'g'), 7), '')
            AND plain_text(concat_ws(' ', first_name, last_name)) = plain_text(concat_ws(' ', $2::text, $3::text))
            AND tenant_id + 0 = $1
          ORDER BY created_at_utc LIMIT 5"
    );
    let clean = |typed| text::clean(typed).into_owned();
    let values = [
        clean(first_name).into(),
        last_name.map(clean).into(),
        clean(phone).into(),
    ];
    let found: Vec<Alike> = scope.query(sql, values).await?;
    Ok(found.into_iter().map(|alike| alike.id).collect())
}
