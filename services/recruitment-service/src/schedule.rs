//! Finds the erasures that time brings: those that wait for an application or a receipt, and those
//! of idle candidates.

use std::time::Duration;

use sea_orm::{DbBackend, FromQueryResult, Statement, Value};
use service_host::{Scheduler, Unit};
use shared_kernel::clock;
use unit_of_work::{Result, Tenant};
use uuid::Uuid;

use crate::{
    domain::{CandidateId, EmployeeId},
    erasing,
};

const PAGE: usize = 100;

/// One that has stood still is looked at ever more rarely, down to once a minute.
pub async fn follow_erasures(scheduler: Scheduler) -> Result<bool> {
    let sql =
        "UPDATE employee_erasures SET look_again_at = now() + least((now() - updated_at_utc) / 10, interval '1 minute')
               WHERE id = ANY (ARRAY(SELECT id FROM employee_erasures WHERE NOT is_complete AND look_again_at <= now()
                                     ORDER BY look_again_at LIMIT $1 FOR UPDATE SKIP LOCKED))
               RETURNING tenant_id, id";
    let follow = async |unit: Unit, id| {
        erasing::after_employee(&unit, EmployeeId::from_uuid(id), false).await?;
        unit.commit().await
    };
    for_each(&scheduler, sql, None, follow).await
}

pub async fn expire_candidates(scheduler: Scheduler, retention: Duration) -> Result<bool> {
    let sql = "SELECT tenant_id, id FROM candidates WHERE NOT erased AND updated_at_utc < $2 AND NOT EXISTS (
                   SELECT FROM applications WHERE candidate_id = candidates.id
                     AND (status NOT IN ('Rejected', 'Withdrawn') OR hire IS NOT NULL OR applications.updated_at_utc >= $2))
               LIMIT $1";
    let since = clock::now() - retention;
    let expire = move |unit: Unit, id| async move {
        let is_erased =
            erasing::if_idle(&unit, CandidateId::from_uuid(id), unit.now() - retention).await?;
        unit.commit()
            .await
            .map(|()| metrics::counter!("candidates_expired_total").increment(is_erased.into()))
    };
    for_each(&scheduler, sql, Some(since.into()), expire).await
}

/// Works on a page of records, each in a unit of its own. One that fails keeps no other waiting.
async fn for_each<F: Future<Output = Result<()>>>(
    scheduler: &Scheduler,
    sql: &str,
    parameter: Option<Value>,
    work: impl Fn(Unit, Uuid) -> F,
) -> Result<bool> {
    #[derive(FromQueryResult)]
    struct Due {
        tenant_id: i64,
        id: Uuid,
    }
    let values = [(PAGE as i64).into()].into_iter().chain(parameter);
    let due = Due::find_by_statement(Statement::from_sql_and_values(
        DbBackend::Postgres,
        sql,
        values,
    ));
    let due = due.all(scheduler.all_tenants()).await?;
    let mut outcome = Ok(due.len() == PAGE);
    for Due { tenant_id, id } in due {
        if let Err(error) = work(scheduler.unit(Tenant(tenant_id)).await?, id).await {
            outcome = Err(error);
        }
    }
    outcome
}
