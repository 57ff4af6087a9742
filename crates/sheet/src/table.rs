//! From bytes to a header and numbered rows.

use std::{borrow::Cow, cmp::Reverse, collections::HashSet};

use chrono::NaiveDate;
use csv::StringRecord;
use encoding_rs::Encoding;
use unit_of_work::FieldError;

use crate::{
    cells::Cells,
    dates::{DateOrder, Dates},
    error::Error,
    header::{Header, Layout},
    records::Records,
};

const MAX_ROWS: usize = 100_000;
const DELIMITERS: [u8; 3] = [b',', b';', b'\t'];
/// How many rows of title may stand above the header.
const HEADER_SEARCH_ROWS: usize = 30;
/// In bytes, with room for a weekday, a time and a zone.
const LONGEST_DATE: usize = 100;

/// It keeps no rows, and reads the text again instead: a wide row's empty cells would cost eight times their commas.
pub struct Table<'a> {
    text: Cow<'a, str>,
    delimiter: u8,
    header: Header,
    header_number: usize,
    /// Each different text in the date columns.
    date_cells: HashSet<String>,
}

/// A table whose rows have been read as values.
pub struct Parsed<T> {
    pub header: Header,
    /// The good rows, with their numbers.
    pub rows: Vec<(usize, T)>,
    /// What is wrong with the others.
    pub errors: Vec<FieldError>,
}

fn unreadable(code: &'static str, row: Option<usize>, message: impl Into<String>) -> Error {
    Error::Unreadable { code, row, message: message.into() }
}

impl<'a> Table<'a> {
    pub fn read(bytes: &'a [u8], encoding: &'static Encoding, layout: &Layout) -> Result<Self, Error> {
        let (text, encoding, is_malformed) = encoding.decode(bytes);
        if is_malformed || text.contains('\0') {
            let message = format!(
                "is not {} text; save it as CSV UTF-8, or name its charset, as in `Content-Type: text/csv; charset=windows-1252`",
                encoding.name()
            );
            return Err(unreadable("invalid_encoding", None, message));
        }
        let (header, header_number, delimiter) = find_header(&text, layout)?;
        header.check_repeats(header_number)?;
        let mut table = Self { text, delimiter, header, header_number, date_cells: HashSet::new() };
        let mut date_cells = HashSet::new();
        table.each_row(|_, record| {
            let cells = layout.dates.iter().flat_map(|field| table.header.cells(record, field));
            date_cells.extend(cells.filter(|cell| cell.len() <= LONGEST_DATE).map(String::from));
        })?;
        table.date_cells = date_cells;
        Ok(table)
    }

    fn each_row(&self, mut visit: impl FnMut(usize, &StringRecord)) -> Result<(), Error> {
        let (mut records, mut rows) = (Records::new(&self.text, self.delimiter), 0);
        while let Some((number, record)) = records.next()? {
            if number > self.header_number && !self.header.is_repeated_by(record) {
                rows += 1;
                if rows > MAX_ROWS {
                    return Err(Error::TooManyRows);
                }
                visit(number, record);
            }
        }
        Ok(())
    }

    /// Reads every row with `read`. `today` places years of two digits.
    pub fn parse<T>(
        self,
        order: Option<DateOrder>,
        today: NaiveDate,
        read: impl Fn(&mut Cells<'_>) -> T,
    ) -> Result<Parsed<T>, Error> {
        let dates = Dates::new(order, self.date_cells.iter().map(String::as_str), today);
        let (mut rows, mut errors) = (Vec::new(), Vec::new());
        self.each_row(|row, record| {
            let (value, faults) = Cells::read(&self.header, record, dates, &read);
            if faults.is_empty() {
                rows.push((row, value));
            }
            errors.extend(faults.into_iter().map(|error| FieldError { row: Some(row), ..error }));
        })?;
        Ok(Parsed { header: self.header, rows, errors })
    }
}

/// The first of the rows that name the most fields, with its number and its delimiter.
fn find_header(text: &str, layout: &Layout) -> Result<(Header, usize, u8), Error> {
    let (mut best, mut too_wide) = (None, None);
    for delimiter in DELIMITERS {
        let mut records = Records::new(text, delimiter);
        for _ in 0..HEADER_SEARCH_ROWS {
            match records.next() {
                Ok(Some((number, record))) => {
                    let found = Header::read(layout, record).map(|header| (header, number, delimiter));
                    best = best
                        .into_iter()
                        .chain(found)
                        .min_by_key(|(header, number, _)| (Reverse(header.fields()), *number));
                }
                // Under the wrong delimiter a sound file can look broken.
                ended => {
                    too_wide = too_wide.or(ended.err().filter(|error| matches!(error, Error::TooWide { .. })));
                    break;
                }
            }
        }
    }
    best.ok_or_else(|| {
        let keys = layout.keys.join(" or ");
        let message = format!("has no header row with a column for {keys}, split by commas, semicolons or tabs");
        too_wide.unwrap_or(unreadable("no_header", None, message))
    })
}
