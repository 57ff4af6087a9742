//! What a column's dates show together.

use std::collections::HashSet;

use chrono::{Datelike, NaiveDate};

use super::written::{Written, is_no_date, is_open_end, read, year_first};

/// The different cells of a field that holds dates.
pub(crate) struct DateColumn {
    pub field: &'static str,
    pub cells: HashSet<String>,
}

#[derive(Default)]
pub(super) struct Evidence {
    pub day_first: bool,
    pub month_first: bool,
    /// Whether a date of three numbers cannot be read with the year first.
    pub year_last: bool,
    /// Dates such as `2024-03-04`, which would also be days with their day and month swapped.
    swappable: usize,
    /// Whether a date is not as a spreadsheet leaves it when it reads a file in the wrong order.
    speaks_against_a_swap: bool,
}

impl Evidence {
    pub fn of<'a>(columns: impl IntoIterator<Item = &'a DateColumn>, this_year: i32) -> Self {
        let mut evidence = Self::default();
        let cells = columns.into_iter().flat_map(|column| &column.cells);
        for cell in cells.filter(|cell| !is_open_end(cell) && !is_no_date(cell)) {
            match read(cell, this_year, false) {
                Some(Written::Numbers {
                    first,
                    second,
                    year,
                }) => {
                    evidence.day_first |=
                        first > 12 && NaiveDate::from_ymd_opt(year, second, first).is_some();
                    evidence.month_first |=
                        second > 12 && NaiveDate::from_ymd_opt(year, first, second).is_some();
                    evidence.year_last |= year_first(cell, this_year).is_none();
                    evidence.speaks_against_a_swap |= first <= 12 && second <= 12;
                }
                Some(Written::Certain { day, .. }) => {
                    evidence.swappable += usize::from(is_swappable(cell));
                    evidence.speaks_against_a_swap |= day > 12;
                }
                _ => {}
            }
        }
        evidence
    }

    /// A spreadsheet that expects the other order converts the dates with a day up to 12, wrongly,
    /// and leaves the rest as text. One converted date alone has such a day too often by chance.
    pub fn shows_a_swap(&self) -> bool {
        self.swappable > 1 && self.day_first != self.month_first && !self.speaks_against_a_swap
    }
}

/// Whether a cell is written as a workbook's date cell is, and its day could be another month.
pub(super) fn is_swappable(cell: &str) -> bool {
    let date = cell
        .get(..10)
        .and_then(|start| start.parse::<NaiveDate>().ok());
    date.is_some_and(|date| date.day() <= 12 && date.day() != date.month())
}
