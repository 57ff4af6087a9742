//! Which plans a row with an `effectiveOn` asks for, beyond those that its person has.

use chrono::NaiveDate;
use unit_of_work::{Error, Result, Tracked};

use crate::domain::{Action, Details, Employee, Plan, PlanStatus};

/// A person's plans for their present employment, oldest first.
pub struct Calendar<'a> {
    pub employee: &'a Employee,
    pub plans: &'a [Tracked<Plan>],
}

impl Calendar<'_> {
    fn waiting_until(&self, day: NaiveDate) -> Vec<&Plan> {
        let plans = self.plans.iter().map(|plan| &**plan);
        let mut waiting = Vec::from_iter(
            plans.filter(|plan| plan.status == PlanStatus::Planned && plan.effective_on <= day),
        );
        waiting.sort_by_key(|plan| plan.effective_on);
        waiting
    }

    fn on(&self, day: NaiveDate) -> impl Iterator<Item = &Plan> {
        self.plans
            .iter()
            .map(|plan| &**plan)
            .filter(move |plan| plan.effective_on == day)
    }

    /// The employee as the waiting plans will have left them on that day.
    pub fn expected_on(&self, day: NaiveDate) -> Result<Employee> {
        with_plans(self.employee, self.waiting_until(day))
    }

    /// The row's values that are news for that day. A value that was planned for it once is not
    /// planned again, whatever became of the plan, or each import would overrule what HR has done
    /// since.
    pub fn changes(
        &self,
        day: NaiveDate,
        given: Details,
        warnings: &mut Vec<Error>,
    ) -> Result<Details> {
        let expected = self.expected_on(day)?;
        let lacking = given.differing_from(&expected);
        let asked_for = with_plans(&expected, self.on(day))?;
        let mut changes = lacking.clone().differing_from(&asked_for);
        if changes != lacking {
            let message = "had a plan with these values, which was cancelled, failed or was overtaken; no second one is made";
            warnings.push(Error::invalid("effectiveOn", message));
        }
        let applied_since = self
            .plans
            .iter()
            .filter(|plan| plan.status == PlanStatus::Applied && plan.effective_on > day);
        for field in applied_since
            .filter_map(|plan| plan.changes.as_ref())
            .flat_map(Details::job_fields)
        {
            if changes.take_job_field(field).is_some() {
                warnings.push(Error::invalid(
                    field,
                    "is not stored, since a plan for a later day has changed it",
                ));
            }
        }
        Ok(changes)
    }

    /// Whether these values are planned already, but only for an earlier day than this.
    pub fn has_earlier(&self, day: NaiveDate, given: &Details) -> Result<bool> {
        let is_news_for =
            |employee: &Employee| given.clone().differing_from(employee) != Details::default();
        Ok(self.on(day).next().is_none()
            && is_news_for(self.employee)
            && !is_news_for(&self.expected_on(day)?))
    }

    /// The plan that makes them be on leave from that day, or not, if one is needed.
    pub fn leave_action(&self, day: NaiveDate, wants_leave: bool) -> Option<Action> {
        let last = self
            .waiting_until(day)
            .into_iter()
            .rfind(|plan| plan.action != Action::Update);
        let is_on_leave = last.map_or(self.employee.on_leave, |plan| {
            plan.action == Action::StartLeave
        });
        let action = if wants_leave {
            Action::StartLeave
        } else {
            Action::EndLeave
        };
        (is_on_leave != wants_leave && self.on(day).all(|plan| plan.action != action))
            .then_some(action)
    }
}

/// Whether a waiting plan would be undone wholly by a new one for the same day.
pub fn is_replaced_by(old: &Plan, new: &Plan, employee: &Employee) -> Result<bool> {
    let is_a_rival = old.status == PlanStatus::Planned
        && old.effective_on == new.effective_on
        && !old.is_a_hire();
    if !is_a_rival || old.action != Action::Update || new.action != Action::Update {
        return Ok(false);
    }
    Ok(with_plans(employee, [old, new])? == with_plans(employee, [new])?)
}

fn with_plans<'a>(
    employee: &Employee,
    plans: impl IntoIterator<Item = &'a Plan>,
) -> Result<Employee> {
    let mut employee = employee.clone();
    for changes in plans.into_iter().filter_map(|plan| plan.changes.clone()) {
        employee.take_details(changes)?;
    }
    Ok(employee)
}
