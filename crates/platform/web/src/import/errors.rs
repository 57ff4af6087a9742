//! An import's errors, arranged so that the first one leads to the whole file.

use std::{
    borrow::Cow,
    cmp::Reverse,
    collections::{HashMap, HashSet},
};

use sheet::Header;
use unit_of_work::FieldError;

use super::remarks::Remarks;

const MOST_ERRORS: usize = 10_000;
/// So many equal errors keep an entry each, unless one option mends them all.
const MOST_REPEATS: usize = 10;
/// Columns that are offered for a field which has none.
const MOST_COLUMNS_OFFERED: usize = 10;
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
            Some(code) if code != MISSING_COLUMN => Self::Code(code.clone()),
            _ => Self::Field(error.field.clone()),
        }
    }
}

struct Tally {
    first: FieldError,
    rows: usize,
    last_row: Option<usize>,
}

pub(super) struct Errors {
    remarks: Remarks,
    causes: HashMap<Cause, Tally>,
    rows: HashSet<Option<usize>>,
}

impl Default for Errors {
    fn default() -> Self {
        Self {
            remarks: Remarks::first(MOST_ERRORS),
            causes: HashMap::new(),
            rows: HashSet::new(),
        }
    }
}

impl Errors {
    pub fn add(&mut self, mut error: FieldError, header: Option<&Header>) {
        let lacks_column = |header: &Header| header.name_of(&error.field).is_none();
        if (error.is_missing || error.message.starts_with("is required"))
            && header.is_some_and(lacks_column)
        {
            error.code = Some(MISSING_COLUMN.into());
        }
        self.rows.insert(error.row);
        let new_tally = || Tally {
            first: error.clone(),
            rows: 0,
            last_row: None,
        };
        let tally = self
            .causes
            .entry(Cause::of(&error))
            .or_insert_with(new_tally);
        if tally.last_row != error.row {
            tally.last_row = error.row;
            tally.rows += 1;
        }
        self.remarks.add(error);
    }

    /// How many rows have one.
    pub fn rows(&self) -> usize {
        self.rows.len()
    }

    /// Gives the entries and the number of all errors. The first entry is of the cause that
    /// explains the most rows.
    pub fn into_list(self, header: &Header) -> (Vec<FieldError>, usize) {
        let (entries, count) = self.remarks.into_list();
        let advised = entries.into_iter().map(|error| with_advice(error, header));
        let mut list = Vec::from_iter(advised.flat_map(unfolded));
        list.sort_by_key(|error| error.row);

        let first_places = |cause: &Cause| list.iter().position(|error| Cause::of(error) == *cause);
        let most_rows = self.causes.values().map(|tally| tally.rows).max();
        let commonest = self
            .causes
            .into_iter()
            .filter(|(_, tally)| Some(tally.rows) == most_rows);
        let commonest = commonest
            .max_by_key(|(_, tally)| Reverse((tally.first.row, tally.first.field.clone())));
        if let Some((cause, tally)) = commonest.filter(|(_, tally)| tally.rows > 1) {
            let mut first = match first_places(&cause) {
                Some(place) => list.remove(place),
                None => with_advice(tally.first, header),
            };
            if !first.remedies.is_empty() && tally.rows > first.count.unwrap_or(1) {
                first.message += &format!(". {} rows are refused for this cause", tally.rows);
            }
            list.insert(0, first);
        }
        list.truncate(MOST_ERRORS);
        (list, count)
    }
}

fn unfolded(error: FieldError) -> Vec<FieldError> {
    let has_all_rows = error.count == Some(error.rows.len());
    if !has_all_rows || error.rows.len() > MOST_REPEATS || !error.remedies.is_empty() {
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

fn with_advice(mut error: FieldError, header: &Header) -> FieldError {
    if !error.has_code(MISSING_COLUMN) {
        return error;
    }
    let field = header.form().name_of(&error.field);
    let unread = header.not_understood();
    error.message +=
        &format!(", and the file has no column for it. {unread}Name one with `map={field}:HEADER`");
    let columns = header.ignored().into_iter().take(MOST_COLUMNS_OFFERED);
    error.remedies = columns
        .map(|column| format!("map={field}:{column}"))
        .collect();
    if !header.form().layout.keys.contains(&field) {
        error.message +=
            &format!(", or give all new records one value with `default={field}:VALUE`");
        error.remedies.push(format!("default={field}:"));
    }
    error
}
