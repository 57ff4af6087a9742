//! What a column's dates show together.

use std::collections::HashSet;

use api_types::imports::DateOrder;
use chrono::{Datelike, NaiveDate};

use super::spelling::{ShortYear, Spelling, is_no_date, is_open_end, read, year_first};

/// The different cells of a field that holds dates.
pub(crate) struct DateColumn {
    pub field: &'static str,
    pub cells: HashSet<String>,
}

#[derive(Default)]
pub(super) struct Evidence {
    /// Whether a date can only be read with the day before the month.
    day_first: bool,

    /// Whether a date can only be read with the month before the day.
    month_first: bool,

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
            match read(cell, this_year, ShortYear::Last) {
                Some(Spelling::Numbers(numbers)) => {
                    evidence.day_first |= numbers.first > 12 && numbers.day_first().is_some();
                    evidence.month_first |= numbers.second > 12 && numbers.month_first().is_some();
                    evidence.year_last |= year_first(cell, this_year).is_none();
                    evidence.speaks_against_a_swap |= numbers.first <= 12 && numbers.second <= 12;
                }
                Some(Spelling::Certain { day, .. }) => {
                    evidence.swappable += usize::from(is_swappable(cell));
                    evidence.speaks_against_a_swap |= day > 12;
                }
                _ => {}
            }
        }
        evidence
    }

    /// The order that the dates show, provided that all which can tell agree.
    pub fn order(&self) -> Option<DateOrder> {
        match (self.day_first, self.month_first) {
            (true, false) => Some(DateOrder::Dmy),
            (false, true) => Some(DateOrder::Mdy),
            _ => None,
        }
    }

    pub fn is_mixed(&self) -> bool {
        self.day_first && self.month_first
    }

    /// A spreadsheet that expects the other order converts the dates with a day up to 12, wrongly,
    /// and leaves the rest as text. One converted date alone has such a day too often by chance.
    pub fn shows_a_swap(&self) -> bool {
        self.swappable > 1 && self.order().is_some() && !self.speaks_against_a_swap
    }
}

/// Whether a cell is written as a workbook's date cell is, and its day could be another month.
pub(super) fn is_swappable(cell: &str) -> bool {
    let date = cell
        .get(.."YYYY-MM-DD".len())
        .and_then(|start| start.parse::<NaiveDate>().ok());
    date.is_some_and(|date| date.day() <= 12 && date.day() != date.month())
}
