//! What a hire does to a new person, a leaver and a current employee, and when it must wait for HR.

use chrono::{DateTime, NaiveDate, Utc};
use contracts::recruitment::CandidateHired;
use unit_of_work::{Error, Result, Tracked, text, values::Day};

use super::{
    ApplicationId, Change, Details, Employee, EmployeeId, HireRecord, HoldReason, Plan, PlanId,
    Status, plan::PlanChange,
};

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

/// What a hire leaves beside the employee.
pub struct AppliedHire {
    pub record: HireRecord,
    /// For a job that begins later.
    pub plan: Option<Tracked<Plan>>,
}

/// How an employee's names compare with those of a candidate who has their address.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Likeness {
    Same,
    OneNameDiffers,
    Stranger,
}

impl Likeness {
    /// Takes each one's first and last name, in plain letters. A last name that one of them lacks
    /// is no other name.
    pub fn of(employee: [&str; 2], candidate: [&str; 2]) -> Self {
        let lacks_last_name = employee[1].is_empty() || candidate[1].is_empty();
        match [0, 1]
            .map(|name| text::words(Some(employee[name])) != text::words(Some(candidate[name])))
        {
            [false, false] => Self::Same,
            [false, true] if lacks_last_name => Self::Same,
            [true, true] => Self::Stranger,
            _ => Self::OneNameDiffers,
        }
    }
}

impl HoldReason {
    /// Why HR must decide on the hire of this employee, if it must.
    pub fn of(event: &CandidateHired, employee: &Employee, likeness: Likeness) -> Option<Self> {
        if employee.is_leaving() {
            Some(Self::TerminationScheduled)
        } else if employee.status == Status::Terminated
            && employee.terminated_at_utc > applied_at(event)
        {
            Some(Self::TerminatedAfterApplying)
        } else {
            (likeness == Likeness::OneNameDiffers).then_some(Self::NameDiffers)
        }
    }
}

/// An event that was stored without the time has it in the application's id.
fn applied_at(event: &CandidateHired) -> Option<DateTime<Utc>> {
    event.applied_at_utc.or_else(|| {
        let (seconds, nanoseconds) = event.application_id.get_timestamp()?.to_unix();
        DateTime::from_timestamp(seconds.cast_signed(), nanoseconds)
    })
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

    fn job(&self) -> Details {
        Details {
            job_title: Some(Some(self.event.job_title.clone().into())),
            department: self
                .event
                .department
                .clone()
                .map(|department| Some(department.into())),
            manager_id: self.manager_id.map(Some),
            ..Details::default()
        }
    }

    /// Makes a new employee.
    pub fn enrol(
        &self,
        id: EmployeeId,
        number: String,
        today: NaiveDate,
    ) -> Result<(Tracked<Employee>, HireRecord)> {
        let details = Details {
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

    /// Applies a hire that has no [`HoldReason`] to someone who is known.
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
        let waits = self.event.defer_move && self.event.start_date > self.hired_on;
        self.give_job(employee, self.event.start_date, waits, None, today)
    }

    /// HR says that a held hire is this employee's. One who is leaving stays on, unless days lie
    /// between their last day and the new job: then they leave as planned, and come back on its
    /// start date.
    pub fn confirm_for(
        &self,
        employee: &mut Tracked<Employee>,
        now: DateTime<Utc>,
        today: NaiveDate,
    ) -> Result<AppliedHire> {
        if employee.require_changeable().is_err() {
            let code = if employee.erased { "erased" } else { "voided" };
            let message = format!(
                "cannot confirm: that employee was {code}; separate the hire, or decline it"
            );
            return Err(Error::conflict(code, message));
        }
        // They may have worked on past the hire's start while it was held, and employments must not
        // overlap.
        let start_date = match employee.status {
            Status::Terminated if !employee.never_started => {
                self.event.start_date.max(employee.gone_from(today))
            }
            _ => self.event.start_date,
        };
        let waits = start_date > today;
        let mut return_confirmed_at = None;
        if employee.is_leaving() {
            let has_gap = employee.last_day.and_then(|day| day.succ_opt()) < Some(start_date);
            if waits && has_gap {
                return_confirmed_at = Some(now);
            } else {
                employee.apply(Employee::cancel_termination)?;
                employee.note(Some("HR confirmed a hire, so they stay."));
            }
        }
        self.give_job(employee, start_date, waits, return_confirmed_at, today)
    }

    /// A leaver has no job to stay in, so theirs never waits: they are Onboarding until its start
    /// date.
    fn give_job(
        &self,
        employee: &mut Tracked<Employee>,
        start_date: NaiveDate,
        waits: bool,
        return_confirmed_at_utc: Option<DateTime<Utc>>,
        today: NaiveDate,
    ) -> Result<AppliedHire> {
        let before = Employee::clone(employee);
        let has_left = before.status == Status::Terminated;
        let waits = waits && !has_left;
        let job = if waits {
            Details::default()
        } else {
            self.job()
        };
        let given = self.with_addresses(job, &before);
        employee.apply(|employee| {
            employee.application_id = Some(self.application_id());
            employee.last_hired_at_utc = employee.last_hired_at_utc.max(Some(self.hired_at));
            employee.take_details(given.clone())?;
            Ok(if has_left {
                employee.employ_again(start_date, today)
            } else {
                Change::Updated
            })
        })?;
        let mut record = self.record_for(employee.id);
        record.note_job(&given, &before, employee);
        if !waits {
            return Ok(AppliedHire { record, plan: None });
        }
        let plan = Plan {
            id: PlanId::fresh(),
            employee_id: employee.id,
            employment: employee.employment,
            effective_on: start_date,
            changes: Some(self.job()),
            application_id: Some(self.application_id()),
            return_confirmed_at_utc,
            ..Plan::default()
        };
        Ok(AppliedHire {
            record,
            plan: Some(Tracked::create((plan, PlanChange::Planned))?),
        })
    }

    /// Someone who is at work keeps the work email that they have.
    fn with_addresses(&self, mut details: Details, employee: &Employee) -> Details {
        let may_replace = employee.status == Status::Terminated || employee.email.is_none();
        let Some(work_email) = self.free_work_email.filter(|_| may_replace) else {
            return details;
        };
        details.email = Some(Some(work_email.clone().into()));
        // The address that they were recognised by must still find them next time.
        let was_recognised_by_it =
            employee.email.as_deref().map(text::key) == Some(text::key(&self.event.email));
        if was_recognised_by_it && employee.personal_email.is_none() {
            details.personal_email = self.free_own_email.map(|email| Some(email.clone().into()));
        }
        details
    }
}
