//! What became of each application's hire. It is kept for longer than the inbox remembers.

use chrono::{DateTime, Utc};
use sea_orm::FromQueryResult;
use unit_of_work::{Result, TenantScope, tenant_sql};
use uuid::Uuid;

use super::{
    Context,
    employee::{ApplicationId, EmployeeId},
};

#[derive(FromQueryResult)]
pub struct HireRecord {
    pub employee_id: Option<EmployeeId>,
    /// 0 if the hire is for none, and unknown if an older release applied it.
    pub employment: Option<i32>,
    pub rescinded_at_utc: Option<DateTime<Utc>>,
}

impl Context<'_> {
    /// Call it with the org chart locked.
    pub async fn hire_record(&self, application_id: ApplicationId) -> Result<Option<HireRecord>> {
        let sql = tenant_sql!("SELECT * FROM hires WHERE tenant_id = $1 AND application_id = $2");
        Ok(self.0.query(sql, [application_id.into()]).await?.pop())
    }

    pub async fn record_hire(
        &self,
        application_id: ApplicationId,
        employee_id: EmployeeId,
        employment: i32,
    ) -> Result<()> {
        let sql = tenant_sql!(
            "INSERT INTO hires (tenant_id, application_id, employee_id, employment) VALUES ($1, $2, $3, $4)
             ON CONFLICT (application_id, tenant_id) DO UPDATE SET employee_id = $3, employment = $4, rescinded_at_utc = NULL"
        );
        self.0.run(sql, [application_id.into(), employee_id.into(), employment.into()]).await.map(drop)
    }

    pub async fn record_rescission(&self, application_id: ApplicationId, at: DateTime<Utc>) -> Result<()> {
        let sql = tenant_sql!(
            "INSERT INTO hires (tenant_id, application_id, rescinded_at_utc) VALUES ($1, $2, $3)
             ON CONFLICT (application_id, tenant_id) DO UPDATE SET rescinded_at_utc = $3"
        );
        self.0.run(sql, [application_id.into(), at.into()]).await.map(drop)
    }

    pub async fn has_standing_hire(&self, employee_id: EmployeeId, employment: i32) -> Result<bool> {
        let sql = tenant_sql!(
            "SELECT FROM hires WHERE tenant_id = $1 AND employee_id = $2 AND employment = $3 AND rescinded_at_utc IS NULL"
        );
        Ok(self.0.run(sql, [employee_id.into(), employment.into()]).await? > 0)
    }
}

/// The applications whose hires led to an employee.
pub async fn applications_of(scope: &impl TenantScope, employee_id: EmployeeId) -> Result<Vec<Uuid>> {
    #[derive(FromQueryResult)]
    struct Hire {
        application_id: Uuid,
    }
    let sql = tenant_sql!("SELECT application_id FROM hires WHERE tenant_id = $1 AND employee_id = $2");
    Ok(scope.query(sql, [employee_id.into()]).await?.into_iter().map(|hire: Hire| hire.application_id).collect())
}
