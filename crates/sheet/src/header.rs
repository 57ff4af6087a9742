//! Which of a file's columns is which field.

use std::collections::HashMap;

use csv::StringRecord;

use crate::{error::Error, text::plain};

/// Each row's cells under a repeated header are compared, so their number is bounded.
const MAX_REPEATS: usize = 20;
const SHOWN_CHARACTERS: usize = 100;

/// A field, and the other headers that mean it.
pub struct Column {
    pub field: &'static str,
    /// In lower case, with letters and digits only. Where a file has several, the field's own name wins,
    /// and then the first of these.
    pub also: &'static [&'static str],
}

/// What one kind of file holds.
pub struct Layout {
    pub columns: &'static [Column],
    /// A header row has at least one of these fields.
    pub keys: &'static [&'static str],
    /// The fields that hold dates, which share one order of day and month.
    pub dates: &'static [&'static str],
}

/// The row that names the columns.
pub struct Header {
    pub(crate) record: StringRecord,
    /// Each field that the file has, with its columns: more than one only where its header is repeated.
    places: Vec<(&'static str, Vec<usize>)>,
    /// The plain header of each field's first column.
    names: HashMap<usize, String>,
}

impl Header {
    /// Reads a row as a header, if it names a key field.
    pub(crate) fn read(layout: &Layout, record: &StringRecord) -> Option<Self> {
        let mut named: HashMap<String, Vec<usize>> = HashMap::new();
        record.iter().enumerate().for_each(|(place, name)| named.entry(plain(name)).or_default().push(place));
        let columns_of = |column: &Column| {
            let others = column.also.iter().filter_map(|also| named.get(*also));
            Some((column.field, named.get(&plain(column.field)).into_iter().chain(others).next()?.clone()))
        };
        let places: Vec<_> = layout.columns.iter().filter_map(columns_of).collect();
        let names = places.iter().map(|(_, columns)| (columns[0], plain(&record[columns[0]]))).collect();
        places.iter().any(|(field, _)| layout.keys.contains(field)).then(|| Self {
            record: record.clone(),
            places,
            names,
        })
    }

    pub(crate) fn check_repeats(&self, row: usize) -> Result<(), Error> {
        let is_over = self.places.iter().any(|(_, columns)| columns.len() > MAX_REPEATS);
        if is_over { Err(Error::TooWide { row, limit: "20 columns under one header" }) } else { Ok(()) }
    }

    pub(crate) fn fields(&self) -> usize {
        self.places.len()
    }

    fn columns(&self, field: &str) -> &[usize] {
        self.places.iter().find(|(known, _)| *known == field).map_or(&[], |(_, columns)| columns)
    }

    pub(crate) fn place(&self, field: &str) -> Option<usize> {
        self.columns(field).first().copied()
    }

    /// A row's cells for one field that are not blank.
    pub(crate) fn cells<'a>(&self, record: &'a StringRecord, field: &str) -> impl Iterator<Item = &'a str> {
        self.columns(field).iter().filter_map(|place| record.get(*place)).map(str::trim).filter(|cell| !cell.is_empty())
    }

    /// The fields whose repeated columns disagree in this row.
    pub(crate) fn conflicts(&self, record: &StringRecord) -> impl Iterator<Item = &'static str> {
        let repeated = self.places.iter().filter(|(_, columns)| columns.len() > 1).map(|(field, _)| *field);
        repeated.filter(|field| self.cells(record, field).min() != self.cells(record, field).max())
    }

    pub(crate) fn is_repeated_by(&self, record: &StringRecord) -> bool {
        let mut places = self.places.iter().map(|(_, columns)| columns[0]);
        places.all(|place| record.get(place).is_some_and(|cell| plain(cell) == self.names[&place]))
    }

    /// A field's header, as the file has it.
    pub fn name_of(&self, field: &str) -> Option<String> {
        Some(shown(&self.record[self.place(field)?]))
    }

    /// The headers that mean no field.
    pub fn ignored(&self) -> Vec<String> {
        let is_used = |place: usize| self.places.iter().any(|(_, columns)| columns.contains(&place));
        let unused = self.record.iter().enumerate().filter(|(place, name)| !is_used(*place) && !name.trim().is_empty());
        unused.map(|(_, name)| name.trim().to_owned()).collect()
    }
}

/// Each of a column's errors repeats its header, so a long one is cut.
fn shown(header: &str) -> String {
    header.trim().chars().take(SHOWN_CHARACTERS).collect()
}
