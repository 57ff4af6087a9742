//! Splits text into numbered rows of clean cells, in memory that no file can make grow.
//!
//! It drives `csv_core` with buffers of a fixed size, and adds two things to it. Rows are numbered
//! as a spreadsheet shows them, which counts the empty lines. And a quote that is never closed is
//! an error, where the parser would take the rest of the file for one cell.

use csv::StringRecord;
use csv_core::{ReadRecordResult, Reader, ReaderBuilder};

use crate::{cleaning::Cleaning, decoding::Chunks, error::Error, source::Source};

/// As many as a spreadsheet has, and may write even if they are empty.
pub(crate) const MAX_COLUMNS: usize = 16_384;
pub(crate) const MAX_ROW_BYTES: usize = 4 * 1024 * 1024;

/// Read after the text. If it does not come back as a row, a quote was left open and swallowed the
/// rows after it.
const END_MARK: &str = "\n\u{e000}end";

/// The text, and then the mark.
struct Input<'a> {
    chunks: Chunks<'a>,
    chunk: String,

    /// How much of the chunk has been read.
    position: usize,

    is_at_mark: bool,
    last_byte: u8,
}

impl Input<'_> {
    /// It is empty only at the very end.
    fn unread(&mut self) -> &[u8] {
        while self.position == self.chunk.len() && !self.is_at_mark {
            let next = self.chunks.next();
            self.is_at_mark = next.is_none();
            self.chunk = next.unwrap_or_else(|| END_MARK.to_owned());
            self.position = 0;
        }
        &self.chunk.as_bytes()[self.position..]
    }

    fn consume(&mut self, bytes: usize) {
        self.position += bytes;
        if bytes > 0 {
            self.last_byte = self.chunk.as_bytes()[self.position - 1];
        }
    }

    fn has_ended(&self) -> bool {
        self.is_at_mark && self.position == self.chunk.len()
    }
}

pub(crate) struct Records<'a> {
    input: Input<'a>,
    reader: Reader,

    /// The parser's output: a row's cells one after the other, and where each of them ends.
    bytes: Vec<u8>,

    ends: Vec<usize>,

    number: usize,
    cleaning: &'a Cleaning,
    written: StringRecord,

    /// The row after cleaning and `mapValue`. It is empty where they change nothing, which saves
    /// most rows a copy.
    changed: StringRecord,
}

impl<'a> Records<'a> {
    pub fn new(source: &'a Source, delimiter: u8) -> Self {
        Self {
            input: Input {
                chunks: source.chunks(),
                chunk: String::new(),
                position: 0,
                is_at_mark: false,
                last_byte: 0,
            },
            reader: ReaderBuilder::new().delimiter(delimiter).build(),
            // Decoding makes at most three bytes of one.
            bytes: vec![0; MAX_ROW_BYTES.min(3 * source.size() + 2 * END_MARK.len())],
            ends: vec![0; MAX_COLUMNS + 1],
            number: 0,
            cleaning: Cleaning::WITHOUT_RULES,
            written: StringRecord::new(),
            changed: StringRecord::new(),
        }
    }

    pub fn with_cleaning(self, cleaning: &'a Cleaning) -> Self {
        Self { cleaning, ..self }
    }

    /// The row that [`next`](Self::next) gave last.
    pub fn current(&self) -> &StringRecord {
        if self.changed.is_empty() {
            &self.written
        } else {
            &self.changed
        }
    }

    /// The same row as the file has it, with the spaces that show how it was split.
    pub fn as_written(&self) -> &StringRecord {
        &self.written
    }

    /// Whether the text ends within that row, with no line ending.
    pub fn is_unterminated(&self) -> bool {
        self.input.is_at_mark
    }

    /// The next row that is not blank, with its number as a spreadsheet shows it.
    pub fn next(&mut self) -> Result<Option<(usize, &StringRecord)>, Error> {
        while let Some(columns) = self.read_row()? {
            let cells = String::from_utf8_lossy(&self.bytes[..self.ends[columns - 1]]);
            if cells.trim().is_empty() {
                continue;
            }

            self.written.clear();
            let mut start = 0;
            for &end in &self.ends[..columns] {
                self.written.push_field(&cells[start..end]);
                start = end;
            }

            self.clean();
            if !self.current().as_slice().is_empty() {
                return Ok(Some((self.number, self.current())));
            }
        }
        Ok(None)
    }

    /// Every cell of every file passes through here before anything looks at it.
    fn clean(&mut self) {
        self.changed.clear();
        for (column, written) in self.written.iter().enumerate() {
            let cell = self.cleaning.apply(column, written);
            if !self.changed.is_empty() {
                self.changed.push_field(&cell);
            } else if cell != written {
                self.changed
                    .extend(self.written.iter().take(column).chain([&*cell]));
            }
        }
    }

    /// Reads the next row into `bytes` and `ends`, and gives the number of its cells.
    fn read_row(&mut self) -> Result<Option<usize>, Error> {
        self.count_lines();
        let row = self.number;
        let mut length = 0;
        let mut columns = 0;
        let mut is_too_long = false;
        loop {
            let (result, read, written, ended) = self.reader.read_record(
                self.input.unread(),
                &mut self.bytes[length..],
                &mut self.ends[columns..],
            );
            self.input.consume(read);
            length += written;
            columns += ended;
            if columns > MAX_COLUMNS {
                let limit = "16,384 columns";
                return Err(Error::TooWide { row, limit });
            }

            match result {
                // It reads on, since the likelier cause is an open quote.
                ReadRecordResult::OutputFull => {
                    length = 0;
                    is_too_long = true;
                }
                ReadRecordResult::InputEmpty | ReadRecordResult::OutputEndsFull => {}
                ReadRecordResult::End => return Ok(None),
                ReadRecordResult::Record => break,
            }
        }

        if self.input.has_ended() {
            let is_end_mark = columns == 1 && self.bytes[..length] == END_MARK.as_bytes()[1..];
            if is_end_mark {
                return Ok(None);
            }
            return Err(Error::Unreadable {
                code: "unclosed_quote",
                row: Some(row),
                message: "has a quote that is never closed".into(),
                remedies: Vec::new(),
            });
        }
        if is_too_long {
            let limit = "4 MiB in one row";
            return Err(Error::TooWide { row, limit });
        }
        Ok(Some(columns))
    }

    /// The reader passes over empty lines, which a spreadsheet counts.
    fn count_lines(&mut self) {
        self.number += 1;
        while let Some(&byte @ (b'\r' | b'\n')) = self.input.unread().first() {
            let ends_a_crlf = byte == b'\n' && self.input.last_byte == b'\r';
            if !ends_a_crlf {
                self.number += 1;
            }
            self.input.consume(1);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn first_cells(text: &str) -> Result<Vec<(usize, String)>, String> {
        let source = Source::csv(text.into(), encoding_rs::UTF_8).unwrap();
        let mut records = Records::new(&source, b',');
        let mut rows = Vec::new();
        while let Some((number, record)) = records.next().map_err(|error| error.to_string())? {
            rows.push((number, record[0].to_owned()));
        }
        Ok(rows)
    }

    #[test]
    fn rows_are_numbered_as_a_spreadsheet_shows_them_under_any_line_ending() {
        for (ending, last) in [("\n", "\n"), ("\r\n", "\r\n"), ("\r", "\r"), ("\n", "")] {
            let text = "\na\n\n , \n\"b\nb\"\nc".replace('\n', ending) + last;
            assert_eq!(
                first_cells(&text).unwrap(),
                [(2, "a".into()), (5, "b b".into()), (6, "c".into())]
            );
        }
    }

    #[test]
    fn no_row_letter_or_line_ending_is_lost_between_two_pieces() {
        for shift in 0..9 {
            let rows = first_cells(&format!(
                "x{}\r\n{}",
                "x".repeat(shift),
                "é€\r\n\r\n".repeat(8000)
            ))
            .unwrap();
            assert_eq!(
                rows[1..],
                Vec::from_iter((1..=8000).map(|row| (2 * row, "é€".to_owned())))
            );
        }
    }

    #[test]
    fn a_row_may_be_as_wide_as_a_spreadsheet_and_an_open_quote_is_named_however_much_it_swallows() {
        let wide = |commas| format!("a\né{}\nb", ",".repeat(commas));
        assert_eq!(first_cells(&wide(MAX_COLUMNS - 1)).unwrap().len(), 3);
        assert_eq!(
            first_cells(&wide(MAX_COLUMNS)).unwrap_err(),
            "row 2 is over the limit of 16,384 columns"
        );
        let long = "x".repeat(MAX_ROW_BYTES + 1);
        assert_eq!(
            first_cells(&format!("a\n{long}")).unwrap_err(),
            "row 2 is over the limit of 4 MiB in one row"
        );
        for swallowed in ["", "b\nc\n", &long] {
            assert!(
                first_cells(&format!("a\n\"{swallowed}"))
                    .unwrap_err()
                    .contains("never closed")
            );
        }
    }
}
