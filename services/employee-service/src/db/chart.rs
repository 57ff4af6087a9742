//! Who reports to whom, among the present staff.

use std::collections::HashMap;

use sea_orm::{
    FromQueryResult,
    sea_query::{Expr, ExprTrait},
};
use unit_of_work::{Result, Rows, TenantScope, tenant_sql};

use super::employee::{EmployeeId, Entity, ID};

/// As in the index `ix_employees_top`.
macro_rules! is_present {
    () => {
        "status = ANY ('{Active,OnLeave,Offboarding}')"
    };
}

#[derive(FromQueryResult)]
struct Found {
    id: EmployeeId,
}

pub fn present(scope: &impl TenantScope) -> Rows<'_, Entity> {
    scope.rows(Entity).filter(Expr::cust(is_present!()))
}

/// Someone, and their managers for as far as those are present.
pub async fn upwards_from(scope: &impl TenantScope, id: EmployeeId) -> Result<Vec<EmployeeId>> {
    let sql = tenant_sql!(concat!(
        "WITH RECURSIVE line (id, manager_id) AS (
             SELECT NULL::uuid, $2::uuid UNION
             SELECT above.id, above.manager_id FROM line JOIN employees above ON above.id = line.manager_id
             WHERE tenant_id = $1 AND ",
        is_present!(),
        ") SELECT id FROM line WHERE id IS NOT NULL"
    ));
    Ok(scope
        .query::<Found>(sql, [id.into()])
        .await?
        .into_iter()
        .map(|found| found.id)
        .collect())
}

/// Those with no manager, or with one who is yet to start. A leaver's reports have been given
/// another.
pub async fn at_the_top(scope: &impl TenantScope, has_reports: bool) -> Result<Expr> {
    let sql = tenant_sql!(
        "SELECT id FROM employees
         WHERE manager_id = ANY (ARRAY(SELECT id FROM employees WHERE status = 'Onboarding' AND tenant_id = $1))"
    );
    let mut named = scope.query::<Found>(sql, []).await?;
    // A few are named by their ids, or the planner may read everyone in the order of names to find
    // them.
    let sql = tenant_sql!(concat!(
        "SELECT id FROM employees WHERE tenant_id = $1 AND manager_id IS NULL AND ",
        is_present!(),
        " LIMIT 200"
    ));
    let unmanaged = scope.query::<Found>(sql, []).await?;
    let are_all_named = unmanaged.len() < 200;
    named.extend(unmanaged);
    let is_named = ID.is_any_of(named.into_iter().map(|found| found.id));
    let is_at_the_top = if are_all_named {
        is_named
    } else {
        is_named.or(Expr::cust("manager_id IS NULL"))
    };
    let leads = Expr::cust(concat!(
        "EXISTS (SELECT FROM employees below WHERE below.manager_id = employees.id AND below.",
        is_present!(),
        ")"
    ));
    Ok(is_at_the_top.and(if has_reports { leads } else { leads.not() }))
}

pub async fn report_counts(
    scope: &impl TenantScope,
    ids: Vec<EmployeeId>,
) -> Result<HashMap<EmployeeId, i64>> {
    #[derive(FromQueryResult)]
    struct Team {
        manager_id: EmployeeId,
        count: i64,
    }
    let sql = tenant_sql!(concat!(
        "SELECT manager_id, count(*) FROM employees WHERE tenant_id = $1 AND manager_id = ANY ($2) AND ",
        is_present!(),
        " GROUP BY manager_id"
    ));
    Ok(scope
        .query::<Team>(sql, [ids.into()])
        .await?
        .into_iter()
        .map(|team| (team.manager_id, team.count))
        .collect())
}
