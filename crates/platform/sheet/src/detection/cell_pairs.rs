//! Lines up two rows column by column, and finds how far each upper cell reaches.

use std::collections::{HashMap, HashSet};

use csv::StringRecord;

use crate::{
    merges::Span,
    text::{plain, shown},
};

/// One column's two cells.
#[derive(Default)]
pub(super) struct CellPair<'a> {
    /// The cell that stands over the column, which may begin further left. It is cut short, as a
    /// group repeats it.
    pub upper: String,

    pub lower: &'a str,

    /// Whether the upper cell begins in this column.
    pub starts_here: bool,

    /// Whether the upper cell stands over other columns too.
    pub is_grouped: bool,

    /// Whether the upper cell stands over the row's own number or tag.
    pub covers_key: bool,

    /// Whether it stands over that, or over the row's own person's name.
    pub covers_identity: bool,
}

impl CellPair<'_> {
    pub fn joined(&self) -> String {
        format!("{} {}", self.upper, self.lower)
    }

    /// Whether either row has a cell of its own in this column.
    pub fn is_filled(&self) -> bool {
        self.starts_here || !self.lower.is_empty()
    }
}

/// Pairs each lower cell with the upper cell that stands over it.
pub(super) fn pair_cells<'a>(
    upper: &StringRecord,
    lower: &'a StringRecord,
    spans: &[Span],
) -> Vec<CellPair<'a>> {
    let span_ends: HashMap<usize, usize> = spans
        .iter()
        .map(|span| (span.first as usize, span.last as usize))
        .collect();
    let mut pairs = Vec::<CellPair<'a>>::new();
    let mut words_in_group = HashSet::new();
    let mut group_end = 0;

    for column in 0..upper.len().max(lower.len()) {
        let upper_cell = upper.get(column).unwrap_or_default();
        let lower_cell = lower.get(column).unwrap_or_default();
        let mut pair = CellPair {
            upper: upper_cell.to_owned(),
            lower: lower_cell,
            starts_here: !upper_cell.is_empty(),
            ..CellPair::default()
        };

        // CSV keeps no ranges, so there a group goes on until the next one, until a blank header,
        // or until a header comes again.
        let word = plain(lower_cell);
        if pair.starts_here {
            words_in_group = HashSet::from([word]);
            let is_open = spans.is_empty() && !lower_cell.is_empty() && lower_cell != upper_cell;
            group_end = if is_open {
                usize::MAX
            } else {
                span_ends.get(&column).copied().unwrap_or(column)
            };
        } else if column > group_end
            || (spans.is_empty() && lower_cell.is_empty())
            || words_in_group.contains(&word)
        {
            group_end = 0;
        } else {
            words_in_group.insert(word);
            if let Some(left) = pairs.last() {
                pair.upper = shown(&left.upper);
            }
        }

        if let Some(left) = pairs.last_mut()
            && !pair.upper.is_empty()
            && !lower_cell.is_empty()
            && (!pair.starts_here || left.upper == pair.upper)
        {
            left.is_grouped = true;
            pair.is_grouped = true;
        }
        pairs.push(pair);
    }
    pairs
}
