//! What became of each application's hire. It is kept for longer than the inbox remembers.

use unit_of_work::{Result, TenantScope, Tracked, tenant_sql};

use super::{
    Context,
    employee::{ApplicationId, EmployeeId},
    held_hire,
};
use crate::domain::{HeldHire, HireRecord};

/// Call these with the org chart locked.
impl Context<'_> {
    pub async fn hire_record(&self, application_id: ApplicationId) -> Result<Option<HireRecord>> {
        let sql = tenant_sql!("SELECT * FROM hires WHERE tenant_id = $1 AND application_id = $2");
        Ok(self.0.query(sql, [application_id.into()]).await?.pop())
    }

    pub async fn save_hire_record(&self, record: &HireRecord) -> Result<()> {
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
        self.0.run(sql, values).await.map(drop)
    }

    /// Drops the titles and addresses that an erased person's hires gave or replaced.
    pub async fn forget_hire_changes(&self, employee_id: EmployeeId) -> Result<()> {
        let sql = tenant_sql!(
            "UPDATE hires SET changes = '{}' WHERE tenant_id = $1 AND employee_id = $2"
        );
        self.0.run(sql, [employee_id.into()]).await.map(drop)
    }

    /// The application's held hire, whatever became of it.
    pub async fn lock_held_hire(
        &self,
        application_id: ApplicationId,
    ) -> Result<Option<Tracked<HeldHire>>> {
        let id = HeldHire::id_for(application_id, self.0.tenant());
        self.0.try_lock(id).await
    }

    pub async fn lock_held_hires_of(
        &self,
        employee_id: EmployeeId,
    ) -> Result<Vec<Tracked<HeldHire>>> {
        self.0
            .lock_all(
                self.0
                    .rows(held_hire::Entity)
                    .filter(held_hire::EMPLOYEE.is(employee_id)),
            )
            .await
    }
}

/// The hires that led to an employee.
pub async fn hires_of(
    scope: &impl TenantScope,
    employee_id: EmployeeId,
) -> Result<Vec<HireRecord>> {
    let sql = tenant_sql!("SELECT * FROM hires WHERE tenant_id = $1 AND employee_id = $2");
    scope.query(sql, [employee_id.into()]).await
}
