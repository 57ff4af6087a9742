//! What a hire does to a new person, a leaver and a current employee.

use chrono::{DateTime, NaiveDate, Utc};
use contracts::recruitment::CandidateHired;
use unit_of_work::{Result, values::Day};

use super::{ApplicationId, Change, Details, Employee, EmployeeId, Status};

pub struct Hire<'a> {
    pub event: &'a CandidateHired,
    pub hired_at: DateTime<Utc>,
    /// The work email, if one was given and nobody has it.
    pub free_work_email: Option<&'a String>,
}

impl Hire<'_> {
    fn application_id(&self) -> ApplicationId {
        ApplicationId::from_uuid(self.event.application_id)
    }
}

impl Employee {
    pub fn join(id: EmployeeId, number: String, hire: &Hire<'_>, today: NaiveDate) -> (Self, Change) {
        let event = hire.event;
        let details = Details {
            employee_number: Some(number.into()),
            start_date: Some(Some(Day(event.start_date))),
            ..Details::default()
        };
        let (mut employee, created) = Self::enrol(id, details, today);
        employee.first_name.clone_from(&event.first_name);
        employee.last_name.clone_from(&event.last_name);
        employee.email = Some(hire.free_work_email.unwrap_or(&event.email).clone());
        employee.personal_email = Some(event.email.clone());
        employee.kit_due = true;
        employee.take_job(hire);
        (employee, created)
    }

    /// A hire that arrives late must not undo what was decided after it.
    pub fn is_overtaken(&self, hire: &Hire<'_>) -> bool {
        let has_left_since = self.status == Status::Terminated && self.termination_decided_at_utc > Some(hire.hired_at);
        has_left_since || self.last_hired_at_utc > Some(hire.hired_at)
    }

    /// Whether the hire replaces a scheduled termination: it does unless that was decided later.
    pub fn stays_for(&self, hire: &Hire<'_>) -> bool {
        self.status == Status::Offboarding
            && self.termination_decided_at_utc <= Some(hire.hired_at)
            && !self.is_overtaken(hire)
    }

    /// Always records the application, which is how recruitment learns who was hired.
    pub fn apply_hire(&mut self, hire: &Hire<'_>, today: NaiveDate) -> Result<Change> {
        if self.is_overtaken(hire) {
            self.application_id = Some(hire.application_id());
            return Ok(Change::Updated);
        }
        let has_left = self.status == Status::Terminated;
        if let Some(work_email) = hire.free_work_email.filter(|_| has_left || self.email.is_none()) {
            self.email = Some(work_email.clone());
        }
        self.take_job(hire);
        if has_left { self.rehire(hire.event.start_date, today) } else { Ok(Change::Updated) }
    }

    fn take_job(&mut self, hire: &Hire<'_>) {
        self.job_title = Some(hire.event.job_title.clone());
        self.department = hire.event.department.clone().or(self.department.take());
        self.application_id = Some(hire.application_id());
        self.last_hired_at_utc = Some(hire.hired_at);
    }
}
