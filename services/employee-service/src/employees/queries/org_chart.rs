//! The lock on a tenant's org chart, and walking up the chart as it is today.

use sea_orm::sea_query::Expr;
use unit_of_work::{Result, Rows, TenantScope, Unit};

use crate::employees::model::{EmployeeId, employee::Entity};

const ORG_CHART: &str = "org chart";

/// For whatever changes who reports to whom, or decides who a person is. Two such changes at once
/// could each be sound alone and together make a cycle, or two records of one person.
pub async fn lock(unit: &Unit) -> Result<()> {
    unit.lock_tenant(ORG_CHART).await
}

/// For a new employee, who cannot close a cycle but whose manager must not leave meanwhile.
pub async fn lock_shared(unit: &Unit) -> Result<()> {
    unit.lock_tenant_shared(ORG_CHART).await
}

/// These employees and everyone above them.
pub fn with_their_managers(unit: &Unit, ids: Vec<EmployeeId>) -> Rows<'_, Entity> {
    let is_in_chain = "id = ANY (ARRAY(
        WITH RECURSIVE chain (id) AS (
            SELECT unnest($1)
            UNION
            SELECT (
                SELECT manager_id
                FROM employees
                WHERE id = chain.id
            )
            FROM chain
        )
        SELECT id
        FROM chain
    ))";
    unit.rows(Entity)
        .filter(Expr::cust_with_values(is_in_chain, [ids]))
}
