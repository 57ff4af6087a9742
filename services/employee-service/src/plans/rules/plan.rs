//! Making a plan, what it does on its day, and how it ends without being applied.

use api_types::employees::EmployeePatch;
use chrono::NaiveDate;
use unit_of_work::{Aggregate, Announcement, Error, Result, Tracked};

use crate::{
    employees::{
        model::{Employee, EmployeeId, JobField, Status},
        rules::{Change, patch},
    },
    plans::model::{Action, Plan, PlanId, PlanStatus, StoredPatch, Superseded},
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

impl Aggregate for Plan {
    const KIND: &'static str = "plan";

    type Change = PlanChange;

    /// Other services hear of a plan only through the employee's event, once it is applied.
    fn announcement(&self, _: &PlanChange) -> Option<Announcement> {
        None
    }
}

impl Plan {
    pub fn make(
        id: PlanId,
        employee: &Employee,
        action: Action,
        effective_on: NaiveDate,
        changes: Option<EmployeePatch>,
    ) -> Result<(Self, PlanChange)> {
        employee.require_changeable()?;

        let changes = changes.filter(|changes| !patch::is_empty(changes));
        if action == Action::Update && changes.is_none() {
            let message = "must name at least one field, for an Update";
            return Err(Error::invalid("changes", message));
        }
        if action != Action::Update && changes.is_some() {
            let message = "are for an Update only; make two plans";
            return Err(Error::invalid("changes", message));
        }

        let plan = Self {
            id,
            employee_id: employee.id,
            employment: employee.employment,
            action,
            effective_on,
            changes: changes.map(StoredPatch),
            ..Self::default()
        };
        plan.require_employed(employee)?;
        Ok((plan, PlanChange::Planned))
    }

    pub fn is_a_hire(&self) -> bool {
        self.application_id.is_some()
    }

    /// A copy of its changes. It is empty for a leave.
    pub fn patch(&self) -> EmployeePatch {
        self.changes.as_deref().cloned().unwrap_or_default()
    }

    pub fn new_manager(&self) -> Option<EmployeeId> {
        patch::new_manager(self.changes.as_deref()?)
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

    /// Applies the plan to the employee. If this fails, neither of the two may be saved.
    ///
    /// A `superseded` field keeps its present value. The plan's value for it goes only into the
    /// history, as one that held until the later day.
    pub fn apply_to(
        &mut self,
        employee: &mut Tracked<Employee>,
        superseded: &[Superseded],
        today: NaiveDate,
    ) -> Result<PlanChange> {
        let mut changes = self.patch();
        let mut backdated_fields = Vec::new();
        if self.effective_on < today {
            backdated_fields.extend(patch::job_fields(&changes).into_iter().map(JobField::name));
        }

        let mut corrections = Vec::new();
        for past in superseded {
            if let Some(value) = patch::take_job_field(&mut changes, past.field) {
                corrections.push((past, value));
            }
        }

        let has_changed = employee.apply(|employee| self.run_rule(employee, changes, today))?;
        if has_changed || !backdated_fields.is_empty() {
            // A value that they have already may still be new for the earlier days, so the history
            // needs an entry.
            if !has_changed {
                employee.restate(Change::Updated, None)?;
            }
            employee.set_effective_on(self.effective_on, &backdated_fields)?;
            for (past, value) in corrections {
                let was = past.was.clone().into();
                employee.held_until(past.field.name(), [was, value], past.until);
            }
            employee.note(Some(format!("By plan {}.", self.id.uuid())));
        }

        self.status = PlanStatus::Applied;
        self.employment = employee.employment;
        Ok(PlanChange::Applied)
    }

    fn run_rule(
        &self,
        employee: &mut Employee,
        changes: EmployeePatch,
        today: NaiveDate,
    ) -> Result<Change> {
        if self.is_a_hire() {
            return self.start_job(employee, changes, today);
        }

        self.require_employed(employee)?;
        match self.action {
            Action::Update => employee.edit(changes, today),
            Action::StartLeave => employee.start_leave(),
            Action::EndLeave => employee.end_leave(),
        }
    }

    /// Begins a hire's job. It rehires a leaver only where HR confirmed that they come back.
    fn start_job(
        &self,
        employee: &mut Employee,
        job: EmployeePatch,
        today: NaiveDate,
    ) -> Result<Change> {
        employee.apply_patch(job)?;
        if employee.status != Status::Terminated {
            return Ok(Change::Updated);
        }

        if !self.brings_back(employee) {
            let message = "the employee has left, and a plan brings nobody back; \
                           rehire them if they are to come";
            return Err(Error::conflict("employee_terminated", message));
        }
        Ok(employee.employ_again(self.effective_on, today))
    }

    /// HR's confirmation holds for the termination as it then stood, and not for one that was
    /// brought forward since.
    fn brings_back(&self, leaver: &Employee) -> bool {
        self.return_confirmed_at_utc > leaver.termination_decided_at_utc && leaver.is_changeable()
    }

    /// A termination that has just taken effect cancels a waiting plan, unless the plan is to bring
    /// the leaver back.
    pub fn follow_leaving(&mut self, leaver: &Employee) -> PlanChange {
        if self.status == PlanStatus::Planned && !self.brings_back(leaver) {
            let reason = if self.return_confirmed_at_utc.is_some() {
                "They left earlier than when HR confirmed their return. \
                 Rehire them if they are still to come."
            } else {
                "The employment ended."
            };
            self.status = PlanStatus::Cancelled;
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

    /// Cancels it so that no reinstatement brings it back. An applied plan stays as it is.
    pub fn cancel_for_good(&mut self, reason: &str) -> PlanChange {
        if self.status == PlanStatus::Planned || self.cancelled_on_leaving {
            self.status = PlanStatus::Cancelled;
            self.reason = Some(reason.to_owned());
            self.cancelled_on_leaving = false;
        }
        PlanChange::Cancelled
    }

    /// For a hire's job, which begins even if its manager can no longer be theirs.
    pub fn leave_manager_out(&mut self) {
        if let Some(StoredPatch(changes)) = &mut self.changes {
            changes.manager_id = None;
        }
        let reason = "The hire's manager has left or is below this person, and was left out.";
        self.reason = Some(reason.to_owned());
    }

    pub fn fail(&mut self, refusal: &Error) -> PlanChange {
        self.status = PlanStatus::Failed;
        self.reason = Some(refusal.to_string());
        PlanChange::Failed
    }

    /// A dismissed plan keeps the reason for its failure.
    pub fn dismiss(&mut self) -> Result<PlanChange> {
        Error::require(self.status, &[PlanStatus::Failed], "dismiss the plan")?;
        self.status = PlanStatus::Cancelled;
        Ok(PlanChange::Cancelled)
    }

    pub fn cancel(&mut self, reason: Option<String>) -> Result<PlanChange> {
        Error::require(self.status, &[PlanStatus::Planned], "cancel the plan")?;
        self.status = PlanStatus::Cancelled;
        self.reason = reason;
        Ok(PlanChange::Cancelled)
    }
}
