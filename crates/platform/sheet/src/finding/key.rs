//! Which column is likeliest to hold the key, in a file whose header for it is not known.

use std::{cmp::Reverse, collections::HashSet};

use super::{search::Found, vocabulary::is_like_data};
use crate::{dates, source::Source, text::plain};

const SAMPLE_ROWS: usize = 200;
const MOST_COLUMNS: usize = 200;
const MOST_REMEDIES: usize = 3;
/// In bytes.
const LONGEST_KEY: usize = 100;
/// How the plain headers of identifiers end.
const ENDINGS: [&str; 10] = [
    "id", "no", "nr", "num", "number", "nummer", "code", "key", "tag", "serial",
];

/// A column whose cells so far are all different, and could each be a key.
struct Candidate<'a> {
    column: usize,
    header: &'a str,
    cells: HashSet<String>,
}

impl Candidate<'_> {
    /// Says whether the column is still a candidate.
    fn add(&mut self, cell: &str) -> bool {
        let may_be_a_key = cell.len() <= LONGEST_KEY
            && !cell.contains(char::is_whitespace)
            && !dates::is_a_date(cell);
        cell.is_empty() || (may_be_a_key && self.cells.insert(cell.to_owned()))
    }

    fn has_addresses(&self) -> bool {
        self.cells.iter().all(|cell| cell.contains('@'))
    }

    /// Zero for a column of plain words, such as first names.
    fn likelihood(&self) -> u8 {
        let word = plain(self.header);
        let is_named_so = ENDINGS.iter().any(|ending| word.ends_with(ending));
        let has_digits = self
            .cells
            .iter()
            .all(|cell| cell.contains(|character: char| character.is_ascii_digit()));
        if self.has_addresses() {
            3
        } else {
            3 * u8::from(is_named_so) + u8::from(has_digits)
        }
    }
}

/// Options such as `map=tag:Kennung`, the likeliest first.
pub(super) fn likeliest_maps(source: &Source, found: &Found) -> Vec<String> {
    let headers = found.header.record.iter().enumerate().take(MOST_COLUMNS);
    let headers = headers.filter(|(_, header)| {
        !header.is_empty() && header.len() <= LONGEST_KEY && !is_like_data(header)
    });
    let mut candidates: Vec<_> = headers
        .map(|(column, header)| Candidate {
            column,
            header,
            cells: HashSet::new(),
        })
        .collect();
    let mut rows = 0;
    found.visit_rows(source, SAMPLE_ROWS, |_, record| {
        // A cell alone in its row may be a remark.
        if record.iter().filter(|cell| !cell.is_empty()).count()
            >= found.header.named_width().min(2)
        {
            rows += 1;
            candidates.retain_mut(|candidate| {
                candidate.add(record.get(candidate.column).unwrap_or_default())
            });
        }
    });
    candidates.retain(|candidate| {
        10 * candidate.cells.len() >= 9 * rows.max(1) && candidate.likelihood() > 0
    });
    candidates.sort_by_key(|candidate| Reverse(candidate.likelihood()));
    let keys = found.header.form().layout.keys;
    let option = |candidate: &Candidate<'_>| {
        let key = if candidate.has_addresses() {
            keys.iter().find(|key| **key == "email")
        } else {
            keys.first()
        }?;
        Some(format!("map={key}:{}", candidate.header))
    };
    candidates
        .iter()
        .filter_map(option)
        .take(MOST_REMEDIES)
        .collect()
}
