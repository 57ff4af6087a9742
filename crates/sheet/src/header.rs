//! Which of a file's columns is which field.

use csv::StringRecord;

use crate::text::plain;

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

impl Column {
    fn rank(&self, header: &str) -> Option<usize> {
        if header == plain(self.field) {
            Some(0)
        } else {
            self.also.iter().position(|also| *also == header).map(|place| place + 1)
        }
    }
}

/// The row that names the columns.
pub struct Header {
    pub(crate) record: StringRecord,
    /// Each field that the file has, with its column.
    pub(crate) places: Vec<(&'static str, usize)>,
    /// Further columns under the same header as a field's.
    repeats: Vec<(&'static str, usize)>,
}

impl Header {
    /// Reads a row as a header, if it names a key field.
    pub(crate) fn read(layout: &Layout, record: &StringRecord) -> Option<Self> {
        let names: Vec<String> = record.iter().map(plain).collect();
        let mut header = Self { record: record.clone(), places: Vec::new(), repeats: Vec::new() };
        for column in layout.columns {
            let ranked = names.iter().enumerate().filter_map(|(place, name)| Some((column.rank(name)?, place)));
            if let Some((_, place)) = ranked.min() {
                header.places.push((column.field, place));
                let repeats = (place + 1..names.len()).filter(|other| names[*other] == names[place]);
                header.repeats.extend(repeats.map(|other| (column.field, other)));
            }
        }
        header.places.iter().any(|(field, _)| layout.keys.contains(field)).then_some(header)
    }

    pub(crate) fn place(&self, field: &str) -> Option<usize> {
        self.places.iter().find(|(known, _)| *known == field).map(|(_, place)| *place)
    }

    /// A row's cells for one field that are not blank: more than one only where its header is repeated.
    pub(crate) fn cells<'a>(&self, record: &'a StringRecord, field: &str) -> impl Iterator<Item = &'a str> {
        let places = self.places.iter().chain(&self.repeats).filter(move |(known, _)| *known == field);
        places.filter_map(|(_, place)| record.get(*place)).map(str::trim).filter(|cell| !cell.is_empty())
    }

    /// The fields whose repeated columns disagree in this row.
    pub(crate) fn conflicts(&self, record: &StringRecord) -> impl Iterator<Item = &'static str> {
        let repeated = self
            .places
            .iter()
            .map(|(field, _)| *field)
            .filter(|field| self.repeats.iter().any(|(other, _)| other == field));
        repeated.filter(|field| self.cells(record, field).min() != self.cells(record, field).max())
    }

    pub(crate) fn is_repeated_by(&self, record: &StringRecord) -> bool {
        self.places
            .iter()
            .all(|&(_, place)| record.get(place).is_some_and(|cell| plain(cell) == plain(&self.record[place])))
    }

    /// A field's header, as the file has it.
    pub fn name_of(&self, field: &str) -> Option<String> {
        Some(self.record[self.place(field)?].trim().to_owned())
    }

    /// The headers that mean no field.
    pub fn ignored(&self) -> Vec<String> {
        let is_used = |place: usize| self.places.iter().chain(&self.repeats).any(|(_, used)| *used == place);
        let unused = self.record.iter().enumerate().filter(|(place, name)| !is_used(*place) && !name.trim().is_empty());
        unused.map(|(_, name)| name.trim().to_owned()).collect()
    }
}
