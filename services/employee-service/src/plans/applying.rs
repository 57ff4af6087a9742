//! Applying a plan whose day has come. A request, an import and the schedule share this.

use unit_of_work::{Error, Result, TenantScope, Tracked, Unit};

use super::{
    model::{Plan, Superseded},
    queries,
};
use crate::employees::{
    model::{Employee, JobField},
    queries::{
        addresses,
        managers::{self, MANAGER_CYCLE, TERMINATED_MANAGER},
    },
};

/// Applies a plan that is not a hire's, and saves both records. Such a plan makes nobody leave or
/// come back, so nothing follows for other records. It needs the org chart's lock.
pub async fn apply(
    unit: &Unit,
    plan: &mut Tracked<Plan>,
    employee: &mut Tracked<Employee>,
) -> Result<()> {
    let today = unit.today();
    let superseded = if plan.effective_on < today {
        queries::superseded(unit, employee.id, plan.effective_on).await?
    } else {
        Vec::new()
    };
    check_manager(unit, plan, &superseded).await?;

    let before = Employee::clone(employee);
    plan.apply(|plan| plan.apply_to(employee, &superseded, today))?;
    addresses::check(unit, Some(&before), employee).await?;

    unit.save(employee).await?;
    unit.save(plan).await
}

/// Whether a rule refused the plan. Any other error says nothing about the plan itself.
pub fn is_refusal(error: &Error) -> bool {
    matches!(
        error,
        Error::Invalid { .. } | Error::Conflict { .. } | Error::Duplicate(_)
    )
}

/// Checks the plan's manager on each day for which the plan holds.
async fn check_manager(unit: &Unit, plan: &Plan, superseded: &[Superseded]) -> Result<()> {
    let Some(manager_id) = plan.new_manager() else {
        return Ok(());
    };
    let holds_until = superseded
        .iter()
        .find(|past| past.field == JobField::Manager)
        .map(|past| past.until);

    match managers::check(unit, plan.employee_id, manager_id).await {
        // Today's chart says nothing about days that are over.
        Err(Error::Invalid {
            code: MANAGER_CYCLE | TERMINATED_MANAGER,
            ..
        }) if holds_until.is_some() => {}
        checked => checked?,
    }

    let days = plan.effective_on..holds_until.unwrap_or(unit.today());
    managers::check_on_past_days(unit, days, plan.employee_id, manager_id).await
}
