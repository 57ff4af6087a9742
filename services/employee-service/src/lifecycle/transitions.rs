//! What follows for other records when someone leaves, is reinstated or is rehired.
//!
//! Two things must always hold: nobody who works here is under a leaver, and no plan outlives its
//! employment. So whatever may end an employment or bring someone back saves through [`save`].
//!
//! - When someone leaves, their reports go to the successor, or else to the leaver's manager.
//!   Their waiting plans are cancelled.
//! - When they are reinstated, both are undone, except where something else has happened since.
//! - When they are rehired, neither is undone, and the ended employment is stored.
//!
//! Call all of these with the org chart locked.

use std::collections::HashMap;

use unit_of_work::{Result, TenantScope, Tracked, Unit};

use super::queries;
use crate::{
    employees::{
        model::{Employee, EmployeeId, Handover, Status},
        queries::{managers, org_chart::with_their_managers},
    },
    plans,
};

// What the history of a report says about their new manager.
pub const MANAGER_LEFT: &str = "Their manager left.";
pub const MANAGER_REINSTATED: &str = "Their manager was reinstated.";

/// Saves an employee who may just have left or come back, with all that follows.
pub async fn save(unit: &Unit, employee: &mut Tracked<Employee>, before: &Employee) -> Result<()> {
    unit.save(employee).await?;

    let had_left = before.status == Status::Terminated;
    let has_left = employee.status == Status::Terminated;
    if has_left && !had_left {
        hand_reports_over(unit, employee).await?;
        cancel_plans_of(unit, &[employee]).await?;
    }
    if had_left && !has_left {
        move_past_leavers(unit, employee).await?;
        if employee.employment == before.employment {
            give_reports_back(unit, employee).await?;
        }
        follow_return(unit, employee, before).await?;
    }
    Ok(())
}

/// Does what follows a reinstatement or a rehire, apart from the org chart.
pub async fn follow_return(unit: &Unit, employee: &Employee, before: &Employee) -> Result<()> {
    if employee.employment == before.employment {
        restore_plans_of(unit, employee).await
    } else {
        queries::save_past_employment(unit, before).await
    }
}

pub async fn cancel_plans_of(unit: &Unit, leavers: &[&Employee]) -> Result<()> {
    if leavers.is_empty() {
        return Ok(());
    }

    let ids = leavers.iter().map(|leaver| leaver.id).collect();
    let mut plans = plans::queries::lock_waiting_of_many(unit, ids).await?;
    for plan in &mut plans {
        if let Some(leaver) = leavers.iter().find(|leaver| leaver.id == plan.employee_id) {
            plan.apply(|plan| Ok(plan.follow_leaving(leaver)))?;
        }
    }
    unit.save_all(&mut plans).await
}

async fn restore_plans_of(unit: &Unit, reinstated: &Employee) -> Result<()> {
    let mut plans = plans::queries::lock_all(unit, reinstated.id).await?;
    for plan in &mut plans {
        plan.apply(|plan| Ok(plan.follow_reinstatement(reinstated, unit.today())))?;
    }
    unit.save_all(&mut plans).await
}

async fn hand_reports_over(unit: &Unit, leaver: &Employee) -> Result<()> {
    let named = Vec::from_iter(leaver.successor_id);
    let successor_chain = with_their_managers(unit, named).all().await?;
    let successor_id = successor_chain
        .iter()
        .find(|person| Some(person.id) == leaver.successor_id)
        .filter(|successor| successor.status != Status::Terminated)
        .map(|successor| successor.id);

    // A successor who is below the leaver takes the leaver's position, or they would come under
    // their own reports.
    if let Some(successor_id) = successor_id
        && successor_chain.iter().any(|above| above.id == leaver.id)
    {
        let successor = queries::lock_successor(unit, successor_id).await?;
        move_reports(unit, successor, leaver, leaver.manager_id).await?;
    }

    let reports = queries::lock_reports(unit, leaver.id).await?;
    move_reports(unit, reports, leaver, successor_id.or(leaver.manager_id)).await
}

/// The move counts from the day on which the leaver was gone, which may be in the past.
async fn move_reports(
    unit: &Unit,
    mut reports: Vec<Tracked<Employee>>,
    leaver: &Employee,
    new_manager_id: Option<EmployeeId>,
) -> Result<()> {
    let today = unit.today();
    let gone_from = leaver.gone_from(today);
    let above_new_manager = match new_manager_id {
        Some(id) if !reports.is_empty() => {
            managers::chain_during(unit, id, gone_from..today).await?
        }
        _ => HashMap::new(),
    };

    for report in &mut reports {
        let handover = Handover::of(leaver, report.manager_id);
        report.apply(|report| Ok(report.hand_over([handover], new_manager_id)))?;
        report.note(Some(MANAGER_LEFT));

        // Someone who was above their new manager since then would have managed themselves on
        // those days.
        let counts_from = if above_new_manager.contains_key(&report.id) {
            today
        } else {
            gone_from
        };
        report.set_effective_on(counts_from, &[])?;
    }
    unit.save_all(&mut reports).await
}

/// For someone who comes back, and whose manager may have left meanwhile.
async fn move_past_leavers(unit: &Unit, employee: &mut Tracked<Employee>) -> Result<()> {
    let manager = Vec::from_iter(employee.manager_id);
    let above = with_their_managers(unit, manager).all().await?;

    let has_moved = employee.apply(|employee| Ok(employee.move_past_leavers(&above)))?;
    if has_moved {
        employee.note(Some("Their manager had left."));
    }
    unit.save(employee).await
}

async fn give_reports_back(unit: &Unit, reinstated: &Employee) -> Result<()> {
    let handed_over = queries::lock_handed_over(unit, reinstated).await?;
    let (reports, successors): (Vec<_>, Vec<_>) = handed_over
        .into_iter()
        .partition(|report| report.manager_before(reinstated) == Some(reinstated.id));
    return_to(unit, reinstated.id, reports, reinstated).await?;

    // A successor who rose from further below goes last, since their own manager was under them
    // until now.
    for successor in successors {
        if let Some(manager_id) = successor.manager_before(reinstated) {
            return_to(unit, manager_id, vec![successor], reinstated).await?;
        }
    }
    Ok(())
}

/// Gives reports back to a manager who is still here. Someone who has since come to be above that
/// manager stays where they are.
async fn return_to(
    unit: &Unit,
    manager_id: EmployeeId,
    mut reports: Vec<Tracked<Employee>>,
    reinstated: &Employee,
) -> Result<()> {
    let chain = with_their_managers(unit, vec![manager_id]).all().await?;
    let manager_has_left = chain
        .iter()
        .any(|person| person.id == manager_id && person.status == Status::Terminated);
    if manager_has_left {
        return Ok(());
    }

    reports.retain(|report| chain.iter().all(|above| above.id != report.id));
    for report in &mut reports {
        report.apply(|report| Ok(report.undo_handover(reinstated)))?;
        report.note(Some(MANAGER_REINSTATED));
    }
    unit.save_all(&mut reports).await
}
