//! Planned leaves: each starts before it ends, and none overlaps the one before it.

use chrono::NaiveDate;
use unit_of_work::{Result, Tracked};

use super::order::SortKey;
use crate::{
    employees::{model::Employee, rules::dates_out_of_order},
    plans::model::{Action, Plan},
};

impl Plan {
    /// Checks a new plan that starts or ends a leave. `last_leave_day` is when the employee's
    /// latest leave began, or ended if it has.
    pub fn require_leave_in_order(
        &self,
        employee: &Employee,
        last_leave_day: Option<NaiveDate>,
        waiting: &[Tracked<Self>],
    ) -> Result<()> {
        match self.action {
            Action::Update => return Ok(()),
            Action::EndLeave if employee.on_leave => {
                self.require_not_before(last_leave_day, "their leave began")?;
            }
            Action::StartLeave if !employee.on_leave => {
                if last_leave_day > employee.first_day() {
                    self.require_not_before(last_leave_day, "their last leave ended")?;
                } else if employee.employed {
                    self.require_not_before(employee.first_day(), "their employment began")?;
                }
            }
            Action::EndLeave | Action::StartLeave => {}
        }

        let plans = waiting.iter().map(|plan| &**plan).chain([self]);
        if let Some(ReversedLeave { start, end }) = find_reversed_leave(employee, plans)
            && (self.id == end.id || self.id == start.id)
        {
            let message = format!(
                "would make a leave end on {}, before it starts on {}; \
                 plan a leave's start first, and its end for a later day",
                end.effective_on, start.effective_on
            );
            return Err(dates_out_of_order("effectiveOn", message));
        }
        Ok(())
    }

    fn require_not_before(&self, earliest: Option<NaiveDate>, event: &str) -> Result<()> {
        if let Some(earliest) = earliest
            && self.effective_on < earliest
        {
            let message =
                format!("is before {earliest}, when {event}; give that day or a later one");
            return Err(dates_out_of_order("effectiveOn", message));
        }
        Ok(())
    }
}

/// An end that has no leave to end, with the later start that then has no end.
struct ReversedLeave<'a> {
    start: &'a Plan,
    end: &'a Plan,
}

/// Plays the plans through in the order in which they would be applied.
fn find_reversed_leave<'a>(
    employee: &Employee,
    plans: impl Iterator<Item = &'a Plan>,
) -> Option<ReversedLeave<'a>> {
    let mut remaining: Vec<&Plan> = plans.filter(|plan| plan.action != Action::Update).collect();
    let mut on_leave = employee.on_leave;
    let mut stray_end = None;
    let mut open_start = None;

    while let Some(next) =
        (0..remaining.len()).min_by_key(|index| SortKey::of(remaining[*index], on_leave))
    {
        let plan = remaining.swap_remove(next);
        match plan.action {
            Action::EndLeave if on_leave => open_start = None,
            Action::EndLeave => stray_end = Some(plan),
            _ => open_start = Some(plan),
        }
        on_leave = plan.action == Action::StartLeave;
    }

    let end = stray_end?;
    let start = open_start?;
    (end.effective_on < start.effective_on).then_some(ReversedLeave { start, end })
}
