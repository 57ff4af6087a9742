//! Which of a file's columns is which field.

use csv::StringRecord;

use super::plain;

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

pub(super) struct Header {
    pub record: StringRecord,
    /// Each field that the file has, with its column.
    pub places: Vec<(&'static str, usize)>,
    /// A header that stands twice, with nothing to choose between the two.
    pub repeated: Option<String>,
}

impl Header {
    /// Reads a row as a header, if it names a key field.
    pub fn read(layout: &Layout, record: &StringRecord) -> Option<Self> {
        let names: Vec<String> = record.iter().map(plain).collect();
        let mut header = Self { record: record.clone(), places: Vec::new(), repeated: None };
        for column in layout.columns {
            let ranked = names.iter().enumerate().filter_map(|(place, name)| Some((column.rank(name)?, place)));
            if let Some((_, place)) = ranked.min() {
                header.places.push((column.field, place));
                if names[place + 1..].contains(&names[place]) {
                    header.repeated = Some(record[place].to_owned());
                }
            }
        }
        header.places.iter().any(|(field, _)| layout.keys.contains(field)).then_some(header)
    }

    pub fn place(&self, field: &str) -> Option<usize> {
        self.places.iter().find(|(known, _)| *known == field).map(|(_, place)| *place)
    }

    pub fn is_repeated_by(&self, record: &StringRecord) -> bool {
        self.places
            .iter()
            .all(|&(_, place)| record.get(place).is_some_and(|cell| plain(cell) == plain(&self.record[place])))
    }

    pub fn ignored(&self) -> Vec<String> {
        let is_used = |place: usize| self.places.iter().any(|(_, used)| *used == place);
        let unused = self.record.iter().enumerate().filter(|(place, name)| !is_used(*place) && !name.trim().is_empty());
        unused.map(|(_, name)| name.trim().to_owned()).collect()
    }
}
