//! What a prepared row does to its employee.
//!
//! The dates decide, and the status adds what they cannot say, such as a leave. A row runs the same
//! rules as requests do, in this order: its comeback, its details, a leave's start or end, and the
//! end of the employment.
//!
//! [`preview`] runs them on a copy, to find out whether the row can stand. [`create`] and
//! [`update`] run them on the record that is to be saved, where each leaves its event.

use api_types::employees::EmployeePatch;
use chrono::NaiveDate;
use unit_of_work::{Error, Result, Tracked};

use super::{chart::Chart, context::FileContext};
use crate::{
    employees::{
        model::{
            Employee, EmployeeId,
            Status::{Active, Offboarding, OnLeave, Onboarding, Terminated},
        },
        rules::{Change, Termination, patch},
    },
    import::model::{Comeback, EndSource, Row},
};

pub fn name_required() -> Error {
    Error::required("firstName", "is required for a new employee")
}

/// The employee as this row would leave them, apart from their manager, or the reason why it cannot
/// apply.
pub fn preview(
    row: &Row,
    id: EmployeeId,
    stored: Option<&Employee>,
    context: &FileContext,
) -> Result<Employee> {
    let today = context.today;
    let mut employee = match stored {
        Some(stored) => stored.clone(),
        None if row.details.first_name.is_none() => return Err(name_required()),
        None => enrol(row, id, row.details.clone(), today)?,
    };

    if let Some(comeback) = row.comeback {
        come_back(&mut employee, comeback, today)?;
    }
    apply_details(row, &mut employee, today)?;
    for step in status_steps(row, &employee, context)? {
        step.apply(&mut employee, today)?;
    }

    if stored.is_some_and(|stored| stored.start_date != employee.start_date) {
        employee.require_start_in_order()?;
    }
    Ok(employee)
}

pub fn create(
    row: &Row,
    id: EmployeeId,
    chart: &Chart,
    context: &FileContext,
) -> Result<Tracked<Employee>> {
    let details = EmployeePatch {
        manager_id: patch::set_manager(chart.manager_of(id)),
        ..row.details.clone()
    };
    let new = enrol(row, id, details, context.today)?;

    // No event may say that someone who has already left works here, or a subscriber would open an
    // account for them.
    let mut after = new.clone();
    for step in status_steps(row, &new, context)? {
        step.apply(&mut after, context.today)?;
    }
    if after.status == Terminated {
        after.kit_due = false;
        let mut leaver = Tracked::create((after, Change::Created))?;
        leaver.restate(Change::Terminated, None)?;
        return Ok(leaver);
    }

    let mut employee = Tracked::create((new, Change::Created))?;
    apply_status(row, &mut employee, context)?;
    Ok(employee)
}

pub fn update(
    row: &Row,
    employee: &mut Tracked<Employee>,
    chart: &Chart,
    context: &FileContext,
) -> Result<()> {
    let today = context.today;
    if let Some(comeback @ (Comeback::CancelTermination | Comeback::Reinstate)) = row.comeback {
        employee.apply(|employee| come_back(employee, comeback, today))?;
    }

    // A rehire and the details are one change, so that its event has the new job, as a hire's does.
    employee.apply(|employee| {
        let change = match row.comeback {
            Some(rehire @ Comeback::Rehire(_)) => come_back(employee, rehire, today)?,
            _ => Change::Updated,
        };
        apply_details(row, employee, today)?;
        chart.assign_manager(employee);
        Ok(change)
    })?;

    apply_status(row, employee, context)
}

fn enrol(row: &Row, id: EmployeeId, details: EmployeePatch, today: NaiveDate) -> Result<Employee> {
    let (mut employee, _) = Employee::enrol(id, details, today)?;

    // An export says so where the start date alone does not tell whether they have begun.
    let is_undated_joiner = row.status == Some(Onboarding) && employee.start_date.is_none();
    match row.started_early {
        Some(true) => employee.mark_as_started(today),
        Some(false) if is_undated_joiner => employee.await_start(),
        _ => {}
    }
    Ok(employee)
}

fn come_back(employee: &mut Employee, comeback: Comeback, today: NaiveDate) -> Result<Change> {
    match comeback {
        Comeback::CancelTermination => employee.cancel_termination(),
        Comeback::Reinstate => employee.reinstate(today),
        Comeback::Rehire(start) => employee.rehire(Some(start), today),
    }
}

fn apply_details(row: &Row, employee: &mut Employee, today: NaiveDate) -> Result<()> {
    let before = employee.clone();
    employee.apply_patch(row.details.clone())?;
    employee
        .postpone_if_moved(&before, today)
        .map_err(|refusal| Error::invalid("startDate", format!("is in the future; {refusal}")))
}

fn apply_status(row: &Row, employee: &mut Tracked<Employee>, context: &FileContext) -> Result<()> {
    for step in status_steps(row, employee, context)? {
        employee.apply(|employee| step.apply(employee, context.today))?;
    }
    Ok(())
}

/// One rule that a row's status or last day calls for.
enum StatusStep {
    StartLeave,
    EndLeave,
    CorrectLastDay(NaiveDate),
    Terminate {
        termination: Termination,
        is_fixed_term: bool,
    },
}

impl StatusStep {
    fn apply(self, employee: &mut Employee, today: NaiveDate) -> Result<Change> {
        match self {
            Self::StartLeave => employee.start_leave(),
            Self::EndLeave => employee.end_leave(),
            Self::CorrectLastDay(day) => employee.correct_last_day(day, today),
            Self::Terminate {
                termination,
                is_fixed_term,
            } => {
                // The flag is set afterwards, since a request's checks of a fixed term are not for
                // a file.
                let change = employee.terminate(termination, today)?;
                employee.fixed_term |= is_fixed_term;
                Ok(change)
            }
        }
    }
}

fn status_steps(
    row: &Row,
    employee: &Employee,
    context: &FileContext,
) -> Result<impl Iterator<Item = StatusStep> + use<>> {
    let leave = leave_step(row, employee);
    let ending = ending_step(row, employee, context)?;
    Ok(leave.into_iter().chain(ending))
}

fn leave_step(row: &Row, employee: &Employee) -> Option<StatusStep> {
    let wants_leave = row.wants_leave()?;
    match employee.status {
        Active | Offboarding if wants_leave && !employee.on_leave => Some(StatusStep::StartLeave),
        OnLeave | Offboarding if !wants_leave && employee.on_leave => Some(StatusStep::EndLeave),
        _ => None,
    }
}

fn ending_step(
    row: &Row,
    employee: &Employee,
    context: &FileContext,
) -> Result<Option<StatusStep>> {
    let today = context.today;
    let start_after_end = employee
        .first_day()
        .filter(|start| row.last_day.is_some_and(|last_day| last_day < *start));
    let never_started =
        row.says_terminated() && (start_after_end.is_some() || row.never_started == Some(true));

    if employee.status == Terminated {
        // Someone who never came was terminated before the day that the file has for it.
        let both_say_never_started = never_started && employee.never_started;
        return Ok(match row.last_day {
            Some(day) if both_say_never_started && day > today => None,
            Some(day) => Some(StatusStep::CorrectLastDay(day)),
            None => None,
        });
    }

    let has_ended = never_started || (row.says_terminated() && row.last_day <= Some(today));
    let last_day = if has_ended {
        // Today as the last day would only schedule the termination. With none, it ends now.
        row.last_day.or(row.effective_on).filter(|day| *day < today)
    } else if row.last_day.is_none() || row.last_day == employee.last_day {
        return Ok(None);
    } else if let Some(start) = start_after_end {
        let message = format!(
            "is before their start date, {start}; correct one of them, \
             or give the status Terminated for someone who never started"
        );
        return Err(Error::invalid("lastDay", message));
    } else {
        row.last_day
    };

    let is_contract_end = row.end_source == EndSource::Contract;
    Ok(Some(StatusStep::Terminate {
        termination: Termination {
            last_day,
            never_started,
            fixed_term: false,
            successor_id: None,
            decided_at: context.now,
        },
        is_fixed_term: row.fixed_term.unwrap_or(is_contract_end) && !never_started,
    }))
}
