//! Writes a sheet's rows as CSV, with each merged cell in the first column of each of its rows.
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

/// A merged cell that may reach the row being written.
struct Carried {
    range: Dimensions,
    /// Where its value stands in the text so far, which saves a copy.
    value: Range<usize>,
}

pub(super) struct SheetText {
    text: String,
    /// In the order of their first cells.
    ranges: Vec<Dimensions>,
    /// By first column.
    carried: BTreeMap<u32, Carried>,
    /// The first row is 0.
    last_row: u32,
    rows: usize,
    merges: Merges,
}

impl SheetText {
    pub fn new(mut ranges: Vec<Dimensions>, capacity: usize) -> Self {
        ranges.sort_unstable_by_key(|range| (range.start, range.end));
        let text = String::with_capacity(capacity);
        Self {
            text,
            ranges,
            carried: BTreeMap::new(),
            last_row: 0,
            rows: 0,
            merges: Merges::default(),
        }
    }

    /// Rows must come in order. They keep their numbers: an empty one is an empty line.
    pub fn add_row(&mut self, row: u32, cells: Vec<Cell>) -> Result<(), Error> {
        let (own, hides_text) = self.without_covered(row, cells);
        if !own.is_empty() {
            self.note_spans(row, &own);
            self.write(row, &own)?;
        }
        if hides_text && self.merges.rows_with_hidden_text.last() != Some(&(self.last_row + 1)) {
            self.merges.rows_with_hidden_text.push(self.last_row + 1);
        }
        Ok(())
    }

    pub fn finish(mut self) -> (String, Merges) {
        self.text.shrink_to_fit();
        self.merges.banners.shrink_to_fit();
        (self.text, self.merges)
    }

    fn range_from(&self, start: (u32, u32)) -> Option<Dimensions> {
        let place = self.ranges.partition_point(|range| range.start < start);
        self.ranges
            .get(place)
            .filter(|range| range.start == start)
            .copied()
    }

    /// Takes out the cells that repeat the merged cell over them. Other text under a merged cell of
    /// one column is taken out too, which the second value tells. Under a wider one it stays, since
    /// nothing takes its place.
    fn without_covered(&mut self, row: u32, cells: Vec<Cell>) -> (Vec<Cell>, bool) {
        if self.ranges.is_empty() {
            return (cells, false);
        }
        let mut own = Vec::<Cell>::new();
        let mut hides_text = false;
        for cell in cells {
            let spans_it = |left: &Cell| {
                left.text == cell.text
                    && self
                        .range_from((row, left.column))
                        .is_some_and(|range| range.end.1 >= cell.column)
            };
            if own.last().is_some_and(spans_it) {
                continue;
            }
            let begins_a_range = self.range_from((row, cell.column)).is_some();
            match self
                .carried_over(row, cell.column)
                .filter(|_| !begins_a_range)
            {
                Some((_, value)) if self.text[value.clone()] == cell.text => {}
                Some((range, _)) if range.start.1 == range.end.1 => hides_text = true,
                _ => own.push(cell),
            }
        }
        (own, hides_text)
    }

    fn carried_over(&mut self, row: u32, column: u32) -> Option<(Dimensions, Range<usize>)> {
        loop {
            let (&first, carried) = self.carried.range(..=column).next_back()?;
            if carried.range.end.0 >= row {
                return (carried.range.end.1 >= column)
                    .then(|| (carried.range, carried.value.clone()));
            }
            self.carried.remove(&first);
        }
    }

    fn note_spans(&mut self, row: u32, own: &[Cell]) {
        let span_of = |cell: &Cell| {
            let range = self
                .range_from((row, cell.column))
                .filter(|range| range.end.1 > cell.column)?;
            Some(Span {
                row: row + 1,
                first: cell.column,
                last: range.end.1,
            })
        };
        let spans = if self.rows < ROWS_WITH_SPANS {
            own.iter().filter_map(span_of).collect()
        } else {
            Vec::new()
        };
        let banner = span_of(&own[0])
            .filter(|_| own[1..].iter().all(|cell| damage::may_be_a_sum(&cell.text)));
        self.merges.spans.extend(spans);
        self.merges.banners.extend(banner.map(|span| Banner {
            span,
            is_alone: own.len() == 1,
        }));
    }

    fn write(&mut self, row: u32, own: &[Cell]) -> Result<(), Error> {
        let mut above = self.carried_into(row, own).into_iter().peekable();
        self.text
            .extend(std::iter::repeat_n('\n', (row - self.last_row) as usize));
        (self.last_row, self.rows) = (row, self.rows + 1);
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
            if let Some(range) = self
                .range_from((row, cell.column))
                .filter(|range| range.end.0 > row)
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
        self.carried.retain(|_, carried| carried.range.end.0 >= row);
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
