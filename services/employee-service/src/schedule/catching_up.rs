//! Bringing one employee up to date, one due change at a time.
//!
//! Plans for the same day may depend on each other. If Ada is to report to Ben, who reports to her
//! today and is to move elsewhere, then her plan closes a cycle until his is applied. So when a
//! plan would close a cycle, the people above the new manager are brought up to date first. They
//! wait on a stack, and each is put on it only once. If the cycle is still there afterwards, the
//! plan fails.

use std::collections::HashSet;

use service_host::Unit;
use unit_of_work::{Result, TenantScope, Tracked};

use crate::{
    employees::{
        model::{Employee, EmployeeId},
        queries::org_chart,
    },
    hiring,
    lifecycle::transitions,
    plans::{
        self,
        model::{Plan, PlanId},
        rules::Due,
    },
};

/// Applies all that is due for an employee, and commits.
pub async fn catch_up(unit: Unit, id: EmployeeId) -> Result<()> {
    let mut stack = vec![id];
    let mut seen = HashSet::from([id]);
    let mut failed_plans = Vec::new();
    org_chart::lock(&unit).await?;

    while let Some(&current) = stack.last() {
        let mut employee = unit.lock::<Employee>(current).await?;
        let mut plans = plans::queries::lock_waiting(&unit, current).await?;

        match Due::next(&employee, &mut plans, unit.today()) {
            None => {
                stack.pop();
            }
            Some(Due::Transition) => {
                let before = Employee::clone(&employee);
                employee
                    .apply(|employee| employee.apply_due_transition(unit.now(), unit.today()))?;
                transitions::save(&unit, &mut employee, &before).await?;
            }
            Some(Due::Plan(plan)) => {
                let mut go_first = chain_if_cycle(&unit, plan).await?;
                go_first.retain(|other| !seen.contains(other));
                if go_first.is_empty() {
                    let failed = apply_or_fail(&unit, plan, &mut employee).await?;
                    failed_plans.extend(failed);
                } else {
                    seen.extend(&go_first);
                    stack.extend(go_first);
                }
            }
        }
    }
    unit.commit().await?;

    for plan in failed_plans {
        tracing::warn!(?plan, "a plan could not be applied; its reason says why");
        metrics::counter!("plans_failed_total").increment(1);
    }
    Ok(())
}

/// The plan's manager and everyone above them, if the plan's own employee is among those.
async fn chain_if_cycle(unit: &Unit, plan: &Plan) -> Result<Vec<EmployeeId>> {
    let Some(manager_id) = plan.new_manager() else {
        return Ok(Vec::new());
    };

    let chain = org_chart::with_their_managers(unit, vec![manager_id])
        .ids()
        .await?;
    if chain.contains(&plan.employee_id) {
        Ok(chain)
    } else {
        Ok(Vec::new())
    }
}

/// Returns the plan's id if a rule refused it. The plan is then saved as Failed, and nothing else
/// of the attempt stays.
async fn apply_or_fail(
    unit: &Unit,
    plan: &mut Tracked<Plan>,
    employee: &mut Tracked<Employee>,
) -> Result<Option<PlanId>> {
    unit.savepoint().await?;
    let outcome = if plan.is_a_hire() {
        hiring::applying::start_planned_job(unit, plan, employee).await
    } else {
        plans::applying::apply(unit, plan, employee).await
    };
    let refusal = match outcome {
        Ok(()) => return Ok(None),
        Err(error) if plans::applying::is_refusal(&error) => error,
        Err(error) => return Err(error),
    };

    // The attempt may have changed the plan in memory too, so it is read again.
    unit.roll_back_to_savepoint().await?;
    let mut failed = unit.lock::<Plan>(plan.id).await?;
    failed.apply(|plan| Ok(plan.fail(&refusal)))?;
    unit.save(&mut failed).await?;
    Ok(Some(failed.id))
}
