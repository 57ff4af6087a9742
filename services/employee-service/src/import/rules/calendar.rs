//! Which plans a row with an `effectiveOn` asks for, beyond those that its person has.
//!
//! The same file may be imported every night, so a row must make its plan only once. Its values are
//! therefore compared with the person as they will be on that day, and not as they are today. A
//! value that was planned for that day once is not planned again, whatever became of the plan, or
//! each import would overrule what HR has done since.

use api_types::employees::EmployeePatch;
use chrono::NaiveDate;
use unit_of_work::{Error, Result, Tracked};

use crate::{
    employees::{model::Employee, rules::patch},
    plans::model::{Action, Plan, PlanStatus, StoredPatch},
};

/// A person, with the plans for their present employment, oldest first.
pub struct Calendar {
    pub employee: Tracked<Employee>,
    pub plans: Vec<Tracked<Plan>>,
}

impl Calendar {
    fn all_plans(&self) -> impl Iterator<Item = &Plan> {
        self.plans.iter().map(|plan| &**plan)
    }

    /// The plans for that day, whatever became of them.
    fn plans_on(&self, day: NaiveDate) -> impl Iterator<Item = &Plan> {
        self.all_plans()
            .filter(move |plan| plan.effective_on == day)
    }

    /// The plans that will be applied by that day, in their order.
    fn waiting_until(&self, day: NaiveDate) -> Vec<&Plan> {
        let mut waiting: Vec<&Plan> = self
            .all_plans()
            .filter(|plan| plan.status == PlanStatus::Planned && plan.effective_on <= day)
            .collect();
        waiting.sort_by_key(|plan| plan.effective_on);
        waiting
    }

    /// The employee's details as the waiting plans will have left them on that day.
    pub fn expected_on(&self, day: NaiveDate) -> Result<Employee> {
        with_plans(&self.employee, self.waiting_until(day))
    }

    /// Those of a row's values that need a new plan for that day.
    pub fn changes_to_plan(
        &self,
        day: NaiveDate,
        given: EmployeePatch,
        warnings: &mut Vec<Error>,
    ) -> Result<EmployeePatch> {
        let expected = self.expected_on(day)?;
        let lacking = patch::differing_from(given, &expected);

        let ever_planned = with_plans(&expected, self.plans_on(day))?;
        let mut changes = patch::differing_from(lacking.clone(), &ever_planned);
        if changes != lacking {
            let message = "had a plan with these values, \
                           which was cancelled, failed or was overtaken; no second one is made";
            warnings.push(Error::invalid("effectiveOn", message));
        }

        let fields_changed_since = self
            .all_plans()
            .filter(|plan| plan.status == PlanStatus::Applied && plan.effective_on > day)
            .filter_map(|plan| plan.changes.as_deref())
            .flat_map(patch::job_fields);
        for field in fields_changed_since {
            let dropped = patch::take_job_field(&mut changes, field);
            if dropped.is_some() {
                let message = "is not stored, since a plan for a later day has changed it";
                warnings.push(Error::invalid(field.name(), message));
            }
        }
        Ok(changes)
    }

    /// Whether these values are planned already, but only for an earlier day than this.
    pub fn is_planned_earlier(&self, day: NaiveDate, given: &EmployeePatch) -> Result<bool> {
        let has_them = |employee: &Employee| {
            let lacking = patch::differing_from(given.clone(), employee);
            patch::is_empty(&lacking)
        };

        if self.plans_on(day).next().is_some() || has_them(&self.employee) {
            return Ok(false);
        }
        Ok(has_them(&self.expected_on(day)?))
    }

    /// Returns the action, which starts or ends a leave, if it needs a new plan for that day.
    pub fn leave_to_plan(&self, day: NaiveDate, action: Action) -> Option<Action> {
        let waiting = self.waiting_until(day);
        let last_leave_plan = waiting.iter().rfind(|plan| plan.action != Action::Update);
        let will_be_on_leave = match last_leave_plan {
            Some(plan) => plan.action == Action::StartLeave,
            None => self.employee.on_leave,
        };

        let is_needed = will_be_on_leave != (action == Action::StartLeave);
        let was_ever_planned = self.plans_on(day).any(|plan| plan.action == action);
        (is_needed && !was_ever_planned).then_some(action)
    }

    /// Adds a waiting plan, and cancels those that it would wholly undo.
    pub fn add(&mut self, new: Tracked<Plan>) -> Result<()> {
        for old in &mut self.plans {
            if is_replaced_by(old, &new, &self.employee)? {
                let reason = "A file gave other values for that day.".to_owned();
                old.apply(|old| old.cancel(Some(reason)))?;
            }
        }
        self.plans.push(new);
        Ok(())
    }
}

fn is_replaced_by(old: &Plan, new: &Plan, employee: &Employee) -> Result<bool> {
    let waits_for_same_day =
        old.status == PlanStatus::Planned && old.effective_on == new.effective_on;
    let are_updates = old.action == Action::Update && new.action == Action::Update;
    if !waits_for_same_day || !are_updates || old.is_a_hire() {
        return Ok(false);
    }
    Ok(with_plans(employee, [old, new])? == with_plans(employee, [new])?)
}

/// A copy of the employee with these plans' details.
fn with_plans<'a>(
    employee: &Employee,
    plans: impl IntoIterator<Item = &'a Plan>,
) -> Result<Employee> {
    let mut copy = employee.clone();
    for plan in plans {
        if let Some(StoredPatch(changes)) = &plan.changes {
            copy.apply_patch(changes.clone())?;
        }
    }
    Ok(copy)
}
