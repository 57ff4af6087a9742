//! What a main row asks for, given the import's options, the person's other rows and their stored
//! record.

use chrono::NaiveDate;
use unit_of_work::{Error, Result, values::Day};

use super::{
    identity,
    row::{End, Row},
    sync,
    timeline::{Outlook, Role, Timeline},
};
use crate::domain::{Details, Employee, Status};

/// What holds for all the rows of one file.
pub struct Terms {
    pub is_sync: bool,
    pub today: NaiveDate,
    pub defaults: Row,
    pub timeline: Timeline,
}

impl Terms {
    /// Completes the row of someone who is not stored.
    pub fn fit_new(&self, number: usize, row: &mut Row, warnings: &mut Vec<Error>) {
        if let Some(day) = row.effective_on {
            if day > self.today && row.start_date().is_none() {
                row.details.start_date = Some(Some(Day(day)));
            } else if row.start_date() != Some(day) {
                let message = "makes no plan for someone who is new, so the row's values count from their start";
                warnings.push(Error::invalid("effectiveOn", message));
            }
        }
        row.fill_from(&self.defaults);
        self.settle_employment(number, row, warnings);
    }

    /// Takes out of a stored person's row what does not apply to them now, or refuses it.
    pub fn fit(
        &self,
        number: usize,
        row: &mut Row,
        stored: &Employee,
        taken_back: &[NaiveDate],
        warnings: &mut Vec<Error>,
    ) -> Result<()> {
        identity::guard(row, stored, warnings)?;
        self.settle_employment(number, row, warnings);
        self.keep_stored_end(row, stored, taken_back, warnings);
        let is_outdated = row.forget_earlier_employment(stored, warnings);
        if self.is_sync {
            sync::follow(row, stored, is_outdated, self.today, warnings);
        } else {
            row.hold_against(stored, taken_back)?;
        }
        if row.effective_on.is_some() {
            // The rest is for its plan.
            row.details = Details {
                start_date: row.details.start_date,
                ..Details::default()
            };
        }
        Ok(())
    }

    fn settle_employment(&self, number: usize, row: &mut Row, warnings: &mut Vec<Error>) {
        if row.says_left(self.is_sync) {
            row.status = Some(Status::Terminated);
        }
        if let Role::Main(outlook) = self.timeline.role_of(number) {
            self.look_ahead(row, outlook, warnings);
        }
        if let Some(reason) = self.against_contract_end(row) {
            warnings.push(Error::invalid(
                "contractEnd",
                format!("{reason}, so it is not taken as their last day"),
            ));
            row.last_day = None;
        }
        if row.effective_on > Some(self.today) {
            if row.status == Some(Status::Terminated) && row.last_day.is_none() {
                (row.last_day, row.end) = (row.effective_on, End::EffectiveOn);
            }
            // A leave that starts or ends on a later day is for a plan.
            row.status
                .take_if(|status| matches!(status, Status::Active | Status::OnLeave));
            row.on_leave = None;
        }
    }

    fn look_ahead(&self, row: &mut Row, outlook: Outlook, warnings: &mut Vec<Error>) {
        if outlook.goes_on {
            let message = "is the day before this person's next row, so it ends a job and not their employment";
            warnings.push(Error::invalid(row.end_field(), message));
            (row.last_day, row.end) = (None, End::Unsaid);
        }
        let has_ended = row.status == Some(Status::Terminated)
            || row.last_day.is_some_and(|day| day < self.today);
        if let Some((day, end)) = outlook.end.filter(|_| !has_ended) {
            if row.last_day.is_some_and(|own| own != day) {
                warnings.push(Error::invalid(
                    row.end_field(),
                    "is not stored, since this person's later row has another",
                ));
            }
            (row.last_day, row.end) = (Some(day), end);
        }
    }

    /// Tools keep a contract's end after it was made permanent, and after someone has left early.
    fn against_contract_end(&self, row: &Row) -> Option<&'static str> {
        let day = row.last_day.filter(|_| row.end == End::Contract)?;
        if row.status == Some(Status::Terminated) {
            (day > self.today)
                .then_some("is still to come, but the status says that they have left")
        } else {
            let works_here = row.says_employed() || row.has_last_day_column;
            (day < self.today && works_here)
                .then_some("has passed, but the row says that they work here")
        }
    }

    /// Keeps the stored last day, which may be a dismissal's, where the row's is weaker evidence.
    fn keep_stored_end(
        &self,
        row: &mut Row,
        stored: &Employee,
        taken_back: &[NaiveDate],
        warnings: &mut Vec<Error>,
    ) {
        let says_left = row.status == Some(Status::Terminated);
        if says_left
            && row.last_day.is_none()
            && row.effective_on.is_some()
            && row.effective_on == stored.last_day
        {
            // This row has scheduled the termination, and their last day is still a day at work.
            row.status = None;
        }
        let Some(day) = row.last_day.filter(|day| Some(*day) != stored.last_day) else {
            return;
        };
        let has_left = stored.status == Status::Terminated;
        let postpones = stored.last_day.is_some_and(|last_day| last_day < day);
        let is_new_contract = stored.last_day.is_some() && row.start_date() > stored.last_day;
        let is_weaker = match row.end {
            _ if is_new_contract => false,
            End::EffectiveOn => has_left || (postpones && !self.is_sync),
            End::Contract if has_left => !(self.is_sync && stored.fixed_term && day >= self.today),
            End::Contract if day < self.today => !(self.is_sync || says_left),
            End::Contract if postpones && !stored.fixed_term => true,
            // A file from before HR brought their last day forward.
            _ => postpones && !has_left && !self.is_sync && taken_back.contains(&day),
        };
        if is_weaker {
            let message = match stored.last_day {
                Some(last_day) => format!("differs from their last day, {last_day}, which is kept"),
                None => {
                    "has passed, but they work here; if they have left, give it as their last day"
                        .to_owned()
                }
            };
            warnings.push(Error::invalid(row.end_field(), message));
            row.last_day = None;
            row.status.take_if(|status| *status == Status::Terminated);
        }
    }
}
