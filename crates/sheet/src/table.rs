//! From bytes to a header and numbered rows.

use chrono::NaiveDate;
use csv::{ReaderBuilder, StringRecord};
use encoding_rs::Encoding;
use unit_of_work::FieldError;

use crate::{
    cells::Cells,
    dates::{DateOrder, Dates},
    error::Error,
    header::{Header, Layout},
};

const MAX_ROWS: usize = 100_000;
const DELIMITERS: [u8; 3] = [b',', b';', b'\t'];
/// How many rows of title may stand above the header.
const HEADER_SEARCH_ROWS: usize = 30;
/// Added as a last row. If it does not come back as one, a quote was left open and swallowed the rows after it.
const END_MARK: &str = "\u{e000}end";

pub struct Table {
    header: Header,
    date_fields: &'static [&'static str],
    /// Each with its number, as a spreadsheet shows it.
    rows: Vec<(usize, StringRecord)>,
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

impl Table {
    pub fn read(bytes: &[u8], encoding: &'static Encoding, layout: &Layout) -> Result<Self, Error> {
        let (text, encoding, is_malformed) = encoding.decode(bytes);
        if is_malformed || text.contains('\0') {
            let message = format!(
                "is not {} text; save it as CSV UTF-8, or name its charset, as in `Content-Type: text/csv; charset=windows-1252`",
                encoding.name()
            );
            return Err(unreadable("invalid_encoding", None, message));
        }
        let text = format!("{text}\n{END_MARK}");

        let candidates = DELIMITERS.into_iter().flat_map(|delimiter| {
            let first_rows = records(&text, delimiter).filter(|(_, record)| !is_blank(record)).take(HEADER_SEARCH_ROWS);
            first_rows.filter_map(move |(number, record)| Some((Header::read(layout, &record)?, number, delimiter)))
        });
        let best = candidates.min_by_key(|(header, number, _)| (std::cmp::Reverse(header.places.len()), *number));
        let Some((header, header_number, delimiter)) = best else {
            let keys = layout.keys.join(" or ");
            return Err(unreadable(
                "no_header",
                None,
                format!("has no header row with a column for {keys}, split by commas, semicolons or tabs"),
            ));
        };

        let mut rows = Vec::new();
        for (number, record) in records(&text, delimiter).skip_while(|(number, _)| *number <= header_number) {
            if record.len() == 1 && &record[0] == END_MARK {
                return Ok(Self { header, date_fields: layout.dates, rows });
            }
            if !is_blank(&record) && !header.is_repeated_by(&record) {
                rows.push((number, record));
            }
            if rows.len() > MAX_ROWS {
                return Err(Error::TooManyRows);
            }
        }
        let row = rows.last().map_or(header_number, |(number, _)| *number);
        Err(unreadable("unclosed_quote", Some(row), "has a quote that is never closed"))
    }

    /// Reads every row with `read`. `today` places years of two digits.
    pub fn parse<T>(self, order: Option<DateOrder>, today: NaiveDate, read: impl Fn(&mut Cells<'_>) -> T) -> Parsed<T> {
        let Self { header, date_fields, rows } = self;
        let date_cells =
            rows.iter().flat_map(|(_, record)| date_fields.iter().flat_map(|field| header.cells(record, field)));
        let dates = Dates::new(order, date_cells, today);
        let (mut good, mut errors) = (Vec::with_capacity(rows.len()), Vec::new());
        for (row, record) in rows {
            let (value, faults) = Cells::read(&header, &record, dates, &read);
            if faults.is_empty() {
                good.push((row, value));
            }
            errors.extend(faults.into_iter().map(|error| FieldError { row: Some(row), ..error }));
        }
        Parsed { header, rows: good, errors }
    }
}

fn is_blank(record: &StringRecord) -> bool {
    record.iter().all(|cell| cell.trim().is_empty())
}

fn records(text: &str, delimiter: u8) -> impl Iterator<Item = (usize, StringRecord)> {
    let reader =
        ReaderBuilder::new().has_headers(false).flexible(true).delimiter(delimiter).from_reader(text.as_bytes());
    // Text in memory, with rows of any length, gives the reader no cause for an error.
    reader.into_records().flatten().scan(0, |number, record| {
        // The reader passes over empty lines, which a spreadsheet counts.
        let start = record.position().map_or(0, |position| position.byte() as usize);
        let (bytes, is_line_end) = (text.as_bytes(), |place: &usize| matches!(text.as_bytes()[*place], b'\r' | b'\n'));
        let is_second_half = |place: usize| bytes[..=place].ends_with(b"\r\n");
        *number += 1 + (start..bytes.len()).take_while(is_line_end).filter(|place| !is_second_half(*place)).count();
        Some((*number, record))
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn rows_are_numbered_as_a_spreadsheet_shows_them_under_any_line_ending() {
        for ending in ["\n", "\r\n", "\r"] {
            let text = "\na\n\n\n\"b\nb\"\nc\n".replace('\n', ending);
            let rows: Vec<_> = super::records(&text, b',').map(|(number, row)| (number, row[0].to_owned())).collect();
            assert_eq!(rows, [(2, "a".into()), (5, format!("b{ending}b")), (6, "c".into())]);
        }
    }
}
