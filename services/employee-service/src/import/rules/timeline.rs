//! Files with an `effectiveOn` column, where one person may have a row for each change of job.
//!
//! Each person has one main row, which is matched and decides about their employment. It is the
//! latest whose day has come, or else their earliest. Rows before it are history, and are not
//! stored. Rows after it only make plans. If today is in 2026:
//!
//! ```text
//! number  title     effectiveOn  role
//! E1      Intern    2024-03-01   History
//! E1      Engineer  2025-01-01   Main
//! E1      Lead      2027-01-01   Later, rank 1
//! ```
//!
//! No plan can end an employment. So what the later rows say about its end is handed to the main
//! row, as its [`Outlook`].

use std::collections::HashMap;

use chrono::NaiveDate;

use crate::import::model::EndSource;

#[derive(Clone, Copy)]
pub enum Role {
    Main(Outlook),
    History {
        main_row: usize,
    },

    /// `rank` is 1 for the first after the main row.
    Later {
        main_row: usize,
        rank: usize,
    },
}

/// What a person's later rows say about the end of their employment.
#[derive(Clone, Copy, Default)]
pub struct Outlook {
    pub ending: Option<Ending>,

    /// Whether the main row ends on the day before the next one begins, which then carries the same
    /// employment on.
    pub goes_on: bool,
}

/// A last day, and the column that it is from.
#[derive(Clone, Copy)]
pub struct Ending {
    pub day: NaiveDate,
    pub source: EndSource,
}

/// The part of a row that decides its role.
pub struct DatedRow {
    pub row_number: usize,

    /// Its `effectiveOn`, or today if it has none.
    pub day: NaiveDate,

    pub start_date: Option<NaiveDate>,
    pub ending: Option<Ending>,
    pub says_left: bool,
}

/// The roles of the rows of people who have several.
#[derive(Default)]
pub struct Timeline {
    roles_by_row: HashMap<usize, Role>,
}

impl Timeline {
    pub fn add_person(&mut self, mut rows: Vec<DatedRow>, today: NaiveDate) {
        // A second row for the same day gets no role, and so is refused as a repeat of the main
        // row.
        rows.sort_by_key(|row| row.day);
        rows.dedup_by_key(|row| row.day);
        if rows.len() == 1 {
            return;
        }

        let main_index = rows.iter().rposition(|row| row.day <= today).unwrap_or(0);
        let main = &rows[main_index];
        let later = &rows[main_index + 1..];
        let main_row = main.row_number;

        let roles = &mut self.roles_by_row;
        for row in &rows[..main_index] {
            roles.insert(row.row_number, Role::History { main_row });
        }
        roles.insert(main_row, Role::Main(outlook(main, later)));
        for (rank, row) in (1..).zip(later) {
            roles.insert(row.row_number, Role::Later { main_row, rank });
        }
    }

    pub fn role_of(&self, row_number: usize) -> Role {
        let role = self.roles_by_row.get(&row_number).copied();
        role.unwrap_or(Role::Main(Outlook::default()))
    }
}

fn outlook(main: &DatedRow, later: &[DatedRow]) -> Outlook {
    let ending = match later.iter().find(|row| row.says_left) {
        Some(leaving) => Some(ending_of_leaver(leaving)),
        None => later.last().and_then(|row| row.ending),
    };
    let goes_on = later.first().is_some_and(|next| carries_on(main, next));
    Outlook { ending, goes_on }
}

/// A row that says Terminated and has no last day of its own ends the employment on its day.
fn ending_of_leaver(row: &DatedRow) -> Ending {
    match row.ending {
        Some(ending) if ending.source == EndSource::LastDay => ending,
        _ => Ending {
            day: row.day,
            source: EndSource::EffectiveOn,
        },
    }
}

fn carries_on(main: &DatedRow, next: &DatedRow) -> bool {
    let is_rehire = next.start_date.is_some() && next.start_date != main.start_date;
    let day_after_main = main.ending.and_then(|ending| ending.day.succ_opt());
    !main.says_left && !next.says_left && !is_rehire && day_after_main == Some(next.day)
}
