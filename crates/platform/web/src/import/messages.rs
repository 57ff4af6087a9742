//! A list of an import's errors or warnings, of a bounded size.
//!
//! Messages with the same field and text become one entry, which lists their rows. All messages are
//! counted, but only the entries of the earliest rows are kept. Messages come from several passes
//! over the file, and so in no order: one for an early row may push a later entry out.

use std::collections::{BTreeMap, HashMap};

use api_types::common::FieldError;
use sheet::Fingerprint;

/// Row numbers in all entries together.
const MAX_ROW_NUMBERS: usize = 100_000;

/// Entries are ordered by the row of their first message, and then by when that came.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Position {
    row: Option<usize>,
    arrival: usize,
}

pub(super) struct Messages {
    entries: BTreeMap<Position, FieldError>,
    positions: HashMap<Fingerprint, Position>,
    max_entries: usize,
    total: usize,
    row_numbers: usize,
}

impl Messages {
    pub fn with_limit(max_entries: usize) -> Self {
        Self {
            entries: BTreeMap::new(),
            positions: HashMap::new(),
            max_entries,
            total: 0,
            row_numbers: 0,
        }
    }

    /// How many messages there are, kept or not.
    pub fn total(&self) -> usize {
        self.total
    }

    pub fn add(&mut self, message: FieldError) {
        let fingerprint = fingerprint_of(&message);
        let position = Position {
            row: message.row,
            arrival: self.total,
        };
        self.total += 1;

        if let Some(known) = self.positions.get(&fingerprint)
            && let Some(entry) = self.entries.get_mut(known)
        {
            self.row_numbers += merge(entry, message.row, MAX_ROW_NUMBERS - self.row_numbers);
            return;
        }

        if self.entries.len() == self.max_entries {
            let pushed_out = match self.entries.last_entry() {
                Some(last) if *last.key() > position => last.remove(),
                _ => return,
            };
            self.positions.remove(&fingerprint_of(&pushed_out));
        }
        self.positions.insert(fingerprint, position);
        self.entries.insert(position, message);
    }

    /// Takes back the messages that have this code.
    pub fn withdraw(&mut self, code: &str) {
        for (_, entry) in self.entries.extract_if(.., |_, entry| entry.has_code(code)) {
            self.positions.remove(&fingerprint_of(&entry));
            self.total -= entry.times();
        }
    }

    /// The entries that were kept, in the order of their rows.
    pub fn into_list(self) -> Vec<FieldError> {
        let mut list: Vec<_> = self.entries.into_values().collect();
        for entry in &mut list {
            entry.rows.sort_unstable();
        }
        list.sort_by_key(|entry| entry.row);
        list
    }
}

fn fingerprint_of(message: &FieldError) -> Fingerprint {
    Fingerprint::of((&message.field, &message.message))
}

/// Adds an equal message to an entry. Returns how many row numbers that listed, at most `room`.
fn merge(entry: &mut FieldError, row: Option<usize>, room: usize) -> usize {
    let listed_before = entry.rows.len();

    // An entry for a single message lists no rows, so its own is listed with the second.
    let own_row = if listed_before == 0 { entry.row } else { None };
    entry.rows.extend(own_row.into_iter().chain(row).take(room));
    entry.row = entry.row.min(row);
    entry.count = Some(entry.times() + 1);

    entry.rows.len() - listed_before
}
