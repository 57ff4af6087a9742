//! Finding, in all tenants, whose start date, plan or last day has come.

use chrono::NaiveDate;
use sea_orm::{ConnectionTrait, DbBackend, FromQueryResult, Statement};
use unit_of_work::Result;

use crate::employees::model::EmployeeId;

pub const PAGE_SIZE: i64 = 100;

#[derive(FromQueryResult)]
pub struct DueEmployee {
    pub tenant_id: i64,
    pub id: EmployeeId,
}

pub async fn due_page(
    database: &impl ConnectionTrait,
    today: NaiveDate,
    after: Option<EmployeeId>,
    skipped_tenants: &[i64],
) -> Result<Vec<DueEmployee>> {
    // The statuses are literals, so that a prepared statement can use the partial indexes. The
    // order is that of text, so that the planner does not walk the primary key through everyone who
    // is not due.
    let sql = r#"
        SELECT *
        FROM (
            SELECT tenant_id, id
            FROM employees
            WHERE (status = 'Onboarding' AND start_date <= $1)
               OR (status = 'Offboarding' AND last_day < $1)
            UNION
            SELECT tenant_id, employee_id
            FROM plans
            WHERE status = 'Planned' AND effective_on <= $1
        ) due
        WHERE tenant_id <> ALL ($2) AND id::text COLLATE "C" > $3
        ORDER BY id::text COLLATE "C"
        LIMIT $4"#;
    let after = after.map(|id| id.uuid().to_string()).unwrap_or_default();
    let values = [
        today.into(),
        skipped_tenants.to_vec().into(),
        after.into(),
        PAGE_SIZE.into(),
    ];

    let statement = Statement::from_sql_and_values(DbBackend::Postgres, sql, values);
    let query = DueEmployee::find_by_statement(statement);
    Ok(query.all(database).await?)
}
