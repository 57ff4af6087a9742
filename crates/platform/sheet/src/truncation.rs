//! Whether a text file was cut off in its last line, as by a transfer that broke off.
//!
//! Many whole files have no final line ending, so that alone shows nothing. The line must also end
//! in a date that has lost digits, or have fewer cells than all the others.

use api_types::common::FieldError;
use csv::StringRecord;

use crate::{
    dates::{DateColumn, Truncation, truncation_of},
    header::Header,
    text::shown,
};

const CODE: &str = "cut_short";
const ADVICE: &str = "fetch the file again, or end its last line if it is whole";

/// The error or the warning for a last row that seems to be cut off.
pub(crate) struct TruncationReport {
    pub row: usize,
    pub message: FieldError,
    pub is_error: bool,
}

/// A last row with no line ending.
pub(crate) struct UnterminatedRow {
    pub row: usize,
    pub record: StringRecord,

    /// Whether there are rows before it, and each has a cell for every header.
    pub follows_whole_rows: bool,
}

impl UnterminatedRow {
    /// `dates` has the cells of the rows before it.
    pub fn check(&self, header: &Header, dates: &[DateColumn]) -> Option<TruncationReport> {
        self.check_date(header, dates)
            .or_else(|| self.check_width(header))
    }

    fn check_date(&self, header: &Header, dates: &[DateColumn]) -> Option<TruncationReport> {
        let last = self.record.len() - 1;
        let own = dates
            .iter()
            .find(|column| header.columns(column.field).contains(&last))?;
        let cell = &self.record[last];
        let truncation = truncation_of(cell, own, dates)?;

        let symptom = match truncation {
            Truncation::Certainly => "is shorter than the column's other dates",
            Truncation::Perhaps => "may have lost its last digits",
        };
        let message = format!(
            "`{}` {symptom}, and the file ends there, so it seems to be cut short; {ADVICE}",
            shown(cell)
        );
        Some(TruncationReport {
            row: self.row,
            message: FieldError::new(own.field, message).with_code(CODE),
            is_error: truncation == Truncation::Certainly,
        })
    }

    fn check_width(&self, header: &Header) -> Option<TruncationReport> {
        if !self.follows_whole_rows || self.record.len() >= header.named_width() {
            return None;
        }
        let message = format!(
            "has fewer cells than the others, and the file ends there, \
             so it seems to be cut short; {ADVICE}"
        );
        Some(TruncationReport {
            row: self.row,
            message: FieldError::new("row", message).with_code(CODE),
            is_error: false,
        })
    }
}
