//! Reading one row's cells as values.

use csv::StringRecord;
use garde::Validate;
use unit_of_work::{FieldError, values::Day};

use crate::{dates::Dates, header::Header, text::needs_guard};

/// One row's cells, by field. A blank or missing cell is `None`, and so is a bad one, which is also reported.
pub struct Cells<'a> {
    header: &'a Header,
    record: &'a StringRecord,
    dates: Dates,
    errors: Vec<FieldError>,
}

impl<'a> Cells<'a> {
    /// Reads a row with `read`, and gives what is wrong with it beside the value.
    pub(crate) fn read<T>(
        header: &'a Header,
        record: &'a StringRecord,
        dates: Dates,
        read: impl Fn(&mut Self) -> T,
    ) -> (T, Vec<FieldError>) {
        let mut cells = Self { header, record, dates, errors: Vec::new() };
        if record.iter().skip(header.record.len()).any(|cell| !cell.trim().is_empty()) {
            cells.refuse("row", "has more cells than the header; a cell that holds the separator needs quotes");
        }
        for field in header.conflicts(record) {
            cells.refuse(field, "differs between two columns of this name; remove one");
        }
        (read(&mut cells), cells.errors)
    }

    /// Whether the file has this column at all.
    pub fn has(&self, field: &str) -> bool {
        self.header.place(field).is_some()
    }

    pub fn text(&self, field: &str) -> Option<&'a str> {
        let cell = self.header.cells(self.record, field).next()?;
        Some(cell.strip_prefix('\'').filter(|rest| needs_guard(rest)).unwrap_or(cell))
    }

    pub fn value<T: From<String> + Validate<Context = ()>>(&mut self, field: &str) -> Option<T> {
        let value = T::from(self.text(field)?.to_owned());
        let report = value.validate().err();
        report.iter().flat_map(garde::Report::iter).for_each(|(_, error)| self.refuse(field, error.message()));
        report.is_none().then_some(value)
    }

    pub fn date(&mut self, field: &str) -> Option<Day> {
        self.dates.parse(self.text(field)?).map_err(|message| self.refuse(field, message)).ok()
    }

    pub fn refuse(&mut self, field: &str, message: impl Into<String>) {
        self.errors.push(FieldError::new(field, message));
    }
}
