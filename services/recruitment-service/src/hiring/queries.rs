//! The locks of a hire, and the `employments` table.

use sea_orm::sea_query::ExprTrait;
use unit_of_work::{Result, Rows, TenantScope, Tracked, Unit, any_of, tenant_sql};
use uuid::Uuid;

use super::model::Employment;
use crate::{
    applications::model::{
        self as application, Application, ApplicationId, CANDIDATE, EMPLOYEE, EmployeeId, OPENING,
    },
    openings::model::Opening,
};

pub struct LockedHire {
    pub application: Tracked<Application>,
    pub opening: Tracked<Opening>,
}

impl LockedHire {
    /// Locks an application's opening, and then the application.
    pub async fn lock(unit: &Unit, id: ApplicationId) -> Result<Self> {
        let opening_id = unit.get::<Application>(id).await?.opening_id;
        let opening = unit.lock(opening_id).await?;
        let application = unit.lock(id).await?;
        Ok(Self {
            application,
            opening,
        })
    }

    pub async fn save(&mut self, unit: &Unit) -> Result<()> {
        unit.save(&mut self.application).await?;
        unit.save(&mut self.opening).await
    }
}

/// The first lock of any work on what is known of an employee. They have no row here to lock.
pub async fn lock_employee(unit: &Unit, id: EmployeeId) -> Result<()> {
    unit.lock_tenant(&format!("employee {}", id.uuid())).await
}

/// All that has been heard of an employee.
pub async fn employments_of(unit: &Unit, id: EmployeeId) -> Result<Vec<Employment>> {
    let sql = tenant_sql!(
        "SELECT *
         FROM employments
         WHERE tenant_id = $1 AND employee_id = $2"
    );
    unit.query(sql, [id.into()]).await
}

/// Stores a state, unless a newer one of the same employment is stored.
pub async fn store_employment(unit: &Unit, id: EmployeeId, heard: Employment) -> Result<()> {
    let sql = tenant_sql!(
        "INSERT INTO employments
         VALUES ($2, $3, $1, $4, $5, $6, $7, $8)
         ON CONFLICT (employee_id, employment, tenant_id) DO UPDATE
         SET version = $4, start_date = $5, last_day = $6, has_ended = $7, never_started = $8
         WHERE employments.version <= $4"
    );
    let values = [
        id.into(),
        heard.employment.into(),
        heard.version.into(),
        heard.start_date.into(),
        heard.last_day.into(),
        heard.has_ended.into(),
        heard.never_started.into(),
    ];
    unit.run(sql, values).await?;
    Ok(())
}

/// The applications that are linked to an employee, and the one that their state has `named`.
pub fn applications_of(
    unit: &Unit,
    id: EmployeeId,
    named: Option<Uuid>,
) -> Rows<'_, application::Entity> {
    let is_theirs = EMPLOYEE.is(id).or(any_of("id", named));
    unit.rows(application::Entity).filter(is_theirs)
}

/// Refuses a hire if its candidate holds a seat of the same opening by another application, and has
/// not left that job. The opening must be locked.
pub async fn require_no_other_seat(unit: &Unit, application: &Application) -> Result<()> {
    let to_same_opening = unit
        .rows(application::Entity)
        .filter(CANDIDATE.is(application.candidate_id))
        .filter(OPENING.is(application.opening_id))
        .all()
        .await?;

    for other in to_same_opening {
        if other.id == application.id || !other.holds_seat() {
            continue;
        }
        let employments = match other.employee_id {
            Some(employee_id) => employments_of(unit, employee_id).await?,
            None => Vec::new(),
        };
        other.require_to_have_left(&employments)?;
    }
    Ok(())
}
