//! The present staff, and who reports to whom among them.

use std::collections::HashMap;

use api_types::employees::{DirectoryFilter, DirectoryTop};
use sea_orm::{
    FromQueryResult,
    sea_query::{Expr, ExprTrait},
};
use unit_of_work::{Result, Rows, TenantScope, tenant_sql, text};

use crate::employees::model::{
    Employee, EmployeeId,
    employee::{Entity, ID, MANAGER},
};

/// The condition of the index `ix_employees_top`.
macro_rules! is_present {
    () => {
        "status = ANY ('{Active,OnLeave,Offboarding}')"
    };
}

/// What the directory shows of a person. A work address that is also their personal one is left
/// out. The addresses are compared as well as their keys, since a record that waits for a key
/// still has an unclean one.
const SHOWN_TEXT: &str = "without_joiners(concat_ws(
    ' ',
    first_name,
    last_name,
    CASE WHEN personal_email IS NULL
           OR (email_key <> personal_email_key AND lower_case(email) <> lower_case(personal_email))
         THEN email END,
    job_title,
    department
))";

/// Fewer people with no manager than this are named by their ids. The query that reads them has
/// the same number as its limit.
const MAX_LISTED_WITHOUT_MANAGER: usize = 200;

#[derive(FromQueryResult)]
struct Found {
    id: EmployeeId,
}

fn present(scope: &impl TenantScope) -> Rows<'_, Entity> {
    scope.rows(Entity).filter(Expr::cust(is_present!()))
}

/// The present staff who meet the filters.
pub async fn matching<'a>(
    scope: &'a impl TenantScope,
    filter: &DirectoryFilter,
) -> Result<Rows<'a, Entity>> {
    let mut query = present(scope).filter(text::matching_in(SHOWN_TEXT, filter.q.as_deref()));

    if let Some(ids) = &filter.manager_ids {
        let is_named = ID.is_any_of(ids.0.iter().copied().map(EmployeeId::from_uuid));
        let present_managers = present(scope).filter(is_named).ids().await?;
        query = query.filter(MANAGER.is_any_of(present_managers));
    }
    if let Some(id) = filter.upwards_from {
        let chain = upwards_from(scope, EmployeeId::from_uuid(id)).await?;
        query = query.filter(ID.is_any_of(chain));
    }
    if let Some(top) = filter.top {
        query = query.filter(at_the_top(scope, top).await?);
    }
    Ok(query)
}

/// Those of these employees' managers who are present.
pub async fn managers_of(
    scope: &impl TenantScope,
    employees: &[Employee],
) -> Result<Vec<Employee>> {
    let is_manager = ID.is_any_of(employees.iter().filter_map(|employee| employee.manager_id));
    present(scope).filter(is_manager).all().await
}

/// Someone, and their managers for as far as those are present.
async fn upwards_from(scope: &impl TenantScope, id: EmployeeId) -> Result<Vec<EmployeeId>> {
    let sql = tenant_sql!(concat!(
        "WITH RECURSIVE chain (id, manager_id) AS (
             SELECT NULL::uuid, $2::uuid
             UNION
             SELECT above.id, above.manager_id
             FROM chain
             JOIN employees above ON above.id = chain.manager_id
             WHERE tenant_id = $1 AND ",
        is_present!(),
        ")
         SELECT id
         FROM chain
         WHERE id IS NOT NULL"
    ));
    let chain: Vec<Found> = scope.query(sql, [id.into()]).await?;
    Ok(chain.into_iter().map(|found| found.id).collect())
}

/// The condition for those with no manager, or with one who is yet to start. Nobody is under a
/// leaver, whose reports have been given another manager.
async fn at_the_top(scope: &impl TenantScope, top: DirectoryTop) -> Result<Expr> {
    let under_joiners_sql = tenant_sql!(
        "SELECT id
         FROM employees
         WHERE manager_id = ANY (ARRAY(
             SELECT id
             FROM employees
             WHERE status = 'Onboarding' AND tenant_id = $1
         ))"
    );
    let under_joiners: Vec<Found> = scope.query(under_joiners_sql, []).await?;

    // A few people are named by their ids, or the planner may read everyone in the order of names
    // to find them.
    let without_manager_sql = tenant_sql!(concat!(
        "SELECT id
         FROM employees
         WHERE tenant_id = $1 AND manager_id IS NULL AND ",
        is_present!(),
        " LIMIT 200"
    ));
    let without_manager: Vec<Found> = scope.query(without_manager_sql, []).await?;

    let listed = under_joiners.iter().chain(&without_manager);
    let mut is_at_the_top = ID.is_any_of(listed.map(|found| found.id));
    if without_manager.len() >= MAX_LISTED_WITHOUT_MANAGER {
        is_at_the_top = is_at_the_top.or(Expr::cust("manager_id IS NULL"));
    }

    let has_reports = Expr::cust(concat!(
        "EXISTS (
             SELECT
             FROM employees below
             WHERE below.manager_id = employees.id AND below.",
        is_present!(),
        ")"
    ));
    Ok(match top {
        DirectoryTop::Leaders => is_at_the_top.and(has_reports),
        DirectoryTop::Others => is_at_the_top.and(has_reports.not()),
    })
}

/// How many of the present staff report to each of these employees. Those with none are left out.
pub async fn report_counts(
    scope: &impl TenantScope,
    employees: &[Employee],
) -> Result<HashMap<EmployeeId, i64>> {
    #[derive(FromQueryResult)]
    struct Team {
        manager_id: EmployeeId,
        count: i64,
    }

    let sql = tenant_sql!(concat!(
        "SELECT manager_id, count(*)
         FROM employees
         WHERE tenant_id = $1 AND manager_id = ANY ($2) AND ",
        is_present!(),
        " GROUP BY manager_id"
    ));
    let ids: Vec<EmployeeId> = employees.iter().map(|employee| employee.id).collect();
    let teams: Vec<Team> = scope.query(sql, [ids.into()]).await?;

    let counts = teams.into_iter().map(|team| (team.manager_id, team.count));
    Ok(counts.collect())
}
