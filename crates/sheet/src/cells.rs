//! Reading one row's cells as values.

use std::collections::BTreeMap;

use csv::StringRecord;
use garde::Validate;
use unit_of_work::{
    CustomFieldsPatch, FieldError,
    values::{Day, Name, Note},
};

use crate::{
    damage::{self, UNCALCULATED},
    dates::{self, Dates},
    form::CUSTOM,
    header::Header,
    text::{needs_guard, plain, shown},
};

/// One row's cells, by field. A blank or missing cell is `None`, and so is a bad one, which is also reported.
pub struct Cells<'a> {
    pub(crate) header: &'a Header,
    pub(crate) record: &'a StringRecord,
    pub(crate) dates: Dates,
    /// Whether a cell may be written so that a spreadsheet keeps it as text.
    pub(crate) has_guards: bool,
    pub(crate) errors: Vec<FieldError>,
    pub(crate) warnings: Vec<FieldError>,
}

/// A row's cells in some columns that are not blank.
pub(crate) fn filled<'a>(record: &'a StringRecord, columns: &[usize]) -> impl Iterator<Item = &'a str> {
    columns.iter().filter_map(|column| record.get(*column)).map(str::trim).filter(|cell| !cell.is_empty())
}

impl<'a> Cells<'a> {
    /// Reports what is wrong with a cell whichever way it is read.
    pub(crate) fn check(&mut self) {
        for (field, columns) in self.header.places() {
            self.check_repeats(field, columns);
            // A lookup that found no date leaves none.
            let is_no_date = |cell: &&str| *cell == "#N/A" && self.header.form().layout.dates.contains(&field);
            let cell = filled(self.record, columns).next().filter(|cell| cell.starts_with('#') && !is_no_date(cell));
            if let Some(message) = cell.and_then(damage::error_value) {
                self.refuse(field, message);
            }
        }
    }

    fn check_repeats(&mut self, field: &str, columns: &[usize]) {
        if columns.len() > 1 && filled(self.record, columns).min() != filled(self.record, columns).max() {
            self.refuse(field, "differs between two columns of this name; remove one");
        }
    }

    /// Whether the file has this column at all.
    pub fn has(&self, field: &str) -> bool {
        self.header.has(field)
    }

    /// Whether a field's header is this one, made plain.
    pub fn is_headed(&self, field: &str, word: &str) -> bool {
        self.header.word(field) == Some(word)
    }

    fn unguarded(&self, cell: &'a str) -> Option<&'a str> {
        let as_formula = || cell.strip_prefix("=\"")?.strip_suffix('"').filter(|text| !text.contains('"'));
        let inner = cell.strip_prefix('\'').filter(|rest| needs_guard(rest)).or_else(as_formula);
        Some(inner.filter(|_| self.has_guards).unwrap_or(cell)).filter(|text| !text.is_empty())
    }

    pub fn text(&self, field: &str) -> Option<&'a str> {
        self.unguarded(filled(self.record, self.header.columns(field)).next()?)
    }

    /// The cells under less exact headers for the same field.
    pub fn rivals(&self, field: &str) -> impl Iterator<Item = &'a str> {
        filled(self.record, self.header.rivals(field)).filter_map(|cell| self.unguarded(cell))
    }

    /// The cells under the headers that mean no field, each after its header.
    pub fn unread(&self) -> impl Iterator<Item = (&'a str, &'a str)> + use<'a> {
        let (header, record) = (self.header, self.record);
        let within =
            header.unread.iter().map_while(|column| Some((&header.record[*column], record.get(*column)?.trim())));
        within.filter(|(_, cell)| !cell.is_empty())
    }

    pub fn value<T: From<String> + Validate<Context = ()>>(&mut self, field: &str) -> Option<T> {
        self.checked(field, self.text(field)?)
    }

    /// A value that was taken from a field's cell.
    pub fn checked<T: From<String> + Validate<Context = ()>>(&mut self, field: &str, text: &str) -> Option<T> {
        let value = T::from(text.to_owned());
        let report = value.validate().err();
        report.iter().flat_map(garde::Report::iter).for_each(|(_, error)| self.refuse(field, error.message()));
        report.is_none().then_some(value)
    }

    /// A number, a tag or a serial number, of which every digit counts.
    pub fn identifier(&mut self, field: &str) -> Option<Name> {
        let cell = self.text(field)?;
        if damage::is_in_e_notation(cell) {
            let way = "take the file from its source again, and open this column as text";
            self.refuse(field, format!("is `{}`: a spreadsheet has rounded it; {way}", shown(cell)));
        }
        self.checked(field, cell)
    }

    pub fn date(&mut self, field: &str) -> Option<Day> {
        let cell = self.text(field).filter(|cell| !dates::is_no_date(cell))?;
        self.dates.parse(cell).map_err(|message| self.refuse(field, message)).ok()
    }

    /// As [`date`](Self::date), where other tools write the first or the last day that they know for an open end.
    pub fn end_date(&mut self, field: &str) -> Option<Day> {
        self.text(field).filter(|cell| !dates::is_open_end(cell)).and_then(|_| self.date(field))
    }

    pub fn flag(&mut self, field: &str) -> Option<bool> {
        let cell = self.text(field)?;
        match plain(cell).as_str() {
            "true" | "yes" | "y" | "1" | "x" | "wahr" | "ja" => Some(true),
            "false" | "no" | "n" | "0" | "falsch" | "nein" => Some(false),
            _ => {
                self.refuse(field, format!("`{}` is neither true nor false", shown(cell)));
                None
            }
        }
    }

    pub fn custom_fields(&mut self) -> Option<CustomFieldsPatch> {
        let mut texts = BTreeMap::new();
        for (name, columns) in &self.header.custom {
            let Some(cell) = filled(self.record, columns).next().and_then(|cell| self.unguarded(cell)) else {
                continue;
            };
            let field = format!("{CUSTOM}{}", shown(name));
            self.check_repeats(&field, columns);
            if let Some(message) = damage::error_value(cell).filter(|_| cell == UNCALCULATED) {
                self.refuse(&field, message);
            }
            texts.extend(self.checked::<Note>(&field, cell).map(|text| (Name::from(name.clone()), Some(text))));
        }
        let patch = (!texts.is_empty()).then(|| CustomFieldsPatch::from(texts))?;
        let report = patch.validate().err();
        report.iter().flat_map(garde::Report::iter).for_each(|(_, error)| self.refuse("customFields", error.message()));
        Some(patch)
    }

    /// A field is told only the first thing that is wrong with it.
    pub fn refuse(&mut self, field: &str, message: impl Into<String>) {
        if self.errors.iter().all(|error| error.field != field) {
            self.errors.push(FieldError::new(field, message));
        }
    }

    /// For what does not keep the row out.
    pub fn warn(&mut self, field: &str, message: impl Into<String>) {
        self.warnings.push(FieldError::new(field, message));
    }
}
