//! The order in which one employee's plans and dates take effect.

use chrono::NaiveDate;
use unit_of_work::Tracked;

use crate::{
    employees::model::Employee,
    plans::model::{Action, Plan, PlanId, PlanStatus},
};

/// What the calendar asks for next.
pub enum Due<'a> {
    /// Their start date has come, or their last day has passed.
    Transition,

    Plan(&'a mut Tracked<Plan>),
}

impl<'a> Due<'a> {
    /// Returns one thing at a time and in the order of the days, so that downtime changes no
    /// outcome. On one day, a start or an end goes before a plan.
    pub fn next(
        employee: &Employee,
        plans: &'a mut [Tracked<Plan>],
        today: NaiveDate,
    ) -> Option<Self> {
        let transition_day = employee.next_transition_day().filter(|day| *day <= today);
        let first_plan = plans
            .iter_mut()
            .filter(|plan| plan.status == PlanStatus::Planned && plan.effective_on <= today)
            .min_by_key(|plan| SortKey::of(plan, employee.on_leave));

        match (transition_day, first_plan) {
            (Some(day), Some(plan)) if plan.effective_on < day => Some(Self::Plan(plan)),
            (Some(_), _) => Some(Self::Transition),
            (None, plan) => plan.map(Self::Plan),
        }
    }
}

/// A plan's position among those that are due. The fields are compared in this order.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct SortKey {
    day: NaiveDate,

    /// The end of a running leave goes first, to make room for one that starts on the same day.
    yields_to_end_of_leave: bool,

    id: PlanId,
}

impl SortKey {
    pub(super) fn of(plan: &Plan, is_on_leave: bool) -> Self {
        let ends_the_leave = is_on_leave && plan.action == Action::EndLeave;
        Self {
            day: plan.effective_on,
            yields_to_end_of_leave: !ends_the_leave,
            id: plan.id,
        }
    }
}
