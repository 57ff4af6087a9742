//! Splits text into numbered rows, in memory that no file can make grow.

use csv::StringRecord;
use csv_core::{ReadRecordResult, Reader, ReaderBuilder};

use crate::error::Error;

/// As many as a spreadsheet has, and may write even if they are empty.
pub(crate) const MAX_COLUMNS: usize = 16_384;
const MAX_ROW_BYTES: usize = 4 * 1024 * 1024;
/// Read after the text. If it does not come back as a row, a quote was left open and swallowed the rows after it.
const END_MARK: &str = "\n\u{e000}end";

pub(crate) struct Records<'a> {
    text: &'a [u8],
    /// What is left of the text, and of the mark.
    rest: [&'a [u8]; 2],
    reader: Reader,
    bytes: Vec<u8>,
    ends: Vec<usize>,
    number: usize,
    record: StringRecord,
}

impl<'a> Records<'a> {
    pub fn new(text: &'a str, delimiter: u8) -> Self {
        let (text, reader) = (text.as_bytes(), ReaderBuilder::new().delimiter(delimiter).build());
        let (bytes, ends) = (vec![0; MAX_ROW_BYTES], vec![0; MAX_COLUMNS + 1]);
        Self { text, rest: [text, END_MARK.as_bytes()], reader, bytes, ends, number: 0, record: StringRecord::new() }
    }

    /// The next row that is not blank, with its number as a spreadsheet shows it.
    pub fn next(&mut self) -> Result<Option<(usize, &StringRecord)>, Error> {
        while let Some(columns) = self.read_row()? {
            let cells = String::from_utf8_lossy(&self.bytes[..self.ends[columns - 1]]);
            if !cells.trim().is_empty() {
                self.record.clear();
                let mut start = 0;
                self.record
                    .extend(self.ends[..columns].iter().map(|&end| &cells[std::mem::replace(&mut start, end)..end]));
                return Ok(Some((self.number, &self.record)));
            }
        }
        Ok(None)
    }

    /// Counts the next row's cells.
    fn read_row(&mut self) -> Result<Option<usize>, Error> {
        self.count_lines();
        let (row, mut length, mut columns, mut is_too_long) = (self.number, 0, 0, false);
        loop {
            let input = &mut self.rest[usize::from(self.rest[0].is_empty())];
            let (result, read, written, ended) =
                self.reader.read_record(input, &mut self.bytes[length..], &mut self.ends[columns..]);
            (*input, length, columns) = (&input[read..], length + written, columns + ended);
            match result {
                _ if columns > MAX_COLUMNS => return Err(Error::TooWide { row, limit: "16,384 columns" }),
                // It reads on, since the likelier cause is an open quote.
                ReadRecordResult::OutputFull => (length, is_too_long) = (0, true),
                ReadRecordResult::InputEmpty | ReadRecordResult::OutputEndsFull => {}
                ReadRecordResult::End => return Ok(None),
                ReadRecordResult::Record => break,
            }
        }
        match self.rest[1].is_empty() {
            true if columns == 1 && self.bytes[..length] == END_MARK.as_bytes()[1..] => Ok(None),
            true => Err(Error::Unreadable {
                code: "unclosed_quote",
                row: Some(row),
                message: "has a quote that is never closed".into(),
            }),
            false if is_too_long => Err(Error::TooWide { row, limit: "4 MiB in one row" }),
            false => Ok(Some(columns)),
        }
    }

    /// The reader passes over empty lines, which a spreadsheet counts.
    fn count_lines(&mut self) {
        let start = self.text.len() - self.rest[0].len();
        let line_ends = (start..self.text.len()).take_while(|place| matches!(self.text[*place], b'\r' | b'\n'));
        self.number += 1 + line_ends.filter(|place| !self.text[..=*place].ends_with(b"\r\n")).count();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn first_cells(text: &str) -> Result<Vec<(usize, String)>, String> {
        let (mut records, mut rows) = (Records::new(text, b','), Vec::new());
        while let Some((number, record)) = records.next().map_err(|error| error.to_string())? {
            rows.push((number, record[0].to_owned()));
        }
        Ok(rows)
    }

    #[test]
    fn rows_are_numbered_as_a_spreadsheet_shows_them_under_any_line_ending() {
        for (ending, last) in [("\n", "\n"), ("\r\n", "\r\n"), ("\r", "\r"), ("\n", "")] {
            let text = "\na\n\n , \n\"b\nb\"\nc".replace('\n', ending) + last;
            assert_eq!(first_cells(&text).unwrap(), [(2, "a".into()), (5, format!("b{ending}b")), (6, "c".into())]);
        }
    }

    #[test]
    fn a_row_may_be_as_wide_as_a_spreadsheet_and_an_open_quote_is_named_however_much_it_swallows() {
        let wide = |commas| format!("a\né{}\nb", ",".repeat(commas));
        assert_eq!(first_cells(&wide(MAX_COLUMNS - 1)).unwrap().len(), 3);
        assert_eq!(first_cells(&wide(MAX_COLUMNS)).unwrap_err(), "row 2 is over the limit of 16,384 columns");
        let long = "x".repeat(MAX_ROW_BYTES + 1);
        assert_eq!(first_cells(&format!("a\n{long}")).unwrap_err(), "row 2 is over the limit of 4 MiB in one row");
        for swallowed in ["", "b\nc\n", &long] {
            assert!(first_cells(&format!("a\n\"{swallowed}")).unwrap_err().contains("never closed"));
        }
    }
}
