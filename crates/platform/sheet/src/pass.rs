//! One reading of a table's rows, from the first to the last.
//!
//! An import checks each row once, with [`Pass::check_next`]. That skips totals, headings and
//! remarks with a warning, and reports every fault of the other rows. Its other passes only need
//! the values, and use the `read_` methods, which report nothing.

use api_types::common::FieldError;
use csv::StringRecord;
use unit_of_work::Error;

use crate::{
    cells::{Cells, filled},
    damage,
    header::Header,
    merges::Banner,
    records::Records,
    table::Table,
    text::column_letters,
};

/// At most this many of a row's cells under no header get a warning each, so that a wide file costs
/// no more.
const MAX_UNNAMED_COLUMNS: usize = 20;

pub struct Pass<'a> {
    table: &'a Table,
    records: Records<'a>,

    /// Whether the warning that the dates may have the year first is still to be given.
    owes_year_first_warning: bool,

    /// Whether the warning that day and month may be swapped is still to be given.
    owes_swap_warning: bool,
}

/// A row as a value.
pub struct Line<T> {
    /// As a spreadsheet shows it.
    pub number: usize,

    /// For [`Batch`](crate::Batch).
    pub weight: usize,

    pub row: T,
}

/// A row with what was found in it.
pub struct Checked<T> {
    /// `None` for a row that is passed over. With errors, it has what could be read.
    pub line: Option<Line<T>>,

    pub errors: Vec<FieldError>,
    pub warnings: Vec<FieldError>,
}

impl Table {
    pub fn pass(&self) -> Pass<'_> {
        Pass {
            table: self,
            records: self.records(),
            owes_year_first_warning: self.dates.may_be_year_first(),
            owes_swap_warning: self.dates.may_be_swapped(),
        }
    }
}

impl Pass<'_> {
    /// Moves to the next row under the header, and gives its number.
    fn advance(&mut self) -> Option<usize> {
        // `Table::read` has refused any file in which a row cannot be split.
        while let Ok(Some((number, record))) = self.records.next() {
            if self.table.is_data(number, record) {
                return Some(number);
            }
        }
        None
    }

    fn cells(&self) -> Cells<'_> {
        let table = self.table;
        let is_text = !table.source.is_workbook;
        Cells {
            has_guards: is_text,
            is_unterminated: is_text && self.records.is_unterminated(),
            ..Cells::new(&table.header, self.records.current(), &table.dates)
        }
    }

    /// Reads the next row with `read`, and says what is wrong with it.
    pub fn check_next<T>(&mut self, read: impl FnOnce(&mut Cells<'_>) -> T) -> Option<Checked<T>> {
        let number = self.advance()?;
        let table = self.table;
        let record = self.records.current();

        let shape_fault = table
            .shape
            .and_then(|shape| shape.fault(self.records.as_written()));
        if shape_fault.is_none()
            && let Some(reason) = reason_to_skip(table, number, record)
        {
            let warning = FieldError::new("row", format!("{reason}, and is passed over"));
            return Some(Checked {
                line: None,
                errors: Vec::new(),
                warnings: in_row(number, vec![warning]),
            });
        }

        let mut cells = self.cells();
        let mut truncation_warning = None;
        match &table.truncation {
            Some(report) if report.row != number => {}
            Some(report) if report.is_error => cells.errors.push(report.message.clone()),
            Some(report) => truncation_warning = Some(report.message.clone()),
            None => {}
        }
        cells.check();
        let line = Line {
            number,
            weight: table.weight_of(record),
            row: read(&mut cells),
        };

        // These warnings are about the whole file, so a bad row gets them too.
        let date_warnings = self.date_warnings(&cells);
        let has_year_first_warning = date_warnings.year_first.is_some();
        let has_swap_warning = date_warnings.swap.is_some();
        let mut warnings = Vec::new();
        warnings.extend(date_warnings.year_first);
        warnings.extend(date_warnings.swap);
        warnings.extend(truncation_warning);

        let errors = match shape_fault {
            // Cells that have shifted have no faults of their own.
            Some(message) => vec![FieldError::new("row", message)],
            None => cells.errors,
        };
        if errors.is_empty() {
            warnings.extend(cells.warnings);
            warnings.extend(unread_text(table, number, record));
        }

        self.owes_year_first_warning &= !has_year_first_warning;
        self.owes_swap_warning &= !has_swap_warning;
        Some(Checked {
            line: Some(line),
            errors: in_row(number, errors),
            warnings: in_row(number, warnings),
        })
    }

    /// The warnings that are still owed, and that a date of this row is an example for.
    fn date_warnings(&self, cells: &Cells<'_>) -> DateWarnings {
        let dates = &self.table.dates;
        let fields = self.table.header.form().layout.dates;

        let mut warnings = DateWarnings::default();
        if self.owes_year_first_warning {
            warnings.year_first = fields
                .iter()
                .find_map(|field| dates.year_first_warning(field, cells.text(field)?));
        }
        if self.owes_swap_warning {
            warnings.swap = fields
                .iter()
                .find_map(|field| dates.swap_warning(field, cells.text(field)?));
        }
        warnings
    }

    /// Reads some cells of the next row, whether it is good or not.
    pub fn read_next<T>(&mut self, read: impl FnOnce(&mut Cells<'_>) -> T) -> Option<T> {
        self.read_numbered(read).map(|(_, value)| value)
    }

    /// As [`read_next`](Self::read_next), with the row's number.
    pub fn read_numbered<T>(
        &mut self,
        read: impl FnOnce(&mut Cells<'_>) -> T,
    ) -> Option<(usize, T)> {
        let number = self.advance()?;
        Some((number, read(&mut self.cells())))
    }

    /// Moves on to a row that an earlier pass has checked, and reads it again without the checks.
    pub fn read_again<T>(
        &mut self,
        number: usize,
        read: impl FnOnce(&mut Cells<'_>) -> T,
    ) -> Result<T, Error> {
        while let Ok(Some((reached, _))) = self.records.next() {
            if reached == number {
                return Ok(read(&mut Cells {
                    is_checked: true,
                    ..self.cells()
                }));
            }
        }
        Err(Error::Internal(
            format!("row {number} of a file was asked for out of order").into(),
        ))
    }
}

/// Each is given once for a file, at the first row that shows it.
#[derive(Default)]
struct DateWarnings {
    year_first: Option<FieldError>,
    swap: Option<FieldError>,
}

fn in_row(number: usize, mut errors: Vec<FieldError>) -> Vec<FieldError> {
    for error in &mut errors {
        error.row = Some(number);
    }
    errors
}

/// Warnings for the text of a row that no header accounts for. Each reads the same in every row.
fn unread_text(table: &Table, number: usize, record: &StringRecord) -> Vec<FieldError> {
    let mut unnamed = (0..record.len())
        .filter(|column| !table.header.is_named(*column) && !record[*column].is_empty());
    let mut messages = Vec::new();
    for column in unnamed.by_ref().take(MAX_UNNAMED_COLUMNS) {
        messages.push(format!(
            "has a cell in column {}, which has no header and is not read",
            column_letters(column)
        ));
    }
    if let Some(column) = unnamed.next() {
        let letters = column_letters(column);
        messages.push(format!(
            "has cells with no header in column {letters} and in later columns, which are not read"
        ));
    }
    if table.source.merges.hides_text_in(number) {
        messages.push(
            "has text hidden under a merged cell, which is not read; unmerge the cells to see it"
                .to_owned(),
        );
    }
    messages
        .into_iter()
        .map(|message| FieldError::new("row", message))
        .collect()
}

/// Whether a merged cell takes the place of several columns. Beside numbers it may be one record's
/// name, unless it takes the place of a key too.
fn is_heading(header: &Header, banner: Banner) -> bool {
    let columns = banner.span.columns();
    let headers_covered = columns
        .clone()
        .take_while(|column| *column < header.record.len())
        .filter(|column| header.is_named(*column))
        .take(2)
        .count();
    let covers_a_key = || header.key_columns().any(|key| columns.contains(&key));
    headers_covered > 1 && (banner.is_alone || covers_a_key())
}

/// Why a row is no record.
fn reason_to_skip(table: &Table, number: usize, record: &StringRecord) -> Option<&'static str> {
    let header = &table.header;
    let keys: Vec<&str> = header
        .form()
        .layout
        .keys
        .iter()
        .flat_map(|key| filled(record, header.columns(key)))
        .collect();

    if damage::is_total(record, &keys) {
        return Some("is a total");
    }
    if let Some(banner) = table.source.merges.banner_in(number)
        && is_heading(header, banner)
    {
        return Some("is a heading or a total, merged across columns");
    }
    if table.doubtful_row == Some(number) {
        return Some("seems to be a second row of headers");
    }
    if header.field_count() > 1 && damage::is_remark(record, &keys) {
        return Some("is a remark");
    }

    let is_blank = |cell: &str| cell.trim().is_empty();
    let mut under_headers = record.iter().zip(&header.record);
    if under_headers.all(|(cell, name)| is_blank(cell) || is_blank(name)) {
        return Some("has nothing under any header");
    }
    None
}
