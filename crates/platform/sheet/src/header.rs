//! Which of a file's columns is which field.
//!
//! Headers are compared in their *plain* form: lower case, with letters and digits only. So
//! `E-Mail`, `email` and `Email [Required]` are the same header. A row is matched in three steps:
//!
//! 1. The columns that the option `map` names get the fields that it gives them.
//! 2. A column headed `custom.NAME` is that custom field.
//! 3. Each other field takes the column with its most exact header. The columns with its less exact
//!    headers are its *alternatives*.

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
const TEMPLATE_SUFFIXES: [&str; 8] = [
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
    fields: Vec<FieldColumns>,

    /// Each custom field's columns.
    pub(crate) custom: BTreeMap<String, Vec<usize>>,

    /// The columns that have a header and mean no field.
    pub(crate) unread: Vec<usize>,

    /// The headers that `map` names and the row lacks.
    missing: Vec<String>,

    /// The fields that `map` names.
    mapped: Vec<Target>,
}

/// The columns that give one field.
#[derive(Clone)]
struct FieldColumns {
    field: &'static str,

    /// More than one only where the header is repeated.
    columns: Vec<usize>,

    /// Columns that mean the same field, less exactly.
    alternatives: Vec<usize>,

    /// The first column's header, made plain.
    word: String,
}

impl Header {
    /// Reads a row as a header. Most rows are none: they name no field.
    pub(crate) fn read(form: &Form, map: &[(Target, String)], record: &StringRecord) -> Self {
        let mut header = Self {
            record: record.clone(),
            rows: Vec::new(),
            form: *form,
            fields: Vec::new(),
            custom: BTreeMap::new(),
            unread: Vec::new(),
            missing: Vec::new(),
            mapped: map.iter().map(|(target, _)| target.clone()).collect(),
        };
        let taken = header.match_mapped_columns(map);
        let columns_by_word = header.sort_other_columns(&taken);
        header.match_fields(&columns_by_word);

        let used: HashSet<usize> = header.column_lists().flatten().copied().collect();
        header.unread = (0..record.len())
            .filter(|column| !used.contains(column) && !record[*column].trim().is_empty())
            .collect();
        header
    }

    /// Follows `map`, and gives the columns that can mean nothing else after that.
    fn match_mapped_columns(&mut self, map: &[(Target, String)]) -> HashSet<usize> {
        let mut taken = HashSet::new();
        for (target, name) in map {
            if name.is_empty() {
                continue;
            }
            let columns = columns_under(&self.record, name);
            if columns.is_empty() {
                self.missing.push(name.clone());
                continue;
            }

            match target {
                Target::Field(field) => {
                    // A key may be borrowed from a column that keeps its own meaning, as a tag from
                    // the serial number.
                    if !self.form.layout.keys.contains(field) {
                        taken.extend(&columns);
                    }
                    self.add_field(field, columns, Vec::new());
                }
                Target::Custom(custom_name) => {
                    taken.extend(&columns);
                    self.custom.insert(custom_name.clone(), columns);
                }
            }
        }
        taken
    }

    /// Takes the custom fields' columns, and gives the rest by their plain headers.
    fn sort_other_columns(&mut self, taken: &HashSet<usize>) -> HashMap<String, Vec<usize>> {
        let mut columns_by_word: HashMap<String, Vec<usize>> = HashMap::new();
        for (column, header) in self.record.iter().enumerate() {
            if taken.contains(&column) {
                continue;
            }
            match self.form.custom_name(header) {
                Some(name) if self.mapped.contains(&Target::Custom(name.to_owned())) => {}
                Some(name) => self.custom.entry(name.to_owned()).or_default().push(column),
                None => {
                    let word = word_for(&self.form, header);
                    columns_by_word.entry(word).or_default().push(column);
                }
            }
        }

        for &[word, neighbour, meaning] in self.form.contextual_headers {
            if columns_by_word.contains_key(neighbour)
                && !columns_by_word.contains_key(meaning)
                && let Some(columns) = columns_by_word.remove(word)
            {
                columns_by_word.insert(meaning.to_owned(), columns);
            }
        }
        columns_by_word
    }

    /// Gives each field that `map` does not name the column with its most exact header.
    fn match_fields(&mut self, columns_by_word: &HashMap<String, Vec<usize>>) {
        for column in self.form.layout.columns {
            if self.is_mapped(self.form.group_of(column)[0]) {
                continue;
            }
            let mut ranked = headers_of(column).filter_map(|word| columns_by_word.get(&word));
            if let Some(best) = ranked.next() {
                let alternatives = ranked.map(|columns| columns[0]).collect();
                self.add_field(column.field, best.clone(), alternatives);
            }
        }
    }

    fn add_field(&mut self, field: &'static str, columns: Vec<usize>, alternatives: Vec<usize>) {
        self.fields.push(FieldColumns {
            field,
            word: plain(&self.record[columns[0]]),
            columns,
            alternatives,
        });
    }

    /// The columns of each field, and then of each custom field.
    fn column_lists(&self) -> impl Iterator<Item = &Vec<usize>> {
        let of_fields = self.fields.iter().map(|entry| &entry.columns);
        of_fields.chain(self.custom.values())
    }

    pub(crate) fn has_key(&self) -> bool {
        self.form.layout.keys.iter().any(|key| self.has(key))
    }

    /// Refuses a header that lacks a mapped column, or is over a limit.
    pub(crate) fn check(&self, row: usize) -> Result<(), Error> {
        if let Some(header) = self.missing.first() {
            let message = format!(
                "has no column `{}`; its headers are {}",
                shown(header),
                listed(&self.record)
            );
            return Err(Error::unreadable("no_such_column", message));
        }
        if self.has_key()
            && self
                .column_lists()
                .any(|columns| columns.len() > MAX_REPEATS)
        {
            let limit = "20 columns under one header";
            return Err(Error::TooWide { row, limit });
        }
        if self.custom.len() > MAX_CUSTOM_COLUMNS {
            let limit = "1,000 columns of custom fields";
            return Err(Error::TooWide { row, limit });
        }
        Ok(())
    }

    /// A sentence that lists the headers which mean no field. It is empty if there are none.
    pub fn not_understood(&self) -> String {
        let headers = listed(self.unread.iter().map(|column| &self.record[*column]));
        if headers.is_empty() {
            return String::new();
        }
        format!("These headers were not understood: {headers}. ")
    }

    /// The columns of the fields that identify a record.
    pub(crate) fn key_columns(&self) -> impl Iterator<Item = usize> {
        let keys = self.form.layout.keys;
        keys.iter().flat_map(|key| self.columns(key)).copied()
    }

    pub(crate) fn field_count(&self) -> usize {
        self.fields.len() + self.custom.len()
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

    fn entry(&self, field: &str) -> Option<&FieldColumns> {
        self.fields.iter().find(|entry| entry.field == field)
    }

    /// The entries of the fields that have the same name in the manual as this one.
    fn group_entries(&self, field: &str) -> impl Iterator<Item = &FieldColumns> {
        let name = self.form.name_of(field);
        self.fields
            .iter()
            .filter(move |entry| self.form.name_of(entry.field) == name)
    }

    pub fn has(&self, field: &str) -> bool {
        self.entry(field).is_some()
    }

    /// Whether `map` says which column has this field, or that none does.
    pub fn is_mapped(&self, field: &'static str) -> bool {
        self.mapped.contains(&Target::Field(field))
    }

    /// The fields, each with its columns.
    pub(crate) fn field_columns(&self) -> impl Iterator<Item = (&'static str, &[usize])> {
        self.fields
            .iter()
            .map(|entry| (entry.field, entry.columns.as_slice()))
    }

    pub(crate) fn columns(&self, field: &str) -> &[usize] {
        self.entry(field).map_or(&[], |entry| &entry.columns)
    }

    /// Every column that a field or its group is read from, the less exact ones too.
    pub(crate) fn all_columns(&self, target: &Target) -> Vec<usize> {
        match target {
            Target::Custom(name) => self.custom.get(name).cloned().unwrap_or_default(),
            Target::Field(field) => self
                .group_entries(field)
                .flat_map(|entry| entry.columns.iter().chain(&entry.alternatives))
                .copied()
                .collect(),
        }
    }

    pub(crate) fn word(&self, field: &str) -> Option<&str> {
        self.entry(field).map(|entry| entry.word.as_str())
    }

    pub(crate) fn alternatives(&self, field: &str) -> &[usize] {
        self.entry(field).map_or(&[], |entry| &entry.alternatives)
    }

    /// Whether a later row is the header again, as on each page of a printed report.
    pub(crate) fn is_repeated_by(&self, record: &StringRecord) -> bool {
        let is_its_header = |entry: &FieldColumns| {
            record
                .get(entry.columns[0])
                .is_some_and(|cell| plain(cell) == entry.word)
        };
        self.fields.iter().all(is_its_header)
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
        let entry = self
            .entry(field)
            .or_else(|| self.group_entries(field).next());
        let columns = match entry {
            Some(entry) => &entry.columns,
            None => self.custom.get(field.strip_prefix(CUSTOM)?)?,
        };
        Some(shown(&self.record[columns[0]]))
    }

    /// The header that each of the manual's fields comes from.
    pub fn sources(&self) -> BTreeMap<String, String> {
        let header_of = |columns: &[usize]| self.record[columns[0]].trim().to_owned();

        let mut sources = BTreeMap::new();
        for entry in &self.fields {
            if !self.unread.contains(&entry.columns[0]) {
                // Of several fields with one name, the first counts.
                let name = self.form.name_of(entry.field).to_owned();
                sources
                    .entry(name)
                    .or_insert_with(|| header_of(&entry.columns));
            }
        }
        for (name, columns) in &self.custom {
            sources.insert(format!("{CUSTOM}{name}"), header_of(columns));
        }
        sources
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
    let exact: Vec<usize> = (0..record.len())
        .filter(|column| record[*column].trim() == header)
        .collect();
    let word = plain(header);
    if !exact.is_empty() || word.is_empty() {
        return exact;
    }
    (0..record.len())
        .filter(|column| plain(&record[*column]) == word)
        .collect()
}

/// The field that a header means by itself.
pub(crate) fn field_under(form: &Form, header: &str) -> Option<&'static str> {
    let word = word_for(form, header);
    let is_meant = |column: &&Column| {
        column.field.eq_ignore_ascii_case(&word) || column.aliases.contains(&word.as_str())
    };
    form.layout
        .columns
        .iter()
        .find(is_meant)
        .map(|column| column.field)
}

/// A header in the form in which it is looked up.
fn word_for(form: &Form, header: &str) -> String {
    let mut word = plain(header);
    if let Some(suffix) = TEMPLATE_SUFFIXES
        .iter()
        .find(|suffix| word.ends_with(*suffix))
    {
        word.truncate(word.len() - suffix.len());
    }

    // `Employee #` is a number, where `Employee` is a name.
    if header.contains(['#', '№']) {
        let numbered = format!("{word}no");
        let is_known = |column: &Column| column.aliases.contains(&numbered.as_str());
        if form.layout.columns.iter().any(is_known) {
            return numbered;
        }
    }
    word
}

/// The plain headers that mean a field, the most exact first.
fn headers_of(column: &Column) -> impl Iterator<Item = String> {
    let own = plain(column.field);
    let leading = (!column.aliases.contains(&own.as_str())).then_some(own);
    let others = column.aliases.iter().copied().map(String::from);
    leading.into_iter().chain(others)
}
