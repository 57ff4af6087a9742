//! Following a hire through the employment that it led to.
//!
//! An employee has one employment for each time that they were hired or rehired. Their states
//! arrive in any order, so the service keeps the newest state of each employment, and decides from
//! all of those together. Below, that list is called `heard`.
//!
//! The decision is about the seat. Someone who never starts gives it back. If they come after all,
//! they take it again, provided that it is still free.

use contracts::employee::{EmployeeState, EmployeeStatus};
use unit_of_work::{Error, Result, Tracked};

use crate::{
    applications::{
        model::{Application, ApplicationStatus, EmployeeId},
        rules::events::Change,
    },
    hiring::model::Employment,
    openings::model::Opening,
};

/// Stands in for the number of an employment in the state which says that the employee was voided.
const VOIDED: i32 = 0;

impl Employment {
    pub fn of(state: &EmployeeState, version: i64) -> Self {
        let number = if state.is_voided() {
            VOIDED
        } else {
            state.employment
        };
        Self {
            employment: number,
            version,
            start_date: state.start_date,
            last_day: state.last_day,
            has_ended: state.status == EmployeeStatus::Terminated,
            never_started: state.never_started,
        }
    }
}

fn newest(heard: &[Employment]) -> Option<&Employment> {
    heard.iter().max_by_key(|state| state.version)
}

/// The number of the employee's present employment. After a rewind it may not be the highest.
fn present_number(heard: &[Employment]) -> i32 {
    newest(heard).map_or(0, |state| state.employment)
}

fn with_number(heard: &[Employment], number: i32) -> Option<&Employment> {
    heard.iter().find(|state| state.employment == number)
}

impl Application {
    /// Follows a state of the employee that names this application, or is linked to it. `heard` has
    /// this state already.
    pub fn follow(
        application: &mut Tracked<Self>,
        opening: &mut Tracked<Opening>,
        state: &EmployeeState,
        heard: &[Employment],
    ) -> Result<()> {
        // Only the newest state counts here, since a later one can bring a voided employee back.
        if let Some(newest) = newest(heard)
            && newest.employment == VOIDED
        {
            return Self::follow_voiding(application, opening, newest);
        }

        if !state.is_voided() {
            application.apply(|application| Ok(application.link_employee(state)))?;
        }
        let own_employment = application.employment(heard);
        if own_employment.is_some_and(|own| own.never_started) {
            Self::mark_never_started(application, opening)
        } else {
            Self::mark_started(application, opening)
        }
    }

    fn follow_voiding(
        application: &mut Tracked<Self>,
        opening: &mut Tracked<Opening>,
        voiding: &Employment,
    ) -> Result<()> {
        let is_changed = application.apply(|application| Ok(application.unlink_employee()))?;
        if is_changed {
            application.note(Some("The employee was voided."));
        }

        // Someone whom HR voided will not come. Someone whom a rewind took may yet be back.
        if voiding.never_started {
            Self::mark_never_started(application, opening)?;
        }
        Ok(())
    }

    fn link_employee(&mut self, state: &EmployeeState) -> Change {
        let is_named = state.application_id == Some(self.id.uuid());

        // An early release stored the link without the employment. Unless this state is clearly of
        // the hire's employment, the hire is taken to be of the one before.
        let lacks_employment = self.employee_id.is_some() && self.first_employment.is_none();
        let is_clearly_its_own = is_named && state.start_date == self.start_date();
        let number = if lacks_employment && !is_clearly_its_own {
            Some((state.employment - 1).max(1))
        } else if is_named {
            Some(state.employment)
        } else {
            None
        };

        self.first_employment = self.first_employment.into_iter().chain(number).min();
        self.employee_id = Some(EmployeeId::from_uuid(state.employee_id));
        self.awaits_hr = false;
        Change::EmployeeLinked
    }

    fn unlink_employee(&mut self) -> Change {
        self.awaits_hr = false;
        self.employee_id = None;
        self.first_employment = None;
        Change::EmployeeLinked
    }

    /// The employment in which the hired job is, or was to be.
    ///
    /// That is the first one which named this application, unless the person left before the job's
    /// start date and was rehired for it.
    fn employment<'a>(&self, heard: &'a [Employment]) -> Option<&'a Employment> {
        let mut own = with_number(heard, self.first_employment?)?;
        while let Some(next) = with_number(heard, own.employment + 1)
            && next.employment <= present_number(heard)
            && self.has_moved_on(own, next)
        {
            own = next;
        }
        Some(own)
    }

    /// Whether the hired job belongs to the `next` employment, and not to the `earlier` one.
    fn has_moved_on(&self, earlier: &Employment, next: &Employment) -> bool {
        let start_date = self.start_date();
        if earlier.never_started {
            earlier.start_date != start_date && next.start_date == start_date
        } else {
            earlier.has_ended && earlier.last_day < start_date
        }
    }

    /// For an application that holds a seat which its candidate is about to take a second time.
    pub fn require_to_have_left(&self, heard: &[Employment]) -> Result<()> {
        let own = self.employment(heard);
        let has_ended = own.is_some_and(|own| own.has_ended);

        let own_number = own.map(|own| own.employment).or(self.first_employment);
        let has_later_employment = own_number.is_some_and(|number| number < present_number(heard));
        if has_ended || has_later_employment {
            return Ok(());
        }

        let message = format!(
            "the candidate holds a seat of this opening by application {}; \
             rescind that hire, or hire them again once they have left",
            self.id.uuid()
        );
        Err(Error::conflict("seat_already_held", message))
    }

    fn mark_never_started(
        application: &mut Tracked<Self>,
        opening: &mut Tracked<Opening>,
    ) -> Result<()> {
        if application.status != ApplicationStatus::Hired || application.never_started {
            return Ok(());
        }

        let held_seat = application.holds_seat();
        application.apply(|application| {
            application.never_started = true;
            application.is_seat_freed = true;
            Ok(Change::NeverStarted)
        })?;

        if held_seat {
            opening.apply(|opening| Ok(opening.free_seat()))?;
        }
        Ok(())
    }

    /// Changes only an application that was marked as never started.
    fn mark_started(application: &mut Tracked<Self>, opening: &mut Tracked<Opening>) -> Result<()> {
        if application.status != ApplicationStatus::Hired || !application.never_started {
            return Ok(());
        }

        let held_seat = application.holds_seat();
        let gets_seat = opening.hired < opening.headcount;
        application.apply(|application| {
            application.never_started = false;
            application.is_seat_freed = !gets_seat;
            Ok(Change::StartedAfterAll)
        })?;

        if gets_seat && !held_seat {
            opening.apply(|opening| Ok(opening.count_seat()))?;
        } else if held_seat && !gets_seat {
            opening.apply(|opening| Ok(opening.free_seat()))?;
        } else {
            let note = "Their seat was taken meanwhile, so the opening does not count them.";
            application.note(Some(note));
        }
        Ok(())
    }
}
