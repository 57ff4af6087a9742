//! Notices a CSV row whose cells have shifted, because a separator or a quote was not escaped.
//!
//! `Varga, Ines` with no quotes becomes two cells, and moves each later cell under the wrong
//! header. A stray quote takes the next rows into one cell. Both still parse, so a row is compared
//! with the header's width.

use csv::StringRecord;
use unit_of_work::text::clean;

/// What a text file's header row says about the shape of its other rows.
#[derive(Clone, Copy)]
pub(crate) struct Shape {
    width: usize,
    delimiter: char,

    /// Whether this file has a space after each separator. If not, such a space shows prose.
    is_spaced: bool,
}

impl Shape {
    pub fn of(header: &StringRecord, delimiter: u8) -> Self {
        Self {
            width: header.len(),
            delimiter: delimiter.into(),
            is_spaced: header.iter().skip(1).any(starts_with_space),
        }
    }

    /// For a header of two rows, of which the other may be the longer.
    pub fn with_width(self, width: usize) -> Self {
        Self { width, ..self }
    }

    /// Why a row's cells cannot be the ones that were meant.
    pub fn fault(self, record: &StringRecord) -> Option<&'static str> {
        if self.has_split_cell(record) {
            return Some(
                "has more cells than the header; a cell that holds the separator needs quotes",
            );
        }
        if self.has_stray_quote(record) {
            return Some(
                "has a stray quote, which takes the next row into one of its cells; \
                 remove the quote, or close it",
            );
        }
        None
    }

    fn has_split_cell(self, record: &StringRecord) -> bool {
        if record.len() <= self.width {
            return false;
        }
        let mut surplus = record.iter().skip(self.width);
        let has_surplus_text = surplus.any(|cell| !clean(cell).is_empty());
        has_surplus_text || (!self.is_spaced && record.iter().skip(1).any(starts_with_space))
    }

    fn has_stray_quote(self, record: &StringRecord) -> bool {
        record.as_slice().contains(['\n', '\r'])
            && (0..record.len()).any(|column| self.holds_a_row(record, column))
    }

    /// Whether the lines in a cell look like rows of this table.
    fn holds_a_row(self, record: &StringRecord, column: usize) -> bool {
        let lines: Vec<&str> = record[column]
            .split(['\n', '\r'])
            .filter(|line| !line.is_empty())
            .collect();
        let [first, .., last] = lines[..] else {
            return false;
        };

        // The first line began in the cells before the quote, and the last goes on in those after
        // it.
        let cells_after = record.len() - column - 1;
        let joins_two_rows = column + self.cell_count(first) == self.width
            && self.cell_count(last) + cells_after == self.width;
        if joins_two_rows && lines.iter().any(|line| self.is_data(line)) {
            return true;
        }

        let is_whole_row = |line: &&str| self.cell_count(line) == self.width && self.is_data(line);
        lines[1..].iter().any(is_whole_row)
    }

    fn cell_count(self, line: &str) -> usize {
        line.split(self.delimiter).count()
    }

    /// Prose has a space after each comma, and data has not.
    fn is_data(self, line: &str) -> bool {
        let mut after_separators = line.split(self.delimiter).skip(1);
        after_separators.any(|part| self.is_spaced || !starts_with_space(part))
    }
}

fn starts_with_space(cell: &str) -> bool {
    cell.starts_with(' ') && !clean(cell).is_empty()
}
