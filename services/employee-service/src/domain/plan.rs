//! A change that is entered ahead, and what it does on its day.

use chrono::NaiveDate;
use sea_orm::FromQueryResult;
use unit_of_work::{Aggregate, Announcement, Error, Result, Tracked};

use super::{Action, Change, Details, Employee, EmployeeId, Plan, PlanId, PlanStatus, Status};

#[derive(Debug)]
pub enum PlanChange {
    Planned,
    Applied,
    Cancelled,
    Failed,
    Erased,
}

/// A field of the job that is settled from a later day than a plan's, so that the plan corrects only the days between.
#[derive(FromQueryResult)]
pub struct Superseded {
    pub field: String,
    /// Its value on the plan's day.
    pub was: Option<String>,
    pub until: NaiveDate,
}

/// What the calendar asks for next.
pub enum Due<'a> {
    Turn,
    Plan(&'a mut Tracked<Plan>),
}

impl<'a> Due<'a> {
    /// One thing at a time and in the order of the days, so that downtime changes no outcome.
    pub fn next(employee: &Employee, plans: &'a mut [Tracked<Plan>], today: NaiveDate) -> Option<Self> {
        let due = plans.iter_mut().filter(|plan| plan.status == PlanStatus::Planned && plan.effective_on <= today);
        // A leave that ends makes room for one that starts on the same day.
        let plan =
            due.min_by_key(|plan| (plan.effective_on, plan.action != Action::EndLeave || !employee.on_leave, plan.id));
        // A new job that starts straight after the last day keeps them on.
        let precedes = |plan: &Plan, turn| {
            plan.effective_on < turn
                || (plan.effective_on == turn && plan.is_a_hire() && employee.status == Status::Offboarding)
        };
        match (employee.next_turn().filter(|turn| *turn <= today), plan) {
            (Some(turn), Some(plan)) if precedes(plan, turn) => Some(Self::Plan(plan)),
            (Some(_), _) => Some(Self::Turn),
            (None, plan) => plan.map(Self::Plan),
        }
    }
}

impl Plan {
    pub fn make(
        id: PlanId,
        employee: &Employee,
        action: Action,
        effective_on: NaiveDate,
        changes: Option<Details>,
    ) -> Result<(Self, PlanChange)> {
        employee.require_not_erased()?;
        let changes = changes.filter(|changes| *changes != Details::default());
        match (action == Action::Update, &changes) {
            (true, None) => return Err(Error::invalid("changes", "must name at least one field, for an Update")),
            (false, Some(_)) => return Err(Error::invalid("changes", "are for an Update only; make two plans")),
            _ => {}
        }
        let (employee_id, employment) = (employee.id, employee.employment);
        let plan = Self { id, employee_id, employment, action, effective_on, changes, ..Self::default() };
        plan.require_employed(employee).map(|()| (plan, PlanChange::Planned))
    }

    pub fn is_a_hire(&self) -> bool {
        self.application_id.is_some()
    }

    pub fn new_manager(&self) -> Option<EmployeeId> {
        self.changes.as_ref().and_then(|changes| changes.manager_id.flatten())
    }

    fn require_employed(&self, employee: &Employee) -> Result<()> {
        let is_gone = employee.never_started || employee.last_day < Some(self.effective_on);
        if employee.status == Status::Terminated && is_gone {
            let message = "the employee has left by that day; reinstate or rehire them, and plan it again";
            return Err(Error::conflict("employee_terminated", message));
        }
        if employee.employment != self.employment {
            let message = "the plan was for an employment that has ended; plan it again if it still holds";
            return Err(Error::conflict("employee_terminated", message));
        }
        Ok(())
    }

    /// Runs the usual rule. If that refuses, neither of the two may be saved.
    pub fn carry_out(
        &mut self,
        employee: &mut Tracked<Employee>,
        superseded: &[Superseded],
        today: NaiveDate,
    ) -> Result<PlanChange> {
        let (day, mut changes) = (self.effective_on, self.changes.clone().unwrap_or_default());
        let fields = if day < today { changes.job_fields() } else { Vec::new() };
        let corrections: Vec<_> =
            superseded.iter().filter_map(|past| Some((past, changes.take_job_field(&past.field)?))).collect();
        let has_changed = if self.is_a_hire() {
            Employee::start_new_job(employee, changes, day, today)?
        } else {
            self.require_employed(employee)?;
            employee.apply(|employee| match self.action {
                Action::Update => employee.edit(changes),
                Action::StartLeave => employee.start_leave(),
                Action::EndLeave => employee.end_leave(),
            })?
        };
        // What is so already may still have been so since an earlier day.
        if !has_changed && !fields.is_empty() {
            employee.restate(Change::Updated, None)?;
        }
        if has_changed || !fields.is_empty() {
            employee.count_from(day, &fields)?;
            for (past, value) in corrections {
                employee.held_until(&past.field, [past.was.clone().into(), value], past.until);
            }
            employee.note(Some(format!("By plan {}.", self.id.uuid())));
        }
        (self.status, self.employment) = (PlanStatus::Applied, employee.employment);
        Ok(PlanChange::Applied)
    }

    /// For a hire's job, which begins though its manager can no longer be one.
    pub fn leave_manager_out(&mut self) {
        self.changes.iter_mut().for_each(|changes| changes.manager_id = None);
        self.reason = Some("The hire's manager has left or is below this person, and was left out.".to_owned());
    }

    pub fn fail(&mut self, refusal: &Error) -> PlanChange {
        (self.status, self.reason) = (PlanStatus::Failed, Some(refusal.to_string()));
        PlanChange::Failed
    }

    /// It keeps the reason for its failure.
    pub fn dismiss(&mut self) -> Result<PlanChange> {
        Error::require(self.status, &[PlanStatus::Failed], "dismiss the plan")?;
        self.status = PlanStatus::Cancelled;
        Ok(PlanChange::Cancelled)
    }

    pub fn cancel(&mut self, reason: Option<String>) -> Result<PlanChange> {
        Error::require(self.status, &[PlanStatus::Planned], "cancel the plan")?;
        (self.status, self.reason) = (PlanStatus::Cancelled, reason);
        Ok(PlanChange::Cancelled)
    }
}

impl Aggregate for Plan {
    const KIND: &'static str = "plan";
    type Change = PlanChange;

    fn announcement(&self, _: &PlanChange) -> Option<Announcement> {
        None
    }
}
