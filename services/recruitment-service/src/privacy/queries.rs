//! Finding, across tenants, the erasures that time has made due.

use chrono::{DateTime, Utc};
use sea_orm::{ConnectionTrait, DbBackend, FromQueryResult, Statement};
use unit_of_work::Result;
use uuid::Uuid;

#[derive(FromQueryResult)]
pub struct DueRecord {
    pub tenant_id: i64,
    pub id: Uuid,
}

/// Takes the employees' erasures that are to be looked at, and sets when each is due next. One that
/// makes no progress is looked at ever more rarely, down to once a minute.
pub async fn claim_open_erasures(
    db: &impl ConnectionTrait,
    limit: usize,
) -> Result<Vec<DueRecord>> {
    let sql = "UPDATE employee_erasures
               SET look_again_at = now() + least((now() - updated_at_utc) / 10, interval '1 minute')
               WHERE id = ANY (ARRAY(
                   SELECT id
                   FROM employee_erasures
                   WHERE NOT is_complete AND look_again_at <= now()
                   ORDER BY look_again_at
                   LIMIT $1
                   FOR UPDATE SKIP LOCKED
               ))
               RETURNING tenant_id, id";
    let values = [(limit as i64).into()];
    let statement = Statement::from_sql_and_values(DbBackend::Postgres, sql, values);
    Ok(DueRecord::find_by_statement(statement).all(db).await?)
}

/// The candidates who were never hired, have no live application, and have not changed since then.
pub async fn idle_candidates(
    db: &impl ConnectionTrait,
    since: DateTime<Utc>,
    limit: usize,
) -> Result<Vec<DueRecord>> {
    let sql = "SELECT tenant_id, id
               FROM candidates
               WHERE NOT erased
                 AND updated_at_utc < $2
                 AND NOT EXISTS (
                     SELECT
                     FROM applications
                     WHERE candidate_id = candidates.id
                       AND (status NOT IN ('Rejected', 'Withdrawn')
                            OR hire IS NOT NULL
                            OR applications.updated_at_utc >= $2)
                 )
               LIMIT $1";
    let values = [(limit as i64).into(), since.into()];
    let statement = Statement::from_sql_and_values(DbBackend::Postgres, sql, values);
    Ok(DueRecord::find_by_statement(statement).all(db).await?)
}
