//! One reading of a table's rows, from the first to the last.

use csv::StringRecord;
use unit_of_work::{Error, FieldError};

use crate::{
    cells::{Cells, filled},
    damage,
    header::Header,
    merges::Banner,
    records::Records,
    table::Table,
    text::column_letters,
};

/// So many of a row's cells under no header are named, so that a wide file costs no more.
const MOST_UNNAMED_COLUMNS: usize = 20;

pub struct Pass<'a> {
    table: &'a Table,
    records: Records<'a>,
    /// Whether the warning that the dates may have the year first is still to be given.
    is_in_doubt: bool,
    /// The same for the warning that day and month may be swapped.
    may_be_swapped: bool,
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
        Pass::over(self)
    }
}

impl<'a> Pass<'a> {
    fn over(table: &'a Table) -> Self {
        Self {
            table,
            records: table.records(),
            is_in_doubt: table.dates.may_be_year_first(),
            may_be_swapped: table.dates.may_be_swapped(),
        }
    }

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
        let cells = Cells::new(&table.header, self.records.current(), &table.dates, is_text);
        Cells {
            is_unterminated: is_text && self.records.is_unterminated(),
            ..cells
        }
    }

    /// Reads the next row with `read`, and says what is wrong with it.
    pub fn check_next<T>(&mut self, read: impl FnOnce(&mut Cells<'_>) -> T) -> Option<Checked<T>> {
        let number = self.advance()?;
        let table = self.table;
        let record = self.records.current();
        let numbered = |error: FieldError| FieldError {
            row: Some(number),
            ..error
        };
        let fault = table
            .shape
            .and_then(|shape| shape.fault(self.records.as_written()));
        if let Some(reason) = reason_to_pass_over(table, number, record).filter(|_| fault.is_none())
        {
            let warning = numbered(FieldError::new(
                "row",
                format!("{reason}, and is passed over"),
            ));
            return Some(Checked {
                line: None,
                errors: Vec::new(),
                warnings: vec![warning],
            });
        }
        let mut cells = self.cells();
        let cut = table.cut.as_ref().filter(|cut| cut.row == number);
        cells.errors.extend(
            cut.filter(|cut| cut.is_error)
                .map(|cut| cut.message.clone()),
        );
        cells.check();
        let line = Line {
            number,
            weight: table.weight_of(record),
            row: read(&mut cells),
        };
        let dates = || {
            table
                .header
                .form()
                .layout
                .dates
                .iter()
                .filter_map(|field| Some((*field, cells.text(field)?)))
        };
        let doubt = dates()
            .take_while(|_| self.is_in_doubt)
            .find_map(|(field, cell)| table.dates.doubt(field, cell));
        let swap = dates()
            .take_while(|_| self.may_be_swapped)
            .find_map(|(field, cell)| table.dates.swap(field, cell));
        let is_doubt_told = doubt.is_some();
        let is_swap_told = swap.is_some();
        // These three are about the whole file, so they are told of a bad row too.
        let mut warnings = Vec::from_iter(doubt.into_iter().chain(swap));
        warnings.extend(
            cut.filter(|cut| !cut.is_error)
                .map(|cut| cut.message.clone()),
        );
        // Cells that have shifted have no faults of their own.
        let errors = fault.map_or(cells.errors, |message| {
            vec![FieldError::new("row", message)]
        });
        if errors.is_empty() {
            warnings.extend(cells.warnings);
            warnings.extend(unread_text(table, number, record));
        }
        self.is_in_doubt &= !is_doubt_told;
        self.may_be_swapped &= !is_swap_told;
        let [errors, warnings] =
            [errors, warnings].map(|list| list.into_iter().map(numbered).collect());
        Some(Checked {
            line: Some(line),
            errors,
            warnings,
        })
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
        self.advance()
            .map(|number| (number, read(&mut self.cells())))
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

/// Warnings for the text of a row that no header accounts for. Each reads the same in every row.
fn unread_text(table: &Table, number: usize, record: &StringRecord) -> Vec<FieldError> {
    let mut unnamed = (0..record.len())
        .filter(|column| !table.header.is_named(*column) && !record[*column].is_empty());
    let mut messages = Vec::new();
    for column in unnamed.by_ref().take(MOST_UNNAMED_COLUMNS) {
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
    let within_header = columns
        .clone()
        .take_while(|column| *column < header.record.len());
    let mut keys = header
        .form()
        .layout
        .keys
        .iter()
        .flat_map(|key| header.columns(key));
    within_header
        .filter(|column| header.is_named(*column))
        .nth(1)
        .is_some()
        && (banner.is_alone || keys.any(|key| columns.contains(key)))
}

fn reason_to_pass_over(
    table: &Table,
    number: usize,
    record: &StringRecord,
) -> Option<&'static str> {
    let header = &table.header;
    let is_blank = |cell: &str| cell.trim().is_empty();
    let keys: Vec<&str> = header
        .form()
        .layout
        .keys
        .iter()
        .flat_map(|key| filled(record, header.columns(key)))
        .collect();
    if damage::is_total(record, &keys) {
        Some("is a total")
    } else if table
        .source
        .merges
        .banner_in(number)
        .is_some_and(|banner| is_heading(header, banner))
    {
        Some("is a heading or a total, merged across columns")
    } else if table.doubtful_row == Some(number) {
        Some("seems to be a second row of headers")
    } else if header.fields() > 1 && damage::is_remark(record, &keys) {
        Some("is a remark")
    } else if record
        .iter()
        .zip(&header.record)
        .all(|(cell, header)| is_blank(cell) || is_blank(header))
    {
        Some("has nothing under any header")
    } else {
        None
    }
}
