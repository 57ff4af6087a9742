//! The employee service's context: its queries and locks.
//!
//! Lock order: the tenant's org chart, then employees, then plans, held hires and addresses. Only
//! the chart's holder locks more than one employee.

pub mod addresses;
pub mod chart;
mod cleaning;
pub mod employee;
pub mod erased_keys;
pub mod erasure;
pub mod held_assets;
pub mod held_hire;
pub mod hires;
pub mod managers;
pub mod past;
pub mod plan;
pub mod transitions;

use chrono::{DateTime, NaiveDate, Utc};
use sea_orm::{ColumnTrait, FromQueryResult};
use unit_of_work::{Result, TenantScope, Tracked, Unit, tenant_sql};
use uuid::Uuid;

use self::employee::EmployeeId;
use crate::domain::{ClearanceNews, Plan};

const ORG_CHART: &str = "org chart";

pub struct Context<'a>(pub &'a Unit);

impl Context<'_> {
    /// For whatever changes who reports to whom, or decides who a person is. Two such changes at
    /// once could each be sound alone and together make a cycle, or two records of one person.
    pub async fn lock_org_chart(&self) -> Result<()> {
        self.0.lock_tenant(ORG_CHART).await
    }

    /// For a new employee, who cannot close a cycle but whose manager must not leave meanwhile.
    pub async fn hold_org_chart(&self) -> Result<()> {
        self.0.lock_tenant_shared(ORG_CHART).await
    }

    pub async fn next_numbers(&self, count: usize) -> Result<Vec<String>> {
        #[derive(FromQueryResult)]
        struct Issued {
            number: String,
        }
        let sql =
            tenant_sql!("SELECT next_employee_number($1) AS number FROM generate_series(1, $2)");
        let issued: Vec<Issued> = self.0.query(sql, [(count as i64).into()]).await?;
        Ok(issued.into_iter().map(|issued| issued.number).collect())
    }

    pub async fn next_number(&self) -> Result<String> {
        Ok(self.next_numbers(1).await?.remove(0))
    }

    /// Texts as a search reads them.
    pub async fn plain(&self, texts: Vec<String>) -> Result<Vec<String>> {
        #[derive(FromQueryResult)]
        struct Plain {
            text: String,
        }
        let sql = tenant_sql!("SELECT $1 AS tenant_id, plain_text(unnest($2::text[])) AS text");
        let plain: Vec<Plain> = self.0.query(sql, [texts.into()]).await?;
        Ok(plain.into_iter().map(|plain| plain.text).collect())
    }

    /// An employee's plans that still wait.
    pub async fn lock_plans(&self, employee_id: EmployeeId) -> Result<Vec<Tracked<Plan>>> {
        let theirs = self
            .0
            .rows(plan::Entity)
            .filter(plan::EMPLOYEE.is(employee_id));
        self.0
            .lock_all(theirs.filter(plan::Column::Status.eq(plan::Status::Planned)))
            .await
    }

    /// An employee's plans, whatever became of them.
    pub async fn lock_all_plans(&self, employee_id: EmployeeId) -> Result<Vec<Tracked<Plan>>> {
        self.0
            .lock_all(
                self.0
                    .rows(plan::Entity)
                    .filter(plan::EMPLOYEE.is(employee_id)),
            )
            .await
    }

    /// The day on which an employee's latest leave began, or ended if it has.
    pub async fn last_leave_day(&self, employee_id: EmployeeId) -> Result<Option<NaiveDate>> {
        #[derive(FromQueryResult)]
        struct Entry {
            effective_on: Option<NaiveDate>,
            at_utc: DateTime<Utc>,
        }
        let sql = tenant_sql!(
            "SELECT effective_on, at_utc FROM history
             WHERE tenant_id = $1 AND aggregate_id = $2 AND action IN ('EmployeeLeaveStarted', 'EmployeeLeaveEnded')
             ORDER BY version DESC LIMIT 1"
        );
        let latest: Option<Entry> = self.0.query(sql, [employee_id.into()]).await?.pop();
        Ok(latest.map(|entry| entry.effective_on.unwrap_or(self.0.date_at(entry.at_utc))))
    }

    /// Keeps it, unless newer news has come first. Call it with the employee locked.
    pub async fn is_latest(&self, employee_id: EmployeeId, news: ClearanceNews) -> Result<bool> {
        let read =
            tenant_sql!("SELECT * FROM clearance_news WHERE tenant_id = $1 AND employee_id = $2");
        let known: Vec<ClearanceNews> = self.0.query(read, [employee_id.into()]).await?;
        if known.into_iter().any(|known| known.overtakes(news)) {
            return Ok(false);
        }
        let keep = tenant_sql!(
            "INSERT INTO clearance_news VALUES ($2, $1, $3, $4) ON CONFLICT (employee_id) DO UPDATE SET version = $3, occurred_at_utc = $4"
        );
        self.0
            .run(
                keep,
                [
                    employee_id.into(),
                    news.version.into(),
                    news.occurred_at_utc.into(),
                ],
            )
            .await
            .map(|_| true)
    }

    /// Such a hire may yet bring a lost joiner back.
    pub async fn has_dead_lettered_hire(&self) -> Result<bool> {
        let sql = tenant_sql!(
            "SELECT FROM inbox_messages WHERE status = 'DeadLettered' AND tenant_number = $1 AND event_type = 'CandidateHired' LIMIT 1"
        );
        Ok(self.0.run(sql, []).await? > 0)
    }

    /// Whether someone who lost events is still to be announced again, or voided.
    pub async fn is_healing(&self, id: EmployeeId) -> Result<bool> {
        let sql = tenant_sql!(
            "SELECT FROM outbox_lost_events WHERE aggregate_id = $2 AND tenant_id = $1 AND next_step IS NOT NULL"
        );
        Ok(self.0.run(sql, [id.into()]).await? > 0)
    }

    /// Those of these aggregates whose lost events were about a held hire, and not about an
    /// employee.
    pub async fn lost_held_hires(&self, ids: &[Uuid]) -> Result<Vec<Uuid>> {
        #[derive(FromQueryResult)]
        struct Lost {
            aggregate_id: Uuid,
        }
        let sql = tenant_sql!(
            "SELECT DISTINCT aggregate_id FROM outbox_lost_events
             WHERE tenant_id = $1 AND aggregate_id = ANY ($2) AND event_type IN ('HireHeld', 'HireDeclined')"
        );
        let lost: Vec<Lost> = self.0.query(sql, [ids.to_vec().into()]).await?;
        Ok(lost.into_iter().map(|lost| lost.aggregate_id).collect())
    }

    /// Whether a rewind took a rehire or a reinstatement.
    pub async fn has_lost_a_return(&self, id: EmployeeId) -> Result<bool> {
        let sql = tenant_sql!(
            "SELECT FROM outbox_lost_events WHERE aggregate_id = $2 AND tenant_id = $1
               AND event_type IN ('EmployeeRehired', 'EmployeeTerminationCancelled') AND next_step IS NOT NULL LIMIT 1"
        );
        Ok(self.0.run(sql, [id.into()]).await? > 0)
    }
}
