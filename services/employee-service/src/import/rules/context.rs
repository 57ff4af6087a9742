//! Preparing a main row, given the import's options, the person's other rows and their stored
//! record.
//!
//! A row cannot be taken at its word. Its contract end may have been left there after the contract
//! was made permanent, its status may be for a later day, and the whole file may be older than what
//! HR has entered since. So before a row is applied, whatever does not hold today is taken out of
//! it, usually with a warning.
//!
//! A row is prepared twice, when it is matched and when it is saved, with the same outcome.

use api_types::{custom_fields::CustomFieldsPatch, employees::EmployeePatch, values::Day};
use chrono::{DateTime, NaiveDate, Utc};
use unit_of_work::{Error, Result};

use super::{
    identity, outdated,
    sync::{self, RowDates},
    timeline::{Outlook, Role, Timeline},
};
use crate::{
    employees::model::{Employee, Status},
    import::model::{EndSource, Row},
};

/// What holds for all the rows of one file.
pub struct FileContext {
    pub is_sync: bool,
    pub now: DateTime<Utc>,
    pub today: NaiveDate,

    /// The values for the blank cells of new people.
    pub defaults: Row,

    pub timeline: Timeline,
}

impl FileContext {
    /// Only a sync takes Inactive for Terminated.
    pub fn says_left(&self, row: &Row) -> bool {
        row.says_terminated() || (self.is_sync && row.says_inactive())
    }

    /// Completes the row of someone who is not stored.
    pub fn prepare_new(&self, row_number: usize, row: &mut Row, warnings: &mut Vec<Error>) {
        if let Some(day) = row.effective_on {
            if day > self.today && row.start_date().is_none() {
                row.details.start_date = Some(Some(Day(day)));
            } else if row.start_date() != Some(day) {
                let message = "makes no plan for someone who is new, \
                               so the row's values count from their start";
                warnings.push(Error::invalid("effectiveOn", message));
            }
        }

        fill_blanks(row, &self.defaults);
        self.settle_status_and_end(row_number, row, warnings);
    }

    /// Takes out of a stored person's row what does not apply to them now, or refuses it.
    pub fn prepare_stored(
        &self,
        row_number: usize,
        row: &mut Row,
        stored: &Employee,
        withdrawn_last_days: &[NaiveDate],
        warnings: &mut Vec<Error>,
    ) -> Result<()> {
        identity::guard(row, stored, warnings)?;
        self.settle_status_and_end(row_number, row, warnings);
        self.keep_stored_end(row, stored, withdrawn_last_days, warnings);

        let had_old_dates = outdated::drop_earlier_employment(row, stored, warnings);
        if self.is_sync {
            let dates = if had_old_dates {
                RowDates::OfEarlierEmployment
            } else {
                RowDates::Current
            };
            sync::find_comeback(row, stored, dates, self.today, warnings);
        } else {
            outdated::refuse_if_it_undoes_a_decision(row, stored, withdrawn_last_days)?;
        }

        // The other details are for the row's plan.
        if row.effective_on.is_some() {
            row.details = EmployeePatch {
                start_date: row.details.start_date,
                ..EmployeePatch::default()
            };
        }
        Ok(())
    }

    /// Decides which status and last day the file asks for today.
    fn settle_status_and_end(&self, row_number: usize, row: &mut Row, warnings: &mut Vec<Error>) {
        if self.says_left(row) {
            row.status = Some(Status::Terminated);
        }
        if let Role::Main(outlook) = self.timeline.role_of(row_number) {
            self.follow_later_rows(row, outlook, warnings);
        }
        if let Some(reason) = self.objection_to_contract_end(row) {
            let message = format!("{reason}, so it is not taken as their last day");
            warnings.push(Error::invalid("contractEnd", message));
            row.last_day = None;
        }

        if row.effective_on > Some(self.today) {
            if row.says_terminated() && row.last_day.is_none() {
                row.last_day = row.effective_on;
                row.end_source = EndSource::EffectiveOn;
            }

            // A leave that starts or ends on a later day is for a plan.
            if matches!(row.status, Some(Status::Active | Status::OnLeave)) {
                row.status = None;
            }
            row.on_leave = None;
        }
    }

    fn follow_later_rows(&self, row: &mut Row, outlook: Outlook, warnings: &mut Vec<Error>) {
        if outlook.goes_on {
            let message = "is the day before this person's next row, \
                           so it ends a job and not their employment";
            warnings.push(Error::invalid(row.end_field(), message));
            row.last_day = None;
            row.end_source = EndSource::Unsaid;
        }

        let has_ended = row.says_terminated() || row.last_day.is_some_and(|day| day < self.today);
        if !has_ended && let Some(ending) = outlook.ending {
            if row.last_day.is_some_and(|own| own != ending.day) {
                let message = "is not stored, since this person's later row has another";
                warnings.push(Error::invalid(row.end_field(), message));
            }
            row.last_day = Some(ending.day);
            row.end_source = ending.source;
        }
    }

    /// Tools keep a contract's end after it was made permanent, and after someone has left early.
    fn objection_to_contract_end(&self, row: &Row) -> Option<&'static str> {
        if row.end_source != EndSource::Contract {
            return None;
        }
        let contract_end = row.last_day?;

        if row.says_terminated() {
            let reason = "is still to come, but the status says that they have left";
            return (contract_end > self.today).then_some(reason);
        }

        // If the file has a column for the last day, then this row's cell in it is blank.
        let works_here = row.says_employed() || row.has_last_day_column;
        let reason = "has passed, but the row says that they work here";
        (contract_end < self.today && works_here).then_some(reason)
    }

    /// Keeps the stored last day, which may be a dismissal's, where the row's is weaker evidence.
    fn keep_stored_end(
        &self,
        row: &mut Row,
        stored: &Employee,
        withdrawn_last_days: &[NaiveDate],
        warnings: &mut Vec<Error>,
    ) {
        let Some(day) = row.last_day else {
            // An earlier import of this row has scheduled the termination, and their last day is
            // still a day at work.
            let is_scheduled = row.effective_on.is_some() && row.effective_on == stored.last_day;
            if row.says_terminated() && is_scheduled {
                row.status = None;
            }
            return;
        };
        if Some(day) == stored.last_day || !self.is_weaker(row, day, stored, withdrawn_last_days) {
            return;
        }

        let message = match stored.last_day {
            Some(last_day) => format!("differs from their last day, {last_day}, which is kept"),
            None => "has passed, but they work here; if they have left, give it as their last day"
                .to_owned(),
        };
        warnings.push(Error::invalid(row.end_field(), message));
        row.last_day = None;
        if row.says_terminated() {
            row.status = None;
        }
    }

    /// Whether `day`, the row's last day, must give way to what is stored.
    fn is_weaker(
        &self,
        row: &Row,
        day: NaiveDate,
        stored: &Employee,
        withdrawn_last_days: &[NaiveDate],
    ) -> bool {
        let is_new_contract = stored.last_day.is_some() && row.start_date() > stored.last_day;
        if is_new_contract {
            return false;
        }

        let has_left = stored.status == Status::Terminated;
        let postpones = stored.last_day.is_some_and(|last_day| last_day < day);
        match row.end_source {
            // The day of a row is only a guess at the last day.
            EndSource::EffectiveOn => has_left || (postpones && !self.is_sync),

            // Only a sync can extend a fixed term that has run out.
            EndSource::Contract if has_left => {
                !(self.is_sync && stored.fixed_term && day >= self.today)
            }

            // They still work here, so their contract was probably made permanent.
            EndSource::Contract if day < self.today => !(self.is_sync || row.says_terminated()),

            // They have given or got notice, for a day before the contract's end.
            EndSource::Contract if postpones && !stored.fixed_term => true,

            // The file may be from before HR brought their last day forward.
            _ => postpones && !has_left && !self.is_sync && withdrawn_last_days.contains(&day),
        }
    }
}

/// Fills the blanks in a new person's row. No default can give a number or a work email, which are
/// each one person's.
fn fill_blanks(row: &mut Row, defaults: &Row) {
    let EmployeePatch {
        first_name,
        last_name,
        personal_email,
        job_title,
        department,
        start_date,
        custom_fields,
        employee_number: _,
        email: _,
        manager_id: _,
    } = &defaults.details;

    let details = &mut row.details;
    fill(&mut details.email, &row.sign_in_name.take().map(Some));
    fill(&mut details.first_name, first_name);
    fill(&mut details.last_name, last_name);
    fill(&mut details.personal_email, personal_email);
    fill(&mut details.job_title, job_title);
    fill(&mut details.department, department);
    fill(&mut details.start_date, start_date);

    let own_fields = details.custom_fields.take().flatten();
    let default_fields = custom_fields.as_ref().and_then(Option::as_ref);
    details.custom_fields = CustomFieldsPatch::over(own_fields, default_fields).map(Some);

    fill(&mut row.last_day, &defaults.last_day);
    fill(&mut row.status, &defaults.status);
    fill(&mut row.on_leave, &defaults.on_leave);
    fill(&mut row.fixed_term, &defaults.fixed_term);
    fill(&mut row.never_started, &defaults.never_started);
    fill(&mut row.started_early, &defaults.started_early);
}

fn fill<T: Clone>(value: &mut Option<T>, default: &Option<T>) {
    if value.is_none() {
        value.clone_from(default);
    }
}
