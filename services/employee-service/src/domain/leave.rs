//! Leaves: each starts before it ends, and none overlaps the one before it.

use chrono::NaiveDate;
use unit_of_work::{Error, Result, Tracked};

use super::{
    Action, Change, Employee, Plan,
    Status::{self, Active, Offboarding, OnLeave},
    lifecycle::out_of_order,
};

impl Employee {
    pub fn start_leave(&mut self) -> Result<Change> {
        self.set_leave(true, [Active, OnLeave], "start a leave")
            .map(|()| Change::LeaveStarted)
    }

    pub fn end_leave(&mut self) -> Result<Change> {
        self.set_leave(false, [OnLeave, Active], "end a leave")
            .map(|()| Change::LeaveEnded)
    }

    fn set_leave(&mut self, on_leave: bool, [from, to]: [Status; 2], action: &str) -> Result<()> {
        Error::require(self.status, &[from, Offboarding], action)?;
        if self.on_leave == on_leave {
            let state = if on_leave {
                "on leave already; end that one first"
            } else {
                "not on leave"
            };
            return Err(Error::conflict(
                "illegal_transition",
                format!("cannot {action}: the employee is {state}"),
            ));
        }
        self.leave_to_resume = on_leave;
        self.set_status(if self.status == Offboarding {
            Offboarding
        } else {
            to
        });
        Ok(())
    }
}

impl Plan {
    /// For a new plan. `last_leave_day` is when the employee's latest leave began, or ended if it
    /// has.
    pub fn require_leave_in_order(
        &self,
        employee: &Employee,
        last_leave_day: Option<NaiveDate>,
        waiting: &[Tracked<Self>],
    ) -> Result<()> {
        let (earliest, what) = match (self.action, employee.on_leave) {
            (Action::Update, _) => return Ok(()),
            (Action::EndLeave, true) => (last_leave_day, "their leave began"),
            (Action::StartLeave, false) if last_leave_day > employee.first_day() => {
                (last_leave_day, "their last leave ended")
            }
            (Action::StartLeave, false) if employee.employed => {
                (employee.first_day(), "their employment began")
            }
            _ => (None, ""),
        };
        if let Some(earliest) = earliest.filter(|earliest| self.effective_on < *earliest) {
            let message =
                format!("is before {earliest}, when {what}; give that day or a later one");
            return Err(out_of_order("effectiveOn", message));
        }
        let plans = waiting.iter().map(|plan| &**plan).chain([self]);
        match end_before_its_start(employee.on_leave, plans) {
            Some((end, start)) if self.id == end.id || self.id == start.id => {
                let end = end.effective_on;
                let start = start.effective_on;
                let way = "plan a leave's start first, and its end for a later day";
                let message =
                    format!("would make a leave end on {end}, before it starts on {start}; {way}");
                Err(out_of_order("effectiveOn", message))
            }
            _ => Ok(()),
        }
    }
}

/// An end that has no leave to end, with the later start that then has no end.
fn end_before_its_start<'a>(
    mut on_leave: bool,
    plans: impl Iterator<Item = &'a Plan>,
) -> Option<(&'a Plan, &'a Plan)> {
    let mut plans = Vec::from_iter(plans.filter(|plan| plan.action != Action::Update));
    let mut stray_end = None;
    let mut open_start = None;
    while let Some(place) = (0..plans.len()).min_by_key(|place| plans[*place].turn(on_leave)) {
        let plan = plans.swap_remove(place);
        match (plan.action, on_leave) {
            (Action::EndLeave, false) => stray_end = Some(plan),
            (Action::EndLeave, true) => open_start = None,
            _ => open_start = Some(plan),
        }
        on_leave = plan.action == Action::StartLeave;
    }
    stray_end
        .zip(open_start)
        .filter(|(end, start)| end.effective_on < start.effective_on)
}
