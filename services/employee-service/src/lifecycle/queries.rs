//! Locking the people whom a leaving or a return moves, and the table `past_employments`.

use sea_orm::{
    ColumnTrait,
    sea_query::{Expr, ExprTrait},
};
use serde_json::json;
use unit_of_work::{Result, TenantScope, Tracked, Unit, tenant_sql};

use crate::employees::model::{
    Employee, EmployeeId, Status,
    employee::{Column, Entity, ID, MANAGER},
};

/// Leaves out those who have left, since they keep the manager that they had.
async fn lock_staff(unit: &Unit, condition: Expr) -> Result<Vec<Tracked<Employee>>> {
    let has_not_left = Column::Status.ne(Status::Terminated);
    let staff = unit.rows(Entity).filter(condition.and(has_not_left));
    unit.lock_all(staff).await
}

/// Returns this one employee, or nobody if they have left.
pub async fn lock_successor(unit: &Unit, id: EmployeeId) -> Result<Vec<Tracked<Employee>>> {
    lock_staff(unit, ID.is(id)).await
}

pub async fn lock_reports(unit: &Unit, manager_id: EmployeeId) -> Result<Vec<Tracked<Employee>>> {
    lock_staff(unit, MANAGER.is(manager_id)).await
}

/// Those who got another manager when this person left, and whom HR has not moved since.
pub async fn lock_handed_over(unit: &Unit, leaver: &Employee) -> Result<Vec<Tracked<Employee>>> {
    let pattern = json!([{ "leaverId": leaver.id, "employment": leaver.employment }]);

    // The first condition is that of the index `ix_employees_handed_over`.
    let condition = Expr::cust_with_values("handovers <> '[]' AND handovers @> $1", [pattern]);
    lock_staff(unit, condition).await
}

/// An employee's own row has only their latest employment, so a rehire stores the one before it.
pub async fn save_past_employment(unit: &Unit, ended: &Employee) -> Result<()> {
    let sql = tenant_sql!(
        "INSERT INTO past_employments
             (tenant_id, employee_id, employment, start_date, last_day, never_started)
         VALUES ($1, $2, $3, $4, $5, $6)"
    );
    let values = [
        ended.id.into(),
        ended.employment.into(),
        ended.first_day().into(),
        ended.last_day.into(),
        ended.never_started.into(),
    ];
    unit.run(sql, values).await?;
    Ok(())
}

/// A voided person counts in no report, for any of their employments.
pub async fn void_past_employments(unit: &Unit, id: EmployeeId) -> Result<()> {
    let sql = tenant_sql!(
        "UPDATE past_employments
         SET never_started = true
         WHERE tenant_id = $1 AND employee_id = $2"
    );
    unit.run(sql, [id.into()]).await?;
    Ok(())
}
