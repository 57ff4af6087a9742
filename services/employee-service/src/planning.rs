//! Doing what the calendar asks of one employee: their start, their plans and their last day.

use std::collections::HashSet;

use chrono::Days;
use service_host::Unit;
use unit_of_work::{Error, Result, TenantScope, Tracked};

use crate::{
    db::{Context, past::AsOf},
    domain::{Due, Employee, EmployeeId, Plan, PlanId},
    hiring::possible_manager,
};

/// Applies a plan and saves both. Needs the org chart's lock.
pub async fn carry_out(unit: &Unit, plan: &mut Tracked<Plan>, employee: &mut Tracked<Employee>) -> Result<()> {
    let (context, was, named, day) = (Context(unit), employee.status, plan.new_manager(), plan.effective_on);
    let superseded = match day < unit.today() && !plan.is_a_hire() {
        true => AsOf { day, ends: unit.start_of(day + Days::new(1)) }.superseded(unit, employee.id).await?,
        false => Vec::new(),
    };
    let is_manager_lost = plan.is_a_hire() && possible_manager(&context, employee.id, named).await? != named;
    if let Some(manager_id) = named.filter(|_| !is_manager_lost) {
        let is_past = manager_id != employee.id && superseded.iter().any(|past| past.field == "managerId");
        match context.check_manager(employee.id, manager_id).await {
            // Today's chart says nothing about days that are over.
            Err(Error::Invalid { code: "manager_cycle" | "terminated_manager", .. }) if is_past => {}
            checked => checked?,
        }
    }
    plan.apply(|plan| {
        if is_manager_lost {
            plan.leave_manager_out();
        }
        plan.carry_out(employee, &superseded, unit.today())
    })?;
    context.save_in_chart(employee, was).await?;
    unit.save(plan).await
}

/// Every replica may try: all is read again under the locks, so each thing happens once.
pub async fn catch_up(unit: Unit, id: EmployeeId) -> Result<()> {
    let (context, mut failed) = (Context(&unit), Vec::new());
    let (mut waiting, mut met) = (vec![id], HashSet::from([id]));
    context.lock_org_chart().await?;
    while let Some(&id) = waiting.last() {
        let (mut employee, mut plans) = (unit.lock::<Employee>(id).await?, context.lock_plans(id).await?);
        match Due::next(&employee, &mut plans, unit.today()) {
            None => waiting.truncate(waiting.len() - 1),
            Some(Due::Turn) => {
                let was = employee.status;
                employee.apply(|employee| employee.turn_date_over(unit.today()))?;
                context.save_in_chart(&mut employee, was).await?;
            }
            Some(Due::Plan(plan)) => {
                // The others' plans go first, since one of them may open the cycle that this one would close.
                let mut cycle = cycle_closed_by(&context, plan).await?;
                cycle.retain(|other| met.insert(*other));
                if cycle.is_empty() {
                    failed.extend(apply_or_fail(&unit, plan, &mut employee).await?);
                }
                waiting.extend(cycle);
            }
        }
    }
    unit.commit().await?;
    for plan in failed {
        tracing::warn!(?plan, "a plan could not be applied; its reason says why");
        metrics::counter!("plans_failed_total").increment(1);
    }
    Ok(())
}

async fn cycle_closed_by(context: &Context<'_>, plan: &Plan) -> Result<Vec<EmployeeId>> {
    let Some(manager_id) = plan.new_manager() else { return Ok(Vec::new()) };
    let above = context.with_their_managers(vec![manager_id]).ids().await?;
    Ok(if above.contains(&plan.employee_id) { above } else { Vec::new() })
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
