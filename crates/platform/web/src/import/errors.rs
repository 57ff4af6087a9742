//! An import's errors, arranged so that the first one explains the most.
//!
//! One mistake, such as a missing column or the wrong date order, can refuse thousands of rows,
//! each with a message of its own. So errors are also counted by their cause. The list is in the
//! order of the rows, except that an error of the commonest cause is moved to the front.

use std::{
    borrow::Cow,
    cmp::Reverse,
    collections::{HashMap, HashSet},
};

use api_types::common::FieldError;
use sheet::Header;

use super::messages::Messages;

const MAX_ERRORS: usize = 10_000;

/// Up to so many equal errors get an entry each, unless one option mends them all.
const MAX_SEPARATE_REPEATS: usize = 10;

/// Columns that are offered for a field which has none.
const MAX_OFFERED_COLUMNS: usize = 10;

const MISSING_COLUMN: &str = "missing_column";

/// Errors have one cause if they have one code, or else if they are in one field.
#[derive(PartialEq, Eq, Hash)]
enum Cause {
    Code(Cow<'static, str>),
    Field(String),
}

impl Cause {
    fn of(error: &FieldError) -> Self {
        match &error.code {
            // Each missing column is a cause of its own.
            Some(code) if code != MISSING_COLUMN => Self::Code(code.clone()),
            _ => Self::Field(error.field.clone()),
        }
    }
}

/// The rows that one cause refuses.
struct Tally {
    first: FieldError,
    rows: usize,
    last_row: Option<usize>,
}

pub(super) struct Errors {
    messages: Messages,
    causes: HashMap<Cause, Tally>,
    rows: HashSet<Option<usize>>,
}

impl Default for Errors {
    fn default() -> Self {
        Self {
            messages: Messages::with_limit(MAX_ERRORS),
            causes: HashMap::new(),
            rows: HashSet::new(),
        }
    }
}

impl Errors {
    pub fn add(&mut self, mut error: FieldError, header: Option<&Header>) {
        let lacks_column = |header: &Header| header.name_of(&error.field).is_none();
        if error.is_missing && header.is_some_and(lacks_column) {
            error.code = Some(MISSING_COLUMN.into());
        }

        let tally = self
            .causes
            .entry(Cause::of(&error))
            .or_insert_with(|| Tally {
                first: error.clone(),
                rows: 0,
                last_row: None,
            });
        if tally.last_row != error.row {
            tally.last_row = error.row;
            tally.rows += 1;
        }

        self.rows.insert(error.row);
        self.messages.add(error);
    }

    /// How many rows have an error.
    pub fn rows(&self) -> usize {
        self.rows.len()
    }

    /// How many errors there are, listed or not.
    pub fn total(&self) -> usize {
        self.messages.total()
    }

    pub fn into_list(self, header: &Header) -> Vec<FieldError> {
        let mut list: Vec<_> = self
            .messages
            .into_list()
            .into_iter()
            .map(|error| with_advice(error, header))
            .flat_map(separate_repeats)
            .collect();
        list.sort_by_key(|error| error.row);

        // Of causes with equally many rows, the one that shows first in the file wins.
        let commonest = self.causes.into_values().max_by_key(|tally| {
            let first = &tally.first;
            (tally.rows, Reverse((first.row, first.field.clone())))
        });
        if let Some(tally) = commonest
            && tally.rows > 1
        {
            move_to_front(&mut list, tally, header);
        }

        list.truncate(MAX_ERRORS);
        list
    }
}

/// Puts an error of this tally's cause first, even if the list was too full to keep one.
fn move_to_front(list: &mut Vec<FieldError>, tally: Tally, header: &Header) {
    let cause = Cause::of(&tally.first);
    let mut first = match list.iter().position(|error| Cause::of(error) == cause) {
        Some(index) => list.remove(index),
        None => with_advice(tally.first, header),
    };

    if !first.remedies.is_empty() && tally.rows > first.times() {
        first.message += &format!(". {} rows are refused for this cause", tally.rows);
    }
    list.insert(0, first);
}

/// Turns an entry for a few rows back into one entry for each.
fn separate_repeats(error: FieldError) -> Vec<FieldError> {
    let lists_all_rows = error.count == Some(error.rows.len());
    if !lists_all_rows || error.rows.len() > MAX_SEPARATE_REPEATS || !error.remedies.is_empty() {
        return vec![error];
    }

    let in_row = |row: &usize| FieldError {
        row: Some(*row),
        count: None,
        rows: Vec::new(),
        ..error.clone()
    };
    error.rows.iter().map(in_row).collect()
}

/// Adds to the error for a missing column the options that would mend it.
fn with_advice(mut error: FieldError, header: &Header) -> FieldError {
    if !error.has_code(MISSING_COLUMN) {
        return error;
    }

    let field = header.form().name_of(&error.field);
    let unread = header.not_understood();
    error.message +=
        &format!(", and the file has no column for it. {unread}Name one with `map={field}:HEADER`");
    let columns = header.ignored().into_iter().take(MAX_OFFERED_COLUMNS);
    error.remedies = columns
        .map(|column| format!("map={field}:{column}"))
        .collect();

    let is_key = header.form().layout.keys.contains(&field);
    if !is_key {
        error.message +=
            &format!(", or give all new records one value with `default={field}:VALUE`");
        error.remedies.push(format!("default={field}:"));
    }
    error
}
