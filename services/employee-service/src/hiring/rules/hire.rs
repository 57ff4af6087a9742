//! What a hire does to a new person, to a leaver and to a current employee.

use api_types::{employees::EmployeePatch, values::Day};
use chrono::{DateTime, NaiveDate, Utc};
use contracts::recruitment::CandidateHired;
use unit_of_work::{Error, Result, Tracked, text};

use crate::{
    employees::{
        model::{ApplicationId, Employee, EmployeeId, Status},
        rules::Change,
    },
    hires::model::HireRecord,
    plans::{
        model::{Plan, PlanId, StoredPatch},
        rules::PlanChange,
    },
};

/// A hire's event, with the parts of it that this person can have.
pub struct Hire<'a> {
    pub event: &'a CandidateHired,
    pub hired_at: DateTime<Utc>,

    /// The day of `hired_at`.
    pub hired_on: NaiveDate,

    /// The work email, if one was given and nobody else has it.
    pub free_work_email: Option<&'a String>,

    /// The candidate's own address, if nobody else has it.
    pub free_own_email: Option<&'a String>,

    /// The manager, if one was given who can be theirs.
    pub manager_id: Option<EmployeeId>,
}

/// What a hire leaves to be saved beside the employee.
pub struct AppliedHire {
    pub record: HireRecord,

    /// For a job that begins later.
    pub plan: Option<Tracked<Plan>>,
}

/// When a current employee takes the new job. A leaver has no job to stay in, so theirs never
/// waits: they are Onboarding until its start date.
#[derive(Clone, Copy)]
enum JobStart {
    Now,
    OnStartDate,

    /// They leave as planned first, and the plan rehires them on the start date.
    AfterLeaving {
        confirmed_at: DateTime<Utc>,
    },
}

impl Hire<'_> {
    pub fn application_id(&self) -> ApplicationId {
        ApplicationId::from_uuid(self.event.application_id)
    }

    /// The record of a hire that has led to this employee, and has given them nothing.
    pub fn record_for(&self, employee_id: EmployeeId) -> HireRecord {
        HireRecord {
            application_id: self.application_id(),
            employee_id: Some(employee_id),
            hired_at_utc: Some(self.hired_at),
            ..HireRecord::default()
        }
    }

    /// The title, and the department and the manager if the hire has them.
    fn job(&self) -> EmployeePatch {
        let department = self.event.department.clone();
        EmployeePatch {
            job_title: Some(Some(self.event.job_title.clone().into())),
            department: department.map(|department| Some(department.into())),
            manager_id: self.manager_id.map(|id| Some(id.uuid())),
            ..EmployeePatch::default()
        }
    }

    /// Makes a new employee.
    pub fn enrol(
        &self,
        id: EmployeeId,
        number: String,
        today: NaiveDate,
    ) -> Result<(Tracked<Employee>, HireRecord)> {
        let details = EmployeePatch {
            employee_number: Some(number.into()),
            first_name: Some(self.event.first_name.clone().into()),
            last_name: Some(self.event.last_name.clone().map(Into::into)),
            email: Some(self.free_work_email.cloned().map(Into::into)),
            personal_email: Some(self.free_own_email.cloned().map(Into::into)),
            start_date: Some(Some(Day(self.event.start_date))),
            ..self.job()
        };
        let (mut employee, created) = Employee::enrol(id, details, today)?;

        // There is no other name to keep, so one that cleaning leaves empty stays as it was
        // written.
        if employee.first_name.is_empty() {
            employee.first_name.clone_from(&self.event.first_name);
        }
        employee.kit_due = true;
        employee.application_id = Some(self.application_id());
        employee.last_hired_at_utc = Some(self.hired_at);

        let record = HireRecord {
            employment: Some(1),
            started_employment: true,
            ..self.record_for(id)
        };
        Ok((Tracked::create((employee, created))?, record))
    }

    /// Whether a newer hire of the same person has arrived first.
    pub fn is_overtaken_for(&self, employee: &Employee) -> bool {
        employee.last_hired_at_utc > Some(self.hired_at)
    }

    /// Applies a hire that need not be held to someone who is known.
    pub fn apply_to(
        &self,
        employee: &mut Tracked<Employee>,
        today: NaiveDate,
    ) -> Result<AppliedHire> {
        if self.is_overtaken_for(employee) {
            // Recruitment learns who was hired from the state that names the application.
            employee.apply(|employee| {
                employee.application_id = Some(self.application_id());
                Ok(Change::Updated)
            })?;
            return Ok(AppliedHire {
                record: self.record_for(employee.id),
                plan: None,
            });
        }

        let start = if self.event.defer_move && self.event.start_date > self.hired_on {
            JobStart::OnStartDate
        } else {
            JobStart::Now
        };
        self.give_job(employee, self.event.start_date, start, today)
    }

    /// Applies a held hire that HR says is this employee's. One who is leaving stays on, unless
    /// days lie between their last day and the new job. Then they leave as planned, and come back
    /// on its start date.
    pub fn confirm_for(
        &self,
        employee: &mut Tracked<Employee>,
        now: DateTime<Utc>,
        today: NaiveDate,
    ) -> Result<AppliedHire> {
        if !employee.is_changeable() {
            let code = if employee.erased { "erased" } else { "voided" };
            let message = format!(
                "cannot confirm: that employee was {code}; separate the hire, or decline it"
            );
            return Err(Error::conflict(code, message));
        }

        // They may have worked on past the hire's start while it was held, and employments must not
        // overlap.
        let mut start_date = self.event.start_date;
        if employee.status == Status::Terminated && !employee.never_started {
            start_date = start_date.max(employee.gone_from(today));
        }

        let is_later = start_date > today;
        if employee.is_leaving() {
            let has_gap = employee.last_day.and_then(|day| day.succ_opt()) < Some(start_date);
            if is_later && has_gap {
                let start = JobStart::AfterLeaving { confirmed_at: now };
                return self.give_job(employee, start_date, start, today);
            }
            employee.apply(Employee::cancel_termination)?;
            employee.note(Some("HR confirmed a hire, so they stay."));
        }

        let start = if is_later {
            JobStart::OnStartDate
        } else {
            JobStart::Now
        };
        self.give_job(employee, start_date, start, today)
    }

    fn give_job(
        &self,
        employee: &mut Tracked<Employee>,
        start_date: NaiveDate,
        start: JobStart,
        today: NaiveDate,
    ) -> Result<AppliedHire> {
        let before = Employee::clone(employee);
        let has_left = before.status == Status::Terminated;
        let starts_now = has_left || matches!(start, JobStart::Now);

        let mut given = if starts_now {
            self.job()
        } else {
            EmployeePatch::default()
        };
        self.add_addresses(&mut given, &before);

        employee.apply(|employee| {
            employee.application_id = Some(self.application_id());
            employee.last_hired_at_utc = employee.last_hired_at_utc.max(Some(self.hired_at));
            employee.apply_patch(given.clone())?;
            if has_left {
                Ok(employee.employ_again(start_date, today))
            } else {
                Ok(Change::Updated)
            }
        })?;

        let mut record = self.record_for(employee.id);
        record.record_job(&given, &before, employee);
        let plan = if starts_now {
            None
        } else {
            Some(self.plan_job(employee, start_date, start)?)
        };
        Ok(AppliedHire { record, plan })
    }

    fn plan_job(
        &self,
        employee: &Employee,
        start_date: NaiveDate,
        start: JobStart,
    ) -> Result<Tracked<Plan>> {
        let plan = Plan {
            id: PlanId::fresh(),
            employee_id: employee.id,
            employment: employee.employment,
            effective_on: start_date,
            changes: Some(StoredPatch(self.job())),
            application_id: Some(self.application_id()),
            return_confirmed_at_utc: match start {
                JobStart::AfterLeaving { confirmed_at } => Some(confirmed_at),
                JobStart::Now | JobStart::OnStartDate => None,
            },
            ..Plan::default()
        };
        Tracked::create((plan, PlanChange::Planned))
    }

    fn add_addresses(&self, details: &mut EmployeePatch, employee: &Employee) {
        let Some(work_email) = self.free_work_email else {
            return;
        };
        // Someone who is at work keeps the work email that they have.
        if employee.status != Status::Terminated && employee.email.is_some() {
            return;
        }
        details.email = Some(Some(work_email.clone().into()));

        // The address that they were recognised by must still find them next time.
        let was_recognised_by_old_email =
            employee.email.as_deref().map(text::key) == Some(text::key(&self.event.email));
        if was_recognised_by_old_email && employee.personal_email.is_none() {
            details.personal_email = self.free_own_email.map(|email| Some(email.clone().into()));
        }
    }
}
