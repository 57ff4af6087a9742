//! Finds whose start date, plan or last day has come. It looks at the dates, not at the time of
//! day, so it catches up after downtime.

use std::collections::HashMap;

use sea_orm::{DbBackend, FromQueryResult, Statement};
use service_host::Scheduler;
use unit_of_work::{Error, Result, Tenant};

use crate::{domain::EmployeeId, planning::catch_up};

const PAGE: i64 = 100;
/// Each wait for a lock takes the step's time, so a tenant is passed over after this many.
const MOST_WAITS: usize = 3;

/// A record that fails, or a tenant whose records are locked, keeps no other waiting.
pub async fn turn_dates_over(scheduler: Scheduler) -> Result<bool> {
    let mut outcome = Ok(false);
    let mut turned = 0;
    let mut after = None;
    let mut waits = HashMap::<i64, usize>::new();
    let mut passed_over = Vec::new();
    while turned < PAGE {
        let due = due(&scheduler, after, &passed_over).await?;
        let Some(&(_, last)) = due.last() else {
            return outcome;
        };
        after = Some(last);
        for (tenant, id) in due {
            if passed_over.contains(&tenant) {
                continue;
            }
            let Err(error) = catch_up(scheduler.unit(Tenant(tenant)).await?, id).await else {
                turned += 1;
                continue;
            };
            let waits = waits.entry(tenant).or_default();
            *waits += usize::from(matches!(error, Error::Busy(_)));
            passed_over.extend((*waits == MOST_WAITS).then_some(tenant));
            outcome = Err(error);
        }
    }
    outcome.map(|_| true)
}

async fn due(
    scheduler: &Scheduler,
    after: Option<EmployeeId>,
    but: &[i64],
) -> Result<Vec<(i64, EmployeeId)>> {
    #[derive(FromQueryResult)]
    struct Due {
        tenant_id: i64,
        id: EmployeeId,
    }
    // The statuses are literals, so that a prepared statement can use the partial indexes. The
    // order is that of text, so that the planner does not walk the primary key through everyone who
    // is not due.
    let sql = r#"SELECT * FROM (
            SELECT tenant_id, id FROM employees WHERE (status = 'Onboarding' AND start_date <= $1) OR (status = 'Offboarding' AND last_day < $1)
            UNION SELECT tenant_id, employee_id FROM plans WHERE status = 'Planned' AND effective_on <= $1
        ) due WHERE tenant_id <> ALL ($2) AND id::text COLLATE "C" > $3 ORDER BY id::text COLLATE "C" LIMIT $4"#;
    let after = after.map(|id| id.uuid().to_string()).unwrap_or_default();
    let values = [
        scheduler.today().into(),
        but.to_vec().into(),
        after.into(),
        PAGE.into(),
    ];
    let due = Due::find_by_statement(Statement::from_sql_and_values(
        DbBackend::Postgres,
        sql,
        values,
    ));
    Ok(due
        .all(scheduler.all_tenants())
        .await?
        .into_iter()
        .map(|due| (due.tenant_id, due.id))
        .collect())
}
