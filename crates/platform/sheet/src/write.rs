//! Writes files that a spreadsheet opens as they are, and in which it finds no formula to run.

use chrono::NaiveDate;
use rust_xlsxwriter::{Format, XlsxError};
use unit_of_work::{Error, Result};

use crate::{header, text::needs_guard};

/// An export with more would not import again.
pub const MAX_CUSTOM_COLUMNS: usize = header::MAX_CUSTOM_COLUMNS;

/// Without it, Excel reads the file in the machine's own code page.
const BYTE_ORDER_MARK: &str = "\u{feff}";

/// In characters.
const COLUMN_WIDTH: u8 = 18;

/// One row's cells. A date is written `YYYY-MM-DD`.
pub type Line = Vec<Option<String>>;

/// The start of a CSV file. The `custom` headers are users' text.
pub fn head(headers: &[&str], custom: &[String]) -> Result<Vec<u8>> {
    let mut head = format!("{BYTE_ORDER_MARK}{}", headers.join(",")).into_bytes();
    if custom.is_empty() {
        head.extend(b"\r\n");
    } else {
        head.push(b',');
        head.extend(lines(vec![custom.iter().cloned().map(Some).collect()])?);
    }
    Ok(head)
}

fn guarded(cell: String) -> String {
    if needs_guard(&cell) {
        format!("'{cell}")
    } else {
        cell
    }
}

pub fn lines(rows: Vec<Line>) -> Result<Vec<u8>> {
    // Quotes keep a cell whole in a spreadsheet that splits at semicolons, where its second half
    // could be a formula.
    let mut writer = csv::WriterBuilder::new()
        .terminator(csv::Terminator::CRLF)
        .quote_style(csv::QuoteStyle::Always)
        .from_writer(Vec::new());

    for row in rows {
        let cells = row.into_iter().map(Option::unwrap_or_default).map(guarded);
        writer
            .write_record(cells)
            .map_err(|error| Error::Internal(error.into()))?;
    }
    writer
        .into_inner()
        .map_err(|error| Error::Internal(error.into_error().into()))
}

/// A workbook of one sheet. Its rows wait in a temporary file, not in memory.
pub struct Workbook {
    book: rust_xlsxwriter::Workbook,
    is_date: Vec<bool>,
    next_row: u32,
}

fn workbook_error(error: XlsxError) -> Error {
    match error {
        XlsxError::RowColumnLimitError => {
            Error::invalid("format", "xlsx holds 1,048,575 rows at most; export as CSV")
        }
        error => Error::Internal(error.into()),
    }
}

/// A cell in this format stays text when someone edits it.
fn text_format() -> Format {
    Format::new().set_num_format("@")
}

impl Workbook {
    pub fn new(name: &str, headers: &[&str], dates: &[&str]) -> Result<Self> {
        let is_date = headers
            .iter()
            .map(|header| dates.contains(header))
            .collect();
        let mut workbook = Self {
            book: rust_xlsxwriter::Workbook::new(),
            is_date,
            next_row: 1,
        };
        workbook.start(name, headers).map_err(workbook_error)?;
        Ok(workbook)
    }

    fn start(&mut self, name: &str, headers: &[&str]) -> Result<(), XlsxError> {
        let sheet = self
            .book
            .add_worksheet_with_constant_memory()?
            .set_name(name)?
            .set_freeze_panes(1, 0)?;
        for (column, header) in (0..).zip(headers) {
            sheet
                .set_column_width(column, COLUMN_WIDTH)?
                .write_string_with_format(0, column, *header, &text_format().set_bold())?;
        }
        Ok(())
    }

    pub fn add(&mut self, rows: Vec<Line>) -> Result<()> {
        let text = text_format();
        let date = Format::new().set_num_format("yyyy-mm-dd");
        let sheet = self.book.worksheet_from_index(0).map_err(workbook_error)?;
        for row in rows {
            for ((column, cell), is_date) in (0..).zip(row).zip(&self.is_date) {
                let Some(cell) = cell else { continue };
                let written = if *is_date && let Ok(day) = cell.parse::<NaiveDate>() {
                    sheet.write_datetime_with_format(self.next_row, column, day, &date)
                } else {
                    sheet.write_string_with_format(self.next_row, column, cell, &text)
                };
                written.map_err(workbook_error)?;
            }
            self.next_row += 1;
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<Vec<u8>> {
        self.book.save_to_buffer().map_err(workbook_error)
    }
}
