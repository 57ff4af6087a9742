//! A change that is entered ahead, and what it does on its day.

use chrono::NaiveDate;
use sea_orm::FromQueryResult;
use unit_of_work::{Aggregate, Announcement, Error, Result, Tracked};

use super::{
    Action, Change, Details, Employee, EmployeeId, Plan, PlanId, PlanStatus, Status,
    rescission::RESCINDED,
};

#[derive(Debug)]
pub enum PlanChange {
    Planned,
    Applied,
    Cancelled,
    Restored,
    Failed,
    Erased,
}

/// A field of the job that is settled from a later day than a plan's, so that the plan corrects
/// only the days between.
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
    pub fn next(
        employee: &Employee,
        plans: &'a mut [Tracked<Plan>],
        today: NaiveDate,
    ) -> Option<Self> {
        let due = plans
            .iter_mut()
            .filter(|plan| plan.status == PlanStatus::Planned && plan.effective_on <= today);
        let plan = due.min_by_key(|plan| plan.turn(employee.on_leave));
        match (employee.next_turn().filter(|turn| *turn <= today), plan) {
            (Some(turn), Some(plan)) if plan.effective_on < turn => Some(Self::Plan(plan)),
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
        employee.require_changeable()?;
        let changes = changes.filter(|changes| *changes != Details::default());
        match (action == Action::Update, &changes) {
            (true, None) => {
                return Err(Error::invalid(
                    "changes",
                    "must name at least one field, for an Update",
                ));
            }
            (false, Some(_)) => {
                return Err(Error::invalid(
                    "changes",
                    "are for an Update only; make two plans",
                ));
            }
            _ => {}
        }
        let employee_id = employee.id;
        let employment = employee.employment;
        let plan = Self {
            id,
            employee_id,
            employment,
            action,
            effective_on,
            changes,
            ..Self::default()
        };
        plan.require_employed(employee)
            .map(|()| (plan, PlanChange::Planned))
    }

    /// Its place among the plans that are due. A leave that ends makes room for one that starts on
    /// the same day.
    pub(super) fn turn(&self, is_on_leave: bool) -> impl Ord + use<> {
        let ends_the_leave = is_on_leave && self.action == Action::EndLeave;
        (self.effective_on, !ends_the_leave, self.id)
    }

    pub fn is_a_hire(&self) -> bool {
        self.application_id.is_some()
    }

    pub fn new_manager(&self) -> Option<EmployeeId> {
        self.changes
            .as_ref()
            .and_then(|changes| changes.manager_id.flatten())
    }

    fn require_employed(&self, employee: &Employee) -> Result<()> {
        let is_gone = employee.never_started || employee.last_day < Some(self.effective_on);
        if employee.status == Status::Terminated && is_gone {
            let message =
                "the employee has left by that day; reinstate or rehire them, and plan it again";
            return Err(Error::conflict("employee_terminated", message));
        }
        if employee.employment != self.employment {
            let message =
                "the plan was for an employment that has ended; plan it again if it still holds";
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
        let day = self.effective_on;
        let mut changes = self.changes.clone().unwrap_or_default();
        let fields = if day < today {
            changes.job_fields()
        } else {
            Vec::new()
        };
        let corrections: Vec<_> = superseded
            .iter()
            .filter_map(|past| Some((past, changes.take_job_field(&past.field)?)))
            .collect();
        let has_changed = if self.is_a_hire() {
            employee.apply(|employee| self.start_job(employee, changes, today))?
        } else {
            self.require_employed(employee)?;
            employee.apply(|employee| match self.action {
                Action::Update => employee.edit(changes, today),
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

    /// A hire's job begins. It rehires a leaver only where HR confirmed that they come back.
    fn start_job(&self, employee: &mut Employee, job: Details, today: NaiveDate) -> Result<Change> {
        employee.take_details(job)?;
        if employee.status != Status::Terminated {
            return Ok(Change::Updated);
        }
        if !self.brings_back(employee) {
            let message = "the employee has left, and a plan brings nobody back; rehire them if they are to come";
            return Err(Error::conflict("employee_terminated", message));
        }
        Ok(employee.employ_again(self.effective_on, today))
    }

    /// HR's confirmation holds for the termination as it then stood, and not for one that was
    /// brought forward since.
    fn brings_back(&self, leaver: &Employee) -> bool {
        self.return_confirmed_at_utc > leaver.termination_decided_at_utc
            && leaver.require_changeable().is_ok()
    }

    /// For a termination that has just taken effect.
    pub fn follow_leaving(&mut self, leaver: &Employee) -> PlanChange {
        if self.status == PlanStatus::Planned && !self.brings_back(leaver) {
            self.status = PlanStatus::Cancelled;
            let reason = match self.return_confirmed_at_utc {
                Some(_) => {
                    "They left earlier than when HR confirmed their return. Rehire them if they are still to come."
                }
                None => "The employment ended.",
            };
            self.reason = Some(reason.to_owned());
            self.cancelled_on_leaving = true;
        }
        PlanChange::Cancelled
    }

    /// What the termination cancelled waits again, unless its day has passed.
    pub fn follow_reinstatement(&mut self, employee: &Employee, today: NaiveDate) -> PlanChange {
        if self.cancelled_on_leaving
            && self.employment == employee.employment
            && self.effective_on >= today
        {
            self.status = PlanStatus::Planned;
            self.reason = None;
            self.cancelled_on_leaving = false;
        }
        PlanChange::Restored
    }

    pub(super) fn follow_rescind(&mut self) -> PlanChange {
        if self.status == PlanStatus::Planned || self.cancelled_on_leaving {
            self.status = PlanStatus::Cancelled;
            self.reason = Some(RESCINDED.to_owned());
            self.cancelled_on_leaving = false;
        }
        PlanChange::Cancelled
    }

    /// For a hire's job, which begins though its manager can no longer be one.
    pub fn leave_manager_out(&mut self) {
        self.changes
            .iter_mut()
            .for_each(|changes| changes.manager_id = None);
        self.reason = Some(
            "The hire's manager has left or is below this person, and was left out.".to_owned(),
        );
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
