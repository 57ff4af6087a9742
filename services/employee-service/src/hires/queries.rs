//! The SQL and the locks for hires. Whoever writes a hire's record must have the org chart locked.

use sea_orm::ColumnTrait;
use unit_of_work::{Result, Rows, TenantScope, Tracked, Unit, tenant_sql};

use super::model::{
    HeldHire, HeldHireStatus, HireRecord,
    held_hire::{Column, EMPLOYEE, Entity},
};
use crate::employees::model::{ApplicationId, EmployeeId};

pub async fn find_record(unit: &Unit, application_id: ApplicationId) -> Result<Option<HireRecord>> {
    let sql = tenant_sql!(
        "SELECT *
         FROM hires
         WHERE tenant_id = $1 AND application_id = $2"
    );
    Ok(unit.query(sql, [application_id.into()]).await?.pop())
}

/// The hires that led to an employee.
pub async fn records_of(
    scope: &impl TenantScope,
    employee_id: EmployeeId,
) -> Result<Vec<HireRecord>> {
    let sql = tenant_sql!(
        "SELECT *
         FROM hires
         WHERE tenant_id = $1 AND employee_id = $2"
    );
    scope.query(sql, [employee_id.into()]).await
}

pub async fn save_record(unit: &Unit, record: &HireRecord) -> Result<()> {
    let sql = tenant_sql!(
        "INSERT INTO hires (tenant_id, application_id, employee_id, employment, started_employment,
                            hired_at_utc, rescinded_at_utc, changes, changed_at_version)
         VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)
         ON CONFLICT (application_id, tenant_id) DO UPDATE
         SET employee_id = $3, employment = $4, started_employment = $5,
             hired_at_utc = $6, rescinded_at_utc = $7, changes = $8, changed_at_version = $9"
    );
    let values = [
        record.application_id.into(),
        record.employee_id.into(),
        record.employment.into(),
        record.started_employment.into(),
        record.hired_at_utc.into(),
        record.rescinded_at_utc.into(),
        record.changes.clone().into(),
        record.changed_at_version.into(),
    ];
    unit.run(sql, values).await?;
    Ok(())
}

/// Drops the titles and addresses that an erased person's hires gave or replaced.
pub async fn forget_changes(unit: &Unit, employee_id: EmployeeId) -> Result<()> {
    let sql = tenant_sql!(
        "UPDATE hires
         SET changes = '{}'
         WHERE tenant_id = $1 AND employee_id = $2"
    );
    unit.run(sql, [employee_id.into()]).await?;
    Ok(())
}

/// The held hires that wait for HR: all of them, or those about one employee.
pub fn waiting(scope: &impl TenantScope, employee_id: Option<EmployeeId>) -> Rows<'_, Entity> {
    scope
        .rows(Entity)
        .filter(Column::Status.eq(HeldHireStatus::Held))
        .filter_if(employee_id, |id| EMPLOYEE.is(id))
}

/// The held hires about an employee, whatever became of them.
pub fn held_of(scope: &impl TenantScope, employee_id: EmployeeId) -> Rows<'_, Entity> {
    scope.rows(Entity).filter(EMPLOYEE.is(employee_id))
}

pub async fn lock_held_of(unit: &Unit, employee_id: EmployeeId) -> Result<Vec<Tracked<HeldHire>>> {
    unit.lock_all(held_of(unit, employee_id)).await
}

/// The application's held hire, whatever became of it.
pub async fn lock_held(
    unit: &Unit,
    application_id: ApplicationId,
) -> Result<Option<Tracked<HeldHire>>> {
    let id = HeldHire::id_for(application_id, unit.tenant());
    unit.try_lock(id).await
}
