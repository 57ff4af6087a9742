//! Files with an `effectiveOn` column, where one person may have a row for each change of job.
//!
//! Each person has one main row, which is matched and decides about their employment. It is the
//! latest whose day has come, or else their earliest. Rows before it are history, and rows after it
//! only make plans.

use std::collections::HashMap;

use chrono::NaiveDate;
use sheet::{Checked, Fingerprint, Line, Table};

use super::row::{End, Row};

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
    pub end: Option<(NaiveDate, End)>,
    /// Whether the main row ends on the day before the next one begins, which then carries the same
    /// employment on.
    pub goes_on: bool,
}

struct Dated {
    number: usize,
    day: NaiveDate,
    start: Option<NaiveDate>,
    end: Option<(NaiveDate, End)>,
    says_left: bool,
}

/// The roles of the rows of people who have several.
#[derive(Default)]
pub struct Timeline(HashMap<usize, Role>);

impl Timeline {
    pub fn of(table: &Table, is_sync: bool, today: NaiveDate) -> Self {
        let mut timeline = Self::default();
        if !table.header().has("effectiveOn") {
            return timeline;
        }
        let mut people: HashMap<Fingerprint, Vec<Dated>> = HashMap::new();
        let mut pass = table.pass();
        while let Some(Checked {
            line,
            errors,
            warnings,
        }) = pass.check_next(Row::read)
        {
            let Some(Line { number, row, .. }) = line else {
                continue;
            };
            let [employee_number, email, _] = row.keys();
            let Some(key) = employee_number.or(email) else {
                continue;
            };
            // A bad row keeps its place, so that an older one does not pass for the present. It
            // ends nothing.
            let is_good = errors.is_empty()
                && warnings
                    .iter()
                    .all(|warning| !warning.has_code("cut_short"));
            people.entry(Fingerprint::of(key)).or_default().push(Dated {
                number,
                day: row.effective_on.unwrap_or(today),
                start: row.start_date(),
                end: row.last_day.filter(|_| is_good).map(|day| (day, row.end)),
                says_left: is_good && row.says_left(is_sync),
            });
        }
        people
            .into_values()
            .for_each(|rows| timeline.add(rows, today));
        timeline
    }

    fn add(&mut self, mut rows: Vec<Dated>, today: NaiveDate) {
        rows.sort_by_key(|row| row.day);
        // A second row for the same day gets no role, and so is refused as a repeat of the main
        // row.
        rows.dedup_by_key(|row| row.day);
        if rows.len() == 1 {
            return;
        }
        let main = rows
            .iter()
            .rposition(|row| row.day <= today)
            .unwrap_or_default();
        let main_row = rows[main].number;
        let later = &rows[main + 1..];
        self.0.extend(
            rows[..main]
                .iter()
                .map(|row| (row.number, Role::History { main_row })),
        );
        self.0
            .insert(main_row, Role::Main(outlook(&rows[main], later)));
        self.0.extend(
            (1..)
                .zip(later)
                .map(|(rank, row)| (row.number, Role::Later { main_row, rank })),
        );
    }

    pub fn role_of(&self, number: usize) -> Role {
        self.0
            .get(&number)
            .copied()
            .unwrap_or(Role::Main(Outlook::default()))
    }
}

fn outlook(main: &Dated, later: &[Dated]) -> Outlook {
    let end = match later.iter().find(|row| row.says_left) {
        Some(row) => row
            .end
            .filter(|(_, end)| *end == End::LastDay)
            .or(Some((row.day, End::EffectiveOn))),
        None => later.last().and_then(|row| row.end),
    };
    let carries_on = |next: &Dated| {
        let is_rehire = next.start.is_some() && next.start != main.start;
        !next.says_left
            && !is_rehire
            && main.end.and_then(|(day, _)| day.succ_opt()) == Some(next.day)
    };
    Outlook {
        end,
        goes_on: !main.says_left && later.first().is_some_and(carries_on),
    }
}
