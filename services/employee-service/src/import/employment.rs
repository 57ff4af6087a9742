//! What a row does to its employee. The dates decide, the status adds what they cannot say, and
//! only a sync rehires.

use chrono::NaiveDate;
use service_host::Unit;
use unit_of_work::{Error, Result, TenantScope, Tracked};

use super::{
    chart::Chart,
    row::{Comeback, End, Row},
    status::Word,
};
use crate::domain::{
    Change, Details, Employee, EmployeeId,
    Status::{Active, Offboarding, OnLeave, Onboarding, Terminated},
    Termination,
};

pub const EARLIER_EMPLOYMENT: &str = "is of an earlier employment, and changes nothing";

type Rule = Box<dyn FnOnce(&mut Employee) -> Result<Change>>;

pub fn name_required() -> Error {
    Error::invalid("firstName", "is required for a new employee")
}

impl Row {
    /// Refuses the row where it would undo a later decision, as only a sync may.
    /// `taken_back` are the last days of the person's terminations that were cancelled.
    pub fn hold_against(&self, stored: &Employee, taken_back: &[NaiveDate]) -> Result<()> {
        if stored.status == Terminated {
            let way = "without `sync=true` a file brings nobody back: rehire them, or reinstate them if they never left";
            let moved_start = self
                .start_date()
                .filter(|start| Some(*start) != stored.start_date);
            let stays_away = self.status == Some(Terminated)
                && self.last_day.is_some_and(|last| Some(last) < moved_start);
            if let Some(left) = stored
                .last_day
                .filter(|left| moved_start > Some(*left) && !stays_away)
            {
                return Err(Error::invalid(
                    "startDate",
                    format!("is after {left}, when they left; {way}"),
                ));
            }
        } else if stored.last_day.is_none() {
            let way = "if they are leaving after all, use their `terminate` action; if not, empty the cell";
            if self.last_day.is_some_and(|day| taken_back.contains(&day)) {
                return Err(Error::invalid(
                    "lastDay",
                    format!("is that of a termination which was taken back; {way}"),
                ));
            }
            let came_back = stored.employment > 1 || stored.reinstatements > 0;
            if came_back && self.status == Some(Terminated) && self.last_day.is_none() {
                let message = "is Terminated with no last day, and they were rehired or reinstated after leaving once; \
                               if they have left again, give the last day";
                return Err(Error::invalid("status", message));
            }
        }
        Ok(())
    }

    /// Leaves the row with nothing to say about when they work here.
    pub fn forget_employment(&mut self) {
        (self.details.start_date, self.last_day, self.end) = (None, None, End::Unsaid);
        (self.status, self.word) = (None, Word::Blank);
    }

    /// Takes the dates of an earlier employment out of the row, and tells whether it had any.
    pub fn forget_earlier_employment(
        &mut self,
        stored: &Employee,
        warnings: &mut Vec<Error>,
    ) -> bool {
        let Some(began) = stored.first_day().filter(|_| stored.employment > 1) else {
            return false;
        };
        let is_earlier = |day: NaiveDate| Some(day) <= stored.previous_last_day;
        let has_old_end = self
            .last_day
            .is_some_and(|day| Some(day) != stored.last_day && (day < began || is_earlier(day)));
        // An employment that never began may have been meant to start on any day.
        let ended_before_it =
            has_old_end && self.last_day < self.start_date() && self.status == Some(Terminated);
        let has_old_start = self.start_date().is_some_and(|day| {
            Some(day) != stored.start_date
                && (is_earlier(day)
                    || ended_before_it
                    || (has_old_end && Some(day) <= self.last_day))
        });
        self.last_day.take_if(|_| has_old_end);
        self.details.start_date.take_if(|_| has_old_start);
        if has_old_end || (has_old_start && self.last_day.is_none()) {
            self.status
                .take_if(|status| *status == Terminated || has_old_start);
        }
        let field = has_old_end
            .then_some(self.end_field())
            .or(has_old_start.then_some("startDate"));
        warnings.extend(field.map(|field| Error::invalid(field, EARLIER_EMPLOYMENT)));
        field.is_some()
    }

    /// The employee as this row would leave them, or the reason why it cannot apply.
    pub fn preview(
        &self,
        id: EmployeeId,
        stored: Option<&Employee>,
        unit: &Unit,
    ) -> Result<Employee> {
        let mut employee = match stored {
            Some(stored) => stored.clone(),
            None if self.details.first_name.is_none() => return Err(name_required()),
            None => self.enrol(id, self.details.clone(), unit.today())?,
        };
        if let Some(comeback) = self.comeback {
            comeback.apply(&mut employee, unit.today())?;
        }
        self.update(&mut employee, unit.today())?;
        for rule in self.rules(&employee, unit)? {
            rule(&mut employee)?;
        }
        if stored.is_some_and(|stored| stored.start_date != employee.start_date) {
            employee.require_start_in_order()?;
        }
        Ok(employee)
    }

    fn update(&self, employee: &mut Employee, today: NaiveDate) -> Result<()> {
        let before = employee.clone();
        employee.take_details(self.details.clone())?;
        let refused =
            |rule: Error| Error::invalid("startDate", format!("is in the future; {rule}"));
        employee.postpone_if_moved(&before, today).map_err(refused)
    }

    pub fn apply(
        &self,
        id: EmployeeId,
        stored: Option<Tracked<Employee>>,
        chart: &Chart,
        unit: &Unit,
    ) -> Result<Tracked<Employee>> {
        let mut employee = match stored {
            Some(mut stored) => {
                let (rehire, other) = match self.comeback {
                    Some(rehire @ Comeback::Rehire(_)) => (Some(rehire), None),
                    other => (None, other),
                };
                if let Some(comeback) = other {
                    stored.apply(|employee| comeback.apply(employee, unit.today()))?;
                }
                // A rehire's event has the new job in it, as a hire's does.
                stored.apply(|employee| {
                    let rehired = rehire
                        .map(|rehire| rehire.apply(employee, unit.today()))
                        .transpose()?;
                    self.update(employee, unit.today())?;
                    chart
                        .place(employee)
                        .map(|change| rehired.unwrap_or(change))
                })?;
                stored
            }
            None => {
                let details = Details {
                    manager_id: Some(chart.manager_of(id)),
                    ..self.details.clone()
                };
                let new = self.enrol(id, details, unit.today())?;
                let mut after = new.clone();
                self.rules(&new, unit)?
                    .into_iter()
                    .try_for_each(|rule| rule(&mut after).map(drop))?;
                if after.status == Terminated {
                    return create_leaver(after);
                }
                Tracked::create((new, Change::Created))?
            }
        };
        for rule in self.rules(&employee, unit)? {
            employee.apply(rule)?;
        }
        Ok(employee)
    }

    fn enrol(&self, id: EmployeeId, details: Details, today: NaiveDate) -> Result<Employee> {
        let (mut employee, _) = Employee::enrol(id, details, today)?;
        match self.started_early {
            Some(true) => employee.enrol_as(true, today),
            Some(false) if self.status == Some(Onboarding) && employee.start_date.is_none() => {
                employee.enrol_as(false, today)
            }
            _ => {}
        }
        Ok(employee)
    }

    fn rules(&self, employee: &Employee, unit: &Unit) -> Result<Vec<Rule>> {
        let leave: Option<Rule> = match (employee.status, employee.on_leave, self.leave()) {
            (Active | Offboarding, false, Some(true)) => Some(Box::new(Employee::start_leave)),
            (OnLeave | Offboarding, true, Some(false)) => Some(Box::new(Employee::end_leave)),
            _ => None,
        };
        Ok(leave
            .into_iter()
            .chain(self.ending(employee, unit)?)
            .collect())
    }

    fn ending(&self, employee: &Employee, unit: &Unit) -> Result<Option<Rule>> {
        let today = unit.today();
        let says_left = self.status == Some(Terminated);
        let later_start = employee
            .first_day()
            .filter(|start| self.last_day.is_some_and(|last| last < *start));
        let never_started =
            says_left && (later_start.is_some() || self.never_started == Some(true));
        let has_ended = never_started || (says_left && self.last_day <= Some(today));
        let last_day = match (employee.status, self.last_day, later_start) {
            (Terminated, Some(day), _)
                if !(never_started && employee.never_started && day > today) =>
            {
                return Ok(Some(Box::new(move |employee| {
                    employee.correct_last_day(day, today)
                })));
            }
            (Terminated, ..) => return Ok(None),
            (_, last_day, _) if has_ended => {
                last_day.or(self.effective_on).filter(|day| *day < today)
            }
            (_, last_day, _) if last_day.is_none() || last_day == employee.last_day => {
                return Ok(None);
            }
            (_, _, Some(start)) => {
                let way = "correct one of them, or give the status Terminated for someone who never started";
                return Err(Error::invalid(
                    "lastDay",
                    format!("is before their start date, {start}; {way}"),
                ));
            }
            (_, last_day, None) => last_day,
        };
        let is_a_term = self.fixed_term.unwrap_or(self.end == End::Contract) && !never_started;
        let termination = Termination {
            last_day,
            never_started,
            fixed_term: false,
            decided_at: unit.now(),
            successor_id: None,
        };
        Ok(Some(Box::new(move |employee| {
            let change = employee.terminate(termination, today)?;
            employee.fixed_term |= is_a_term;
            Ok(change)
        })))
    }
}

impl Comeback {
    fn apply(self, employee: &mut Employee, today: NaiveDate) -> Result<Change> {
        match self {
            Self::CancelTermination => employee.cancel_termination(),
            Self::Reinstate => employee.reinstate(today),
            Self::Rehire(start) => employee.rehire(Some(start), today),
        }
    }
}

/// No event says that they work here, or a subscriber would open an account for them.
fn create_leaver(leaver: Employee) -> Result<Tracked<Employee>> {
    let mut leaver = Tracked::create((
        Employee {
            kit_due: false,
            ..leaver
        },
        Change::Created,
    ))?;
    leaver.restate(Change::Terminated, None).map(|()| leaver)
}
