//! Employee numbers: issuing new ones, and reading those of known people.

use sea_orm::FromQueryResult;
use unit_of_work::{Result, TenantScope, Unit, tenant_sql};

use crate::employees::model::{
    EmployeeId,
    employee::{Entity, ID},
};

/// A rollback does not give the numbers back.
pub async fn issue_many(unit: &Unit, count: usize) -> Result<Vec<String>> {
    #[derive(FromQueryResult)]
    struct Issued {
        number: String,
    }

    let sql = tenant_sql!(
        "SELECT next_employee_number($1) AS number
         FROM generate_series(1, $2)"
    );
    let issued: Vec<Issued> = unit.query(sql, [(count as i64).into()]).await?;
    Ok(issued.into_iter().map(|issued| issued.number).collect())
}

pub async fn issue(unit: &Unit) -> Result<String> {
    Ok(issue_many(unit, 1).await?.remove(0))
}

/// Each of these employees' ids, with their number.
pub async fn of(
    unit: &Unit,
    ids: impl IntoIterator<Item = EmployeeId>,
) -> Result<Vec<(EmployeeId, String)>> {
    let employees = unit.rows(Entity).filter(ID.is_any_of(ids));
    employees.columns(&["id", "employee_number"]).await
}
