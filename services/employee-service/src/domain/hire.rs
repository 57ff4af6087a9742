//! What a hire does to a new person, a leaver and a current employee, and what is left when it is rescinded.

use chrono::{DateTime, NaiveDate, Utc};
use contracts::recruitment::CandidateHired;
use unit_of_work::{Result, Tracked, text, values::Day};

use super::{
    ApplicationId, Change, Details, Employee, EmployeeId, Plan, PlanId, PlanStatus, Status, Termination,
    plan::PlanChange,
};

pub struct Hire<'a> {
    pub event: &'a CandidateHired,
    pub hired_at: DateTime<Utc>,
    /// The day of `hired_at`.
    pub hired_on: NaiveDate,
    /// The work email, if one was given and nobody has it.
    pub free_work_email: Option<&'a String>,
    /// The candidate's own address, if nobody has it.
    pub free_own_email: Option<&'a String>,
    /// Whether nobody has the candidate's address as their personal one.
    pub is_personal_email_free: bool,
    /// The manager, if one was given who can be theirs.
    pub manager_id: Option<EmployeeId>,
}

/// How an employee's names compare with those of a candidate who has their address.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Likeness {
    Same,
    OneNameDiffers,
    Stranger,
}

impl Likeness {
    /// Takes each one's first and last name, in plain letters.
    pub fn of(employee: [&str; 2], candidate: [&str; 2]) -> Self {
        match [0, 1].map(|name| text::words(Some(employee[name])) != text::words(Some(candidate[name]))) {
            [false, false] => Self::Same,
            [true, true] => Self::Stranger,
            _ => Self::OneNameDiffers,
        }
    }
}

pub struct Rescission {
    pub decided_at: DateTime<Utc>,
    pub decided_on: NaiveDate,
    /// The employment that the hire was for, if that is known.
    pub employment: Option<i32>,
    /// Whether another hire for the present employment stands.
    pub is_hired_otherwise: bool,
}

impl Hire<'_> {
    pub fn application_id(&self) -> ApplicationId {
        ApplicationId::from_uuid(self.event.application_id)
    }

    fn job(&self) -> Details {
        Details {
            job_title: Some(Some(self.event.job_title.clone().into())),
            department: self.event.department.clone().map(|department| Some(department.into())),
            manager_id: self.manager_id.map(Some),
            ..Details::default()
        }
    }

    /// Applies it to someone who is known, and gives the plan of a job that begins later.
    ///
    /// It always records the application, which is how recruitment learns who was hired.
    pub fn apply_to(&self, employee: &mut Tracked<Employee>, today: NaiveDate) -> Result<Option<Tracked<Plan>>> {
        let is_deferred = employee.defers(self);
        let has_gap = employee.last_day.and_then(|day| day.succ_opt()) < Some(self.event.start_date);
        if employee.stays_for(self) && !(is_deferred && has_gap) {
            employee.apply(Employee::cancel_termination)?;
        }
        employee.apply(|employee| {
            let is_overtaken = employee.is_overtaken(self);
            employee.application_id = Some(self.application_id());
            if is_deferred || !is_overtaken {
                employee.last_hired_at_utc = Some(self.hired_at);
                employee.take_address(self, !is_deferred && employee.status == Status::Terminated);
            }
            if is_deferred || is_overtaken {
                Ok(Change::Updated)
            } else {
                employee.take_job(self.job(), self.event.start_date, today)
            }
        })?;
        let plan = || Plan {
            id: PlanId::fresh(),
            employee_id: employee.id,
            employment: employee.employment,
            effective_on: self.event.start_date,
            changes: Some(self.job()),
            application_id: Some(self.application_id()),
            ..Plan::default()
        };
        is_deferred.then(|| Tracked::create((plan(), PlanChange::Planned))).transpose()
    }
}

impl Employee {
    pub fn join(id: EmployeeId, number: String, hire: &Hire<'_>, today: NaiveDate) -> Result<(Self, Change)> {
        let event = hire.event;
        let details = Details {
            employee_number: Some(number.into()),
            start_date: Some(Some(Day(event.start_date))),
            ..hire.job()
        };
        let (mut employee, created) = Self::enrol(id, details, today)?;
        employee.first_name.clone_from(&event.first_name);
        employee.last_name.clone_from(&event.last_name);
        employee.email = hire.free_work_email.or(hire.free_own_email).cloned();
        employee.personal_email = hire.free_own_email.cloned();
        employee.kit_due = true;
        (employee.application_id, employee.last_hired_at_utc) = (Some(hire.application_id()), Some(hire.hired_at));
        Ok((employee, created))
    }

    /// A hire that arrives late must not undo what was decided after it.
    pub fn is_overtaken(&self, hire: &Hire<'_>) -> bool {
        let has_left_since = self.status == Status::Terminated && self.termination_decided_at_utc > Some(hire.hired_at);
        has_left_since || self.last_hired_at_utc > Some(hire.hired_at)
    }

    /// Someone who had left by the time of the hire has no job to stay in.
    pub fn defers(&self, hire: &Hire<'_>) -> bool {
        let had_left = self.status == Status::Terminated && self.termination_decided_at_utc <= Some(hire.hired_at);
        let is_ahead = hire.event.defer_move && hire.event.start_date > hire.hired_on;
        is_ahead && !had_left && self.last_hired_at_utc <= Some(hire.hired_at)
    }

    /// Whether the hire replaces a scheduled termination: it does unless that was decided later.
    fn stays_for(&self, hire: &Hire<'_>) -> bool {
        self.is_leaving() && self.termination_decided_at_utc <= Some(hire.hired_at) && !self.is_overtaken(hire)
    }

    fn take_address(&mut self, hire: &Hire<'_>, is_rehired: bool) {
        if let Some(work_email) = hire.free_work_email.filter(|_| is_rehired || self.email.is_none()) {
            let before = self.email.replace(work_email.clone());
            // The address that they were recognised by must still find them next time.
            if hire.is_personal_email_free && before.as_deref().map(text::key) == Some(text::key(&hire.event.email)) {
                self.personal_email.get_or_insert_with(|| hire.event.email.clone());
            }
        }
    }

    fn take_job(&mut self, job: Details, start_date: NaiveDate, today: NaiveDate) -> Result<Change> {
        self.take_details(job)?;
        Ok(if self.status == Status::Terminated { self.employ_again(start_date, today) } else { Change::Updated })
    }

    /// A deferred job begins. Someone who has left is rehired, unless no day lies between the two jobs.
    pub(super) fn start_new_job(
        employee: &mut Tracked<Self>,
        job: Details,
        day: NaiveDate,
        today: NaiveDate,
    ) -> Result<bool> {
        let has_worked_until = |last_day| !employee.never_started && employee.last_day == last_day;
        let (is_seamless, has_left) = (has_worked_until(day.pred_opt()), employee.status == Status::Terminated);
        if is_seamless {
            employee
                .apply(|employee| if has_left { employee.reinstate(today) } else { employee.cancel_termination() })?;
        }
        let had_begun_it = !employee.never_started && employee.last_day >= Some(day);
        employee.apply(
            |employee| if had_begun_it { employee.take_details(job) } else { employee.take_job(job, day, today) },
        )
    }
}

impl Rescission {
    /// Cancels the hire's planned move, or ends its employment if that had not begun when it was rescinded.
    pub fn apply_to(
        &self,
        employee: &mut Tracked<Employee>,
        plan: Option<&mut Tracked<Plan>>,
        today: NaiveDate,
    ) -> Result<()> {
        const RESCINDED: &str = "The hire was rescinded.";
        let employment = match plan {
            Some(plan) if plan.status == PlanStatus::Planned => {
                return plan.apply(|plan| plan.cancel(Some(RESCINDED.to_owned()))).map(drop);
            }
            Some(plan) if plan.status == PlanStatus::Applied => Some(plan.employment),
            _ => self.employment,
        };
        let had_not_begun = employee.status == Status::Onboarding || employee.first_day() > Some(self.decided_on);
        let is_its_own =
            employment.is_none_or(|employment| employment == employee.employment) && !self.is_hired_otherwise;
        if had_not_begun && is_its_own && employee.status != Status::Terminated {
            let termination =
                Termination { never_started: true, decided_at: self.decided_at, ..Termination::default() };
            employee.apply(|employee| employee.terminate(termination, today))?;
            employee.note(Some(RESCINDED));
        }
        Ok(())
    }
}
