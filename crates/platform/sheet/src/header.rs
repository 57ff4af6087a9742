//! Which of a file's columns is which field.

use std::collections::{BTreeMap, HashMap, HashSet};

use csv::StringRecord;

use crate::{
    error::Error,
    form::{CUSTOM, Column, Form, Target},
    text::{listed, plain, shown},
};

/// Each row's cells under a repeated header are compared, so their number is bounded.
const MAX_REPEATS: usize = 20;
pub(crate) const MAX_CUSTOM_COLUMNS: usize = 1000;
/// What templates add to a header, as in `First Name [Required]`. Other words in brackets may
/// change its meaning.
const REMARKS: [&str; 8] = [
    "required",
    "mandatory",
    "optional",
    "readonly",
    "utc",
    "yyyymmdd",
    "ddmmyyyy",
    "mmddyyyy",
];

/// The row that names the columns.
#[derive(Clone)]
pub struct Header {
    pub(crate) record: StringRecord,
    /// The file's rows that it is made of.
    pub(crate) rows: Vec<StringRecord>,
    form: Form,
    places: Vec<Place>,
    /// Each custom field's columns.
    pub(crate) custom: BTreeMap<String, Vec<usize>>,
    /// The columns that have a header and mean no field.
    pub(crate) unread: Vec<usize>,
    /// The headers that `map` names and the row lacks.
    missing: Vec<String>,
    /// The fields that `map` names.
    mapped: Vec<Target>,
}

#[derive(Clone)]
struct Place {
    field: &'static str,
    /// More than one only where the header is repeated.
    columns: Vec<usize>,
    /// Columns that mean the same field, less exactly.
    rivals: Vec<usize>,
    /// The first column's header, made plain.
    word: String,
}

impl Header {
    /// Reads a row as a header. Most rows are none: they name no field.
    pub(crate) fn read(form: &Form, map: &[(Target, String)], record: &StringRecord) -> Self {
        let mut places = Vec::new();
        let mut custom = BTreeMap::<_, Vec<_>>::new();
        let mut missing = Vec::new();
        let place = |field, columns: Vec<usize>, rivals| Place {
            field,
            word: plain(&record[columns[0]]),
            columns,
            rivals,
        };
        let mut taken = HashSet::new();
        for (target, header) in map.iter().filter(|(_, header)| !header.is_empty()) {
            let columns = columns_under(record, header);
            // A key may be borrowed from a column that keeps its own meaning, as a tag from the
            // serial number.
            if !matches!(target, Target::Field(field) if form.layout.keys.contains(field)) {
                taken.extend(columns.iter().copied());
            }
            match target {
                _ if columns.is_empty() => missing.push(header.clone()),
                Target::Field(field) => places.push(place(field, columns, Vec::new())),
                Target::Custom(name) => drop(custom.insert(name.clone(), columns)),
            }
        }
        let is_chosen = |target: Target| map.iter().any(|(chosen, _)| *chosen == target);
        let mut named: HashMap<String, Vec<usize>> = HashMap::new();
        for (column, header) in record
            .iter()
            .enumerate()
            .filter(|(column, _)| !taken.contains(column))
        {
            match form.custom_name(header) {
                Some(name) if is_chosen(Target::Custom(name.to_owned())) => {}
                Some(name) => custom.entry(name.to_owned()).or_default().push(column),
                None => named
                    .entry(word_for(form, header))
                    .or_default()
                    .push(column),
            }
        }
        for [header, neighbour, meaning] in form.beside {
            if named.contains_key(*neighbour) && !named.contains_key(*meaning) {
                let columns = named.remove(*header);
                named.extend(columns.map(|columns| ((*meaning).to_owned(), columns)));
            }
        }
        for column in form
            .layout
            .columns
            .iter()
            .filter(|column| !is_chosen(Target::Field(form.group_of(column)[0])))
        {
            let mut ranked = headers_of(column).filter_map(|header| named.get(&header));
            if let Some(best) = ranked.next() {
                places.push(place(
                    column.field,
                    best.clone(),
                    ranked.map(|columns| columns[0]).collect(),
                ));
            }
        }
        let used: HashSet<_> = places
            .iter()
            .map(|place| &place.columns)
            .chain(custom.values())
            .flatten()
            .collect();
        let unread = (0..record.len())
            .filter(|column| !used.contains(column) && !record[*column].trim().is_empty());
        let mapped = map.iter().map(|(target, _)| target.clone()).collect();
        let unread = unread.collect();
        Self {
            record: record.clone(),
            rows: Vec::new(),
            form: *form,
            unread,
            places,
            custom,
            missing,
            mapped,
        }
    }

    pub(crate) fn has_key(&self) -> bool {
        self.form.layout.keys.iter().any(|key| self.has(key))
    }

    /// Refuses a header that lacks a mapped column, or is over a limit.
    pub(crate) fn check(&self, row: usize) -> Result<(), Error> {
        let mut repeats = self
            .places
            .iter()
            .map(|place| &place.columns)
            .chain(self.custom.values());
        if let Some(header) = self.missing.first() {
            let message = format!(
                "has no column `{}`; its headers are {}",
                shown(header),
                listed(&self.record)
            );
            Err(Error::unreadable("no_such_column", message))
        } else if self.has_key() && repeats.any(|columns| columns.len() > MAX_REPEATS) {
            Err(Error::TooWide {
                row,
                limit: "20 columns under one header",
            })
        } else if self.custom.len() > MAX_CUSTOM_COLUMNS {
            Err(Error::TooWide {
                row,
                limit: "1,000 columns of custom fields",
            })
        } else {
            Ok(())
        }
    }

    /// A sentence, or nothing.
    pub fn not_understood(&self) -> String {
        match listed(self.unread.iter().map(|column| &self.record[*column])) {
            none if none.is_empty() => none,
            headers => format!("These headers were not understood: {headers}. "),
        }
    }

    pub(crate) fn fields(&self) -> usize {
        self.places.len() + self.custom.len()
    }

    /// How many columns there are up to the last one with a header.
    pub(crate) fn named_width(&self) -> usize {
        (0..self.record.len())
            .rfind(|column| self.is_named(*column))
            .map_or(0, |last| last + 1)
    }

    pub(crate) fn is_named(&self, column: usize) -> bool {
        self.record
            .get(column)
            .is_some_and(|header| !header.is_empty())
    }

    fn place(&self, field: &str) -> Option<&Place> {
        self.places.iter().find(|place| place.field == field)
    }

    pub fn has(&self, field: &str) -> bool {
        self.place(field).is_some()
    }

    /// Whether `map` says which column has this field, or that none does.
    pub fn is_mapped(&self, field: &'static str) -> bool {
        self.mapped.contains(&Target::Field(field))
    }

    /// The fields, each with its columns.
    pub(crate) fn places(&self) -> impl Iterator<Item = (&'static str, &[usize])> {
        self.places
            .iter()
            .map(|place| (place.field, place.columns.as_slice()))
    }

    pub(crate) fn columns(&self, field: &str) -> &[usize] {
        self.place(field).map_or(&[], |place| &place.columns)
    }

    /// Every column that a field or its group is read from, the less exact ones too.
    pub(crate) fn all_columns(&self, target: &Target) -> Vec<usize> {
        match target {
            Target::Custom(name) => self.custom.get(name).cloned().unwrap_or_default(),
            Target::Field(field) => {
                let name = self.form.name_of(field);
                let places = self
                    .places
                    .iter()
                    .filter(|place| self.form.name_of(place.field) == name);
                places
                    .flat_map(|place| place.columns.iter().chain(&place.rivals))
                    .copied()
                    .collect()
            }
        }
    }

    pub(crate) fn word(&self, field: &str) -> Option<&str> {
        self.place(field).map(|place| place.word.as_str())
    }

    pub(crate) fn rivals(&self, field: &str) -> &[usize] {
        self.place(field).map_or(&[], |place| &place.rivals)
    }

    pub(crate) fn is_repeated_by(&self, record: &StringRecord) -> bool {
        let is_its_header = |place: &Place| {
            record
                .get(place.columns[0])
                .is_some_and(|cell| plain(cell) == place.word)
        };
        self.places.iter().all(is_its_header)
            || self
                .rows
                .iter()
                .any(|row| row.as_slice() == record.as_slice())
    }

    /// Takes a column for one that means no field after all.
    pub fn ignore(&mut self, field: &str) {
        self.unread.extend(self.columns(field).to_vec());
    }

    /// A field's header, as the file has it; or else that of another field of its name.
    pub fn name_of(&self, field: &str) -> Option<String> {
        let of_its_name = || {
            self.places
                .iter()
                .find(|place| self.form.name_of(place.field) == self.form.name_of(field))
        };
        let custom = || self.custom.get(field.strip_prefix(CUSTOM)?);
        let columns = self
            .place(field)
            .or_else(of_its_name)
            .map(|place| &place.columns)
            .or_else(custom)?;
        Some(shown(&self.record[columns[0]]))
    }

    /// The header that each of the manual's fields comes from.
    pub fn sources(&self) -> BTreeMap<String, String> {
        let fields = self
            .places
            .iter()
            .rev()
            .map(|place| (self.form.name_of(place.field).to_owned(), place.columns[0]));
        let custom = self
            .custom
            .iter()
            .map(|(name, columns)| (format!("{CUSTOM}{name}"), columns[0]));
        fields
            .filter(|(_, column)| !self.unread.contains(column))
            .chain(custom)
            .map(|(field, column)| (field, self.record[column].trim().to_owned()))
            .collect()
    }

    /// The headers that mean no field.
    pub fn ignored(&self) -> Vec<String> {
        self.unread
            .iter()
            .map(|column| self.record[*column].trim().to_owned())
            .collect()
    }

    pub fn form(&self) -> &Form {
        &self.form
    }
}

/// Those under exactly this header, or else those that differ from it only in letter case and
/// punctuation.
fn columns_under(record: &StringRecord, header: &str) -> Vec<usize> {
    let under = |is_it: &dyn Fn(&str) -> bool| {
        (0..record.len())
            .filter(|column| is_it(&record[*column]))
            .collect()
    };
    let exact: Vec<usize> = under(&|name| name.trim() == header);
    let word = plain(header);
    if exact.is_empty() && !word.is_empty() {
        under(&|name| plain(name) == word)
    } else {
        exact
    }
}

/// The field that a header means by itself.
pub(crate) fn field_under(form: &Form, header: &str) -> Option<&'static str> {
    let word = word_for(form, header);
    let is_meant = |column: &&Column| {
        column.field.eq_ignore_ascii_case(&word) || column.also.contains(&word.as_str())
    };
    form.layout
        .columns
        .iter()
        .find(is_meant)
        .map(|column| column.field)
}

fn word_for(form: &Form, header: &str) -> String {
    let mut word = plain(header);
    if let Some(remark) = REMARKS.iter().find(|remark| word.ends_with(*remark)) {
        word.truncate(word.len() - remark.len());
    }
    // `Employee #` is a number, where `Employee` is a name.
    let numbered = header.contains(['#', '№']).then(|| format!("{word}no"));
    numbered
        .filter(|word| {
            form.layout
                .columns
                .iter()
                .any(|column| column.also.contains(&word.as_str()))
        })
        .unwrap_or(word)
}

/// The most exact comes first.
fn headers_of(column: &Column) -> impl Iterator<Item = String> {
    let own = Some(plain(column.field)).filter(|own| !column.also.contains(&own.as_str()));
    own.into_iter()
        .chain(column.also.iter().map(|also| (*also).to_owned()))
}
