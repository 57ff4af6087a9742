//! Whether a text file was cut off in its last line, as by a transfer that broke off.

use csv::StringRecord;
use unit_of_work::FieldError;

use crate::{
    dates::{DateColumn, Shortened, shortened},
    header::Header,
    text::shown,
};

const CODE: &str = "cut_short";
const WAY: &str = "fetch the file again, or end its last line if it is whole";

/// What is said about the last row.
pub(crate) struct Cut {
    pub row: usize,
    pub message: FieldError,
    pub is_error: bool,
}

/// A last row with no line ending.
pub(crate) struct OpenLine {
    pub row: usize,
    pub record: StringRecord,
    /// Whether there are rows before it, and each has a cell for every header.
    pub follows_whole_rows: bool,
}

impl OpenLine {
    /// `dates` has the cells of the rows before it.
    pub fn cut(&self, header: &Header, dates: &[DateColumn]) -> Option<Cut> {
        self.cut_date(header, dates)
            .or_else(|| self.missing_cells(header))
    }

    fn cut_date(&self, header: &Header, dates: &[DateColumn]) -> Option<Cut> {
        let last = self.record.len() - 1;
        let own = dates
            .iter()
            .find(|column| header.columns(column.field).contains(&last))?;
        let is_error = shortened(&self.record[last], own, dates)? == Shortened::Certainly;
        let sign = if is_error {
            "is shorter than the column's other dates"
        } else {
            "may have lost its last digits"
        };
        let cell = shown(&self.record[last]);
        let message =
            format!("`{cell}` {sign}, and the file ends there, so it seems to be cut short; {WAY}");
        Some(Cut {
            row: self.row,
            message: FieldError::new(own.field, message).with_code(CODE),
            is_error,
        })
    }

    fn missing_cells(&self, header: &Header) -> Option<Cut> {
        (self.follows_whole_rows && self.record.len() < header.named_width()).then(|| {
            let message =
                format!("has fewer cells than the others, and the file ends there, so it seems to be cut short; {WAY}");
            Cut { row: self.row, message: FieldError::new("row", message).with_code(CODE), is_error: false }
        })
    }
}
