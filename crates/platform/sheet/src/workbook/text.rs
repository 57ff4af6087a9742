//! Writes a sheet's rows as CSV, with each merged cell in the first column of each of its rows.
//!
//! A department that is merged down beside five people is stored only in the first of their rows.
//! Its value is *carried* into the other four, so that each row reads as a whole record. A cell
//! that is merged across columns is noted in [`Merges`], since it may be a group of headers or a
//! heading.
//!
//! Only a row with a cell of its own is written, and only a range with a value is followed. So the
//! work grows with the text that comes out, however large the ranges are.

use std::{collections::BTreeMap, ops::Range};

use calamine::Dimensions;
use csv::StringRecord;

use crate::{
    damage,
    error::Error,
    merges::{Banner, Merges, Span},
};

pub(super) const MAX_TEXT_BYTES: usize = 50 * 1024 * 1024;

/// More than the rows in which a header is looked for.
const ROWS_WITH_SPANS: usize = 40;

/// A cell that is not blank.
pub(super) struct Cell {
    pub column: u32,

    /// With its quotes doubled.
    pub text: String,
}

/// The first row and the first column of a sheet are 0. Ranges are ordered by their first cells.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct MergedRange {
    first_row: u32,
    first_column: u32,
    last_row: u32,
    last_column: u32,
}

impl From<Dimensions> for MergedRange {
    fn from(Dimensions { start, end }: Dimensions) -> Self {
        Self {
            first_row: start.0,
            first_column: start.1,
            last_row: end.0,
            last_column: end.1,
        }
    }
}

/// A row's cells, without those that a merged cell covers.
struct OwnCells {
    cells: Vec<Cell>,

    /// Whether a covered cell had a text of its own, which is lost.
    hides_text: bool,
}

/// A merged cell that may reach the row being written.
#[derive(Clone)]
struct Carried {
    range: MergedRange,

    /// Where its value stands in the text so far, which saves a copy.
    value: Range<usize>,
}

pub(super) struct SheetText {
    text: String,

    /// In the order of their first cells.
    ranges: Vec<MergedRange>,

    /// By first column.
    carried: BTreeMap<u32, Carried>,

    /// The first row is 0.
    last_row: u32,

    rows: usize,
    merges: Merges,
}

impl SheetText {
    pub fn new(ranges: Vec<Dimensions>, capacity: usize) -> Self {
        let mut ranges: Vec<MergedRange> = ranges.into_iter().map(MergedRange::from).collect();
        ranges.sort_unstable();
        Self {
            text: String::with_capacity(capacity),
            ranges,
            carried: BTreeMap::new(),
            last_row: 0,
            rows: 0,
            merges: Merges::default(),
        }
    }

    /// Rows must come in order. They keep their numbers: an empty one is an empty line.
    pub fn add_row(&mut self, row: u32, cells: Vec<Cell>) -> Result<(), Error> {
        let own = self.without_covered(row, cells);
        if !own.cells.is_empty() {
            self.note_spans(row, &own.cells);
            self.write(row, &own.cells)?;
        }

        // If this row was not written, the last one that was gets the warning.
        let number = self.last_row + 1;
        let noted = &mut self.merges.rows_with_hidden_text;
        if own.hides_text && noted.last() != Some(&number) {
            noted.push(number);
        }
        Ok(())
    }

    pub fn finish(mut self) -> (String, Merges) {
        self.text.shrink_to_fit();
        self.merges.banners.shrink_to_fit();
        (self.text, self.merges)
    }

    fn range_starting_at(&self, row: u32, column: u32) -> Option<MergedRange> {
        let start_of = |range: &MergedRange| (range.first_row, range.first_column);
        let index = self
            .ranges
            .partition_point(|range| start_of(range) < (row, column));
        let range = self.ranges.get(index)?;
        (start_of(range) == (row, column)).then_some(*range)
    }

    /// Takes out the cells that repeat the merged cell over them. Other text under a merged cell of
    /// one column is taken out too. Under a wider one it stays, since nothing takes its place.
    fn without_covered(&mut self, row: u32, cells: Vec<Cell>) -> OwnCells {
        let mut hides_text = false;
        if self.ranges.is_empty() {
            return OwnCells { cells, hides_text };
        }

        let mut own = Vec::<Cell>::new();
        for cell in cells {
            if let Some(left) = own.last()
                && left.text == cell.text
                && let Some(range) = self.range_starting_at(row, left.column)
                && range.last_column >= cell.column
            {
                continue;
            }

            let begins_a_range = self.range_starting_at(row, cell.column).is_some();
            match self.carried_over(row, cell.column) {
                _ if begins_a_range => own.push(cell),
                Some(Carried { value, .. }) if self.text[value.clone()] == cell.text => {}
                Some(Carried { range, .. }) if range.first_column == range.last_column => {
                    hides_text = true
                }
                _ => own.push(cell),
            }
        }
        OwnCells {
            cells: own,
            hides_text,
        }
    }

    /// The merged cell from above that covers this one. It forgets those that it finds to have
    /// ended.
    fn carried_over(&mut self, row: u32, column: u32) -> Option<Carried> {
        loop {
            let (&first_column, carried) = self.carried.range(..=column).next_back()?;
            if carried.range.last_row >= row {
                return (carried.range.last_column >= column).then(|| carried.clone());
            }
            self.carried.remove(&first_column);
        }
    }

    /// The columns of a cell that is merged across several.
    fn span_of(&self, row: u32, cell: &Cell) -> Option<Span> {
        let range = self.range_starting_at(row, cell.column)?;
        (range.last_column > cell.column).then_some(Span {
            row: row + 1,
            first: cell.column,
            last: range.last_column,
        })
    }

    fn note_spans(&mut self, row: u32, own: &[Cell]) {
        if self.rows < ROWS_WITH_SPANS {
            for cell in own {
                if let Some(span) = self.span_of(row, cell) {
                    self.merges.spans.push(span);
                }
            }
        }

        if let Some(span) = self.span_of(row, &own[0])
            && own[1..].iter().all(|cell| damage::may_be_a_sum(&cell.text))
        {
            let is_alone = own.len() == 1;
            self.merges.banners.push(Banner { span, is_alone });
        }
    }

    /// Writes a row's own cells, and between them the values that are carried from above.
    fn write(&mut self, row: u32, own: &[Cell]) -> Result<(), Error> {
        let mut above = self.carried_into(row, own).into_iter().peekable();
        self.text
            .extend(std::iter::repeat_n('\n', (row - self.last_row) as usize));
        self.last_row = row;
        self.rows += 1;
        let mut last_column = 0;
        for cell in own {
            while let Some((column, value)) = above.next_if(|(column, _)| *column <= cell.column) {
                if column < cell.column {
                    self.write_cell(&mut last_column, column, |text| {
                        text.extend_from_within(value)
                    })?;
                }
            }

            let value = self.write_cell(&mut last_column, cell.column, |text| {
                text.push_str(&cell.text)
            })?;
            if let Some(range) = self.range_starting_at(row, cell.column)
                && range.last_row > row
            {
                self.carried.insert(cell.column, Carried { range, value });
            }
        }
        for (column, value) in above {
            self.write_cell(&mut last_column, column, |text| {
                text.extend_from_within(value)
            })?;
        }
        Ok(())
    }

    /// The merged cells from above that count in this row. A total or a remark would look like a
    /// record with them.
    fn carried_into(&mut self, row: u32, own: &[Cell]) -> Vec<(u32, Range<usize>)> {
        let is_no_record = || {
            let record: StringRecord = own.iter().map(|cell| &cell.text).collect();
            damage::is_plainly_a_total(&record) || damage::is_remark(&record, &[])
        };
        if self.carried.is_empty() || is_no_record() {
            return Vec::new();
        }
        self.carried
            .retain(|_, carried| carried.range.last_row >= row);
        self.carried
            .iter()
            .map(|(column, carried)| (*column, carried.value.clone()))
            .collect()
    }

    /// Gives the place of the value in the text.
    fn write_cell(
        &mut self,
        last_column: &mut u32,
        column: u32,
        write_value: impl FnOnce(&mut String),
    ) -> Result<Range<usize>, Error> {
        self.text
            .extend(std::iter::repeat_n(',', (column - *last_column) as usize));
        *last_column = column;
        self.text.push('"');
        let start = self.text.len();
        write_value(&mut self.text);
        let value = start..self.text.len();
        self.text.push('"');

        if self.text.len() > MAX_TEXT_BYTES {
            return Err(Error::TooLarge(
                "50 MiB of text in a sheet, with a byte for each empty cell within a row",
            ));
        }
        Ok(value)
    }
}
