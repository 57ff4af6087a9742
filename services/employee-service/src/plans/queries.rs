//! The SQL and the locks for plans. Lock an employee before their plans.

use api_types::employees::PlanFilter;
use chrono::{DateTime, NaiveDate, Utc};
use sea_orm::{ColumnTrait, FromQueryResult, sea_query::Expr};
use unit_of_work::{Result, Rows, TenantScope, Tracked, Unit, tenant_sql};

use super::model::{Column, EMPLOYEE, Entity, Plan, PlanStatus, Superseded};
use crate::employees::{model::EmployeeId, queries::past::AsOf};

/// The plans that meet a list's filters. Those of voided employees are in no list.
pub fn matching<'a>(scope: &'a impl TenantScope, filter: &PlanFilter) -> Rows<'a, Entity> {
    let is_not_voided = Expr::cust(
        "NOT (
            SELECT voided
            FROM employees
            WHERE id = employee_id
        )",
    );
    let employee_id = filter.employee_id.map(EmployeeId::from_uuid);
    let status = filter.status.map(PlanStatus::from);

    scope
        .rows(Entity)
        .filter(is_not_voided)
        .filter_if(employee_id, |id| EMPLOYEE.is(id))
        .filter_if(status, |status| Column::Status.eq(status))
        .filter_if(filter.since, |since| Column::EffectiveOn.gte(since.0))
        .filter_if(filter.until, |until| Column::EffectiveOn.lte(until.0))
}

/// An employee's plans, whatever became of them.
pub fn of(scope: &impl TenantScope, employee_id: EmployeeId) -> Rows<'_, Entity> {
    scope.rows(Entity).filter(EMPLOYEE.is(employee_id))
}

fn is_waiting() -> Expr {
    Column::Status.eq(PlanStatus::Planned)
}

pub async fn lock_all(unit: &Unit, employee_id: EmployeeId) -> Result<Vec<Tracked<Plan>>> {
    unit.lock_all(of(unit, employee_id)).await
}

pub async fn lock_waiting(unit: &Unit, employee_id: EmployeeId) -> Result<Vec<Tracked<Plan>>> {
    let waiting = of(unit, employee_id).filter(is_waiting());
    unit.lock_all(waiting).await
}

pub async fn lock_all_of_many(unit: &Unit, ids: Vec<EmployeeId>) -> Result<Vec<Tracked<Plan>>> {
    let theirs = unit.rows(Entity).filter(EMPLOYEE.is_any_of(ids));
    unit.lock_all(theirs).await
}

pub async fn lock_waiting_of_many(unit: &Unit, ids: Vec<EmployeeId>) -> Result<Vec<Tracked<Plan>>> {
    let theirs = unit.rows(Entity).filter(EMPLOYEE.is_any_of(ids));
    unit.lock_all(theirs.filter(is_waiting())).await
}

/// The day on which an employee's latest leave began, or ended if it has.
pub async fn last_leave_day(unit: &Unit, employee_id: EmployeeId) -> Result<Option<NaiveDate>> {
    #[derive(FromQueryResult)]
    struct Entry {
        effective_on: Option<NaiveDate>,
        at_utc: DateTime<Utc>,
    }

    let sql = tenant_sql!(
        "SELECT effective_on, at_utc
         FROM history
         WHERE tenant_id = $1
           AND aggregate_id = $2
           AND action IN ('EmployeeLeaveStarted', 'EmployeeLeaveEnded')
         ORDER BY version DESC
         LIMIT 1"
    );
    let latest: Option<Entry> = unit.query(sql, [employee_id.into()]).await?.pop();
    Ok(latest.map(|entry| entry.effective_on.unwrap_or(unit.date_at(entry.at_utc))))
}

/// The fields of the job that a later employment, or a plan for a later day, has settled since
/// this day.
pub async fn superseded(
    unit: &Unit,
    employee_id: EmployeeId,
    day: NaiveDate,
) -> Result<Vec<Superseded>> {
    let sql = tenant_sql!(
        "SELECT field, until, detail_on(id, field, present, $3, $4) AS was
         FROM employees,
              LATERAL (
                  VALUES ('jobTitle', job_title),
                         ('department', department),
                         ('managerId', manager_id::text)
              ) job (field, present),
              least(
                  CASE WHEN $3 <= previous_last_day AND $3 < start_date THEN start_date END,
                  (
                      SELECT min(effective_on)
                      FROM plans
                      WHERE employee_id = $2
                        AND status = 'Applied'
                        AND effective_on > $3
                        AND changes -> field IS NOT NULL
                  )
              ) until
         WHERE tenant_id = $1 AND id = $2 AND until IS NOT NULL"
    );
    let as_of = AsOf::new(day, |day| unit.start_of(day));
    let values = [employee_id.into(), as_of.day.into(), as_of.ends.into()];
    unit.query(sql, values).await
}
