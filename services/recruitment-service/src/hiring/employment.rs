//! Bringing an employee's applications and their openings in line with the employee's state.

use contracts::employee::EmployeeState;
use unit_of_work::{Result, Unit};

use super::{model::Employment, queries};
use crate::{
    applications::model::{Application, EmployeeId},
    openings::{self, model::Opening},
};

pub async fn follow_state(unit: &Unit, state: &EmployeeState, version: i64) -> Result<()> {
    // A voided employee's state names no application, but one may be linked to them.
    if state.application_id.is_none() && !state.is_voided() {
        return Ok(());
    }

    let employee_id = EmployeeId::from_uuid(state.employee_id);
    queries::lock_employee(unit, employee_id).await?;
    queries::store_employment(unit, employee_id, Employment::of(state, version)).await?;
    let employments = queries::employments_of(unit, employee_id).await?;

    // The applications are read twice, since their openings must be locked before them.
    let their_applications = || queries::applications_of(unit, employee_id, state.application_id);
    let unlocked = their_applications().all().await?;
    let opening_ids = unlocked
        .iter()
        .map(|application| application.opening_id)
        .collect();
    let their_openings = openings::queries::with_ids(unit, opening_ids);
    let mut openings = unit.lock_all::<Opening>(their_openings).await?;
    let mut applications = unit.lock_all::<Application>(their_applications()).await?;

    for opening in &mut openings {
        for application in &mut applications {
            if application.opening_id == opening.id {
                Application::follow(application, opening, state, &employments)?;
            }
        }
    }

    unit.save_all(&mut applications).await?;
    unit.save_all(&mut openings).await
}
