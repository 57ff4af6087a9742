//! Which column is likeliest to hold the key, in a file whose header for it is not known.
//!
//! A key column has a different value, with no spaces, in nearly every row. Among such columns,
//! emails and headers such as `Staff No` rank first. The result is only advice.

use std::{cmp::Reverse, collections::HashSet};

use super::{search::FoundHeader, vocabulary::is_like_data};
use crate::{dates, source::Source, text::plain};

const SAMPLE_ROWS: usize = 200;
const MAX_COLUMNS: usize = 200;
const MAX_REMEDIES: usize = 3;
const MAX_KEY_BYTES: usize = 100;

/// How the plain headers of identifiers end.
const ENDINGS: [&str; 10] = [
    "id", "no", "nr", "num", "number", "nummer", "code", "key", "tag", "serial",
];

/// A column that may hold the key.
struct Candidate<'a> {
    column: usize,
    header: &'a str,
    cells: HashSet<String>,

    /// Whether a cell has come twice, or cannot be a key.
    is_ruled_out: bool,
}

impl Candidate<'_> {
    /// Takes the column's next cell.
    fn add(&mut self, cell: &str) {
        if self.is_ruled_out || cell.is_empty() {
            return;
        }
        let may_be_a_key = cell.len() <= MAX_KEY_BYTES
            && !cell.contains(char::is_whitespace)
            && !dates::is_a_date(cell);
        if may_be_a_key && !self.cells.contains(cell) {
            self.cells.insert(cell.to_owned());
        } else {
            self.is_ruled_out = true;
        }
    }

    fn has_emails(&self) -> bool {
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

        if self.has_emails() {
            return 3;
        }
        match (is_named_so, has_digits) {
            (true, true) => 4,
            (true, false) => 3,
            (false, true) => 1,
            (false, false) => 0,
        }
    }
}

/// Options such as `map=tag:Kennung`, the likeliest first.
pub(super) fn likeliest_maps(source: &Source, found: &FoundHeader) -> Vec<String> {
    let mut candidates = Vec::new();
    for (column, header) in found.header.record.iter().enumerate().take(MAX_COLUMNS) {
        if !header.is_empty() && header.len() <= MAX_KEY_BYTES && !is_like_data(header) {
            candidates.push(Candidate {
                column,
                header,
                cells: HashSet::new(),
                is_ruled_out: false,
            });
        }
    }

    // A cell alone in its row may be a remark.
    let min_cells = found.header.named_width().min(2);
    let mut rows = 0;
    found.visit_rows(source, SAMPLE_ROWS, |_, record| {
        if record.iter().filter(|cell| !cell.is_empty()).count() < min_cells {
            return;
        }
        rows += 1;
        for candidate in &mut candidates {
            candidate.add(record.get(candidate.column).unwrap_or_default());
        }
    });

    candidates.retain(|candidate| {
        let fills_nine_tenths = 10 * candidate.cells.len() >= 9 * rows.max(1);
        !candidate.is_ruled_out && fills_nine_tenths && candidate.likelihood() > 0
    });
    candidates.sort_by_key(|candidate| Reverse(candidate.likelihood()));

    let keys = found.header.form().layout.keys;
    let option = |candidate: &Candidate<'_>| {
        let key = if candidate.has_emails() {
            keys.iter().find(|key| **key == "email")
        } else {
            keys.first()
        }?;
        Some(format!("map={key}:{}", candidate.header))
    };
    candidates
        .iter()
        .filter_map(option)
        .take(MAX_REMEDIES)
        .collect()
}
