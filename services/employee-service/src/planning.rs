//! Doing what the calendar asks of one employee: their start, their plans and their last day.

use std::collections::HashSet;

use chrono::Days;
use service_host::Unit;
use unit_of_work::{Error, Result, TenantScope, Tracked};

use crate::{
    db::{Context, past::AsOf},
    domain::{Due, Employee, EmployeeId, Plan, PlanId, Superseded},
};

/// Applies a plan and saves both. Needs the org chart's lock.
pub async fn carry_out(
    unit: &Unit,
    plan: &mut Tracked<Plan>,
    employee: &mut Tracked<Employee>,
) -> Result<()> {
    let context = Context(unit);
    let before = Employee::clone(employee);
    let day = plan.effective_on;
    let mut superseded = Vec::new();
    let mut is_manager_lost = false;
    if plan.is_a_hire() {
        is_manager_lost = context
            .possible_manager(employee.id, plan.new_manager(), day)
            .await?
            != plan.new_manager();
    } else {
        if day < unit.today() {
            superseded = AsOf {
                day,
                ends: unit.start_of(day + Days::new(1)),
            }
            .superseded(unit, employee.id)
            .await?;
        }
        check_manager(unit, plan, &superseded).await?;
    }
    plan.apply(|plan| {
        if is_manager_lost {
            plan.leave_manager_out();
        }
        plan.carry_out(employee, &superseded, unit.today())
    })?;
    context.check_addresses(Some(&before), employee).await?;
    context.save_transition(employee, &before).await?;
    if let Some(application_id) = plan.application_id
        && let Some(mut record) = context.hire_record(application_id).await?
    {
        record.note_job(&plan.changes.clone().unwrap_or_default(), &before, employee);
        context.save_hire_record(&record).await?;
    }
    unit.save(plan).await
}

/// Checks the plan's manager on each day for which the plan holds.
async fn check_manager(unit: &Unit, plan: &Plan, superseded: &[Superseded]) -> Result<()> {
    let context = Context(unit);
    let Some(manager_id) = plan.new_manager() else {
        return Ok(());
    };
    let holds_until = superseded
        .iter()
        .find(|past| past.field == "managerId")
        .map(|past| past.until);
    match context.check_manager(plan.employee_id, manager_id).await {
        // Today's chart says nothing about days that are over.
        Err(Error::Invalid {
            code: "manager_cycle" | "terminated_manager",
            ..
        }) if holds_until.is_some() => {}
        checked => checked?,
    }
    let days = plan.effective_on..holds_until.unwrap_or(unit.today());
    context
        .check_manager_on(days, plan.employee_id, manager_id)
        .await
}

/// Every replica may try: all is read again under the locks, so each thing happens once.
pub async fn catch_up(unit: Unit, id: EmployeeId) -> Result<()> {
    let context = Context(&unit);
    let mut failed = Vec::new();
    let mut waiting = vec![id];
    let mut met = HashSet::from([id]);
    context.lock_org_chart().await?;
    while let Some(&id) = waiting.last() {
        let mut employee = unit.lock::<Employee>(id).await?;
        let mut plans = context.lock_plans(id).await?;
        match Due::next(&employee, &mut plans, unit.today()) {
            None => waiting.truncate(waiting.len() - 1),
            Some(Due::Turn) => {
                let before = Employee::clone(&employee);
                employee.apply(|employee| employee.turn_date_over(unit.now(), unit.today()))?;
                context.save_transition(&mut employee, &before).await?;
            }
            Some(Due::Plan(plan)) => {
                // The others' plans go first, since one of them may open the cycle that this one
                // would close.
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
    let Some(manager_id) = plan.new_manager() else {
        return Ok(Vec::new());
    };
    let above = context.with_their_managers(vec![manager_id]).ids().await?;
    Ok(if above.contains(&plan.employee_id) {
        above
    } else {
        Vec::new()
    })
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
