//! Doing what the calendar asks of one employee: their start, their plans and their last day.

use service_host::Unit;
use unit_of_work::{Error, Result, TenantScope, Tracked};

use crate::{
    db::Context,
    domain::{Due, Employee, EmployeeId, Plan, PlanId},
    hiring::possible_manager,
};

/// Applies a plan and saves both. Needs the org chart's lock.
pub async fn carry_out(unit: &Unit, plan: &mut Tracked<Plan>, employee: &mut Tracked<Employee>) -> Result<()> {
    let (context, was) = (Context(unit), employee.status);
    let named = plan.changes.as_ref().and_then(|changes| changes.manager_id.flatten());
    let is_manager_lost = plan.is_a_hire() && possible_manager(&context, employee.id, named).await? != named;
    if let Some(manager_id) = named.filter(|_| !is_manager_lost) {
        context.check_manager(employee.id, manager_id).await?;
    }
    plan.apply(|plan| {
        if is_manager_lost {
            plan.leave_manager_out();
        }
        plan.carry_out(employee, unit.today())
    })?;
    context.save_in_chart(employee, was).await?;
    unit.save(plan).await
}

/// Every replica may try: all is read again under the locks, so each thing happens once.
pub async fn catch_up(unit: Unit, id: EmployeeId) -> Result<()> {
    let (context, mut failed) = (Context(&unit), Vec::new());
    context.lock_org_chart().await?;
    loop {
        let (mut employee, mut plans) = (unit.lock::<Employee>(id).await?, context.lock_plans(id).await?);
        match Due::next(&employee, &mut plans, unit.today()) {
            None => break,
            Some(Due::Turn) => {
                let was = employee.status;
                employee.apply(|employee| employee.turn_date_over(unit.today()))?;
                context.save_in_chart(&mut employee, was).await?;
            }
            Some(Due::Plan(plan)) => failed.extend(apply_or_fail(&unit, plan, &mut employee).await?),
        }
    }
    unit.commit().await?;
    for plan in failed {
        tracing::warn!(?plan, "a plan could not be applied; its reason says why");
        metrics::counter!("plans_failed_total").increment(1);
    }
    Ok(())
}

/// Gives the plan's id if a rule refused it.
async fn apply_or_fail(
    unit: &Unit,
    plan: &mut Tracked<Plan>,
    employee: &mut Tracked<Employee>,
) -> Result<Option<PlanId>> {
    unit.savepoint().await?;
    match carry_out(unit, plan, employee).await {
        Err(refusal @ (Error::Invalid { .. } | Error::Conflict { .. } | Error::Duplicate(_))) => {
            unit.roll_back_to_savepoint().await?;
            let mut plan = unit.lock::<Plan>(plan.id).await?;
            plan.apply(|plan| Ok(plan.fail(&refusal)))?;
            unit.save(&mut plan).await.map(|()| Some(plan.id))
        }
        outcome => outcome.map(|()| None),
    }
}
