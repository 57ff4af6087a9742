//! Reads one row's cells as values.
//!
//! The caller asks for each field by name, and gets `None` for a cell that is blank or bad. Errors
//! are collected on the side, so that one reading reports all that is wrong with the row.

use std::collections::BTreeMap;

use api_types::{
    common::FieldError,
    custom_fields::CustomFieldsPatch,
    values::{Day, Name, Note},
};
use csv::StringRecord;
use garde::Validate;

use crate::{
    damage,
    dates::{self, Dates},
    form::CUSTOM,
    header::Header,
    text::{is_placeholder, plain, shown, without_guard},
};

/// One row's cells, by field. A blank or missing cell is `None`, and so is a bad one, which is also
/// reported.
pub struct Cells<'a> {
    pub(crate) header: &'a Header,
    pub(crate) record: &'a StringRecord,
    pub(crate) dates: &'a Dates,

    /// Whether a cell may have a guard, as `'=1` and `="007"` have, which is not part of its value.
    pub(crate) has_guards: bool,

    /// Whether an earlier pass has reported the errors of this row.
    pub(crate) is_checked: bool,

    /// Whether this is a text file's last line, and has no line ending.
    pub(crate) is_unterminated: bool,

    pub(crate) errors: Vec<FieldError>,
    pub(crate) warnings: Vec<FieldError>,
}

/// A row's cells in some columns that are not blank.
pub(crate) fn filled<'a>(
    record: &'a StringRecord,
    columns: &[usize],
) -> impl Iterator<Item = &'a str> {
    columns
        .iter()
        .filter_map(|column| record.get(*column))
        .map(str::trim)
        .filter(|cell| !cell.is_empty())
}

impl<'a> Cells<'a> {
    pub(crate) fn new(header: &'a Header, record: &'a StringRecord, dates: &'a Dates) -> Self {
        Self {
            header,
            record,
            dates,
            has_guards: false,
            is_checked: false,
            is_unterminated: false,
            errors: Vec::new(),
            warnings: Vec::new(),
        }
    }

    /// Reports what is wrong with a cell whichever way it is read.
    pub(crate) fn check(&mut self) {
        for (field, columns) in self.header.field_columns() {
            self.check_repeats(field, columns);
            if let Some(cell) = filled(self.record, columns).next() {
                self.check_for_error_value(field, cell);
            }
        }
    }

    fn check_for_error_value(&mut self, field: &str, cell: &str) {
        if let Some(error) = damage::error_value(field, self.header.form().name_of(field), cell) {
            self.add_error(error);
        }
    }

    fn check_repeats(&mut self, field: &str, columns: &[usize]) {
        if columns.len() < 2 {
            return;
        }
        let mut cells = filled(self.record, columns);
        if let Some(first) = cells.next()
            && cells.any(|cell| cell != first)
        {
            self.refuse(
                field,
                "differs between two columns of this name; remove one",
            );
        }
    }

    /// Whether the file has this column at all.
    pub fn has(&self, field: &str) -> bool {
        self.header.has(field)
    }

    /// Whether the file ends where this field's text would begin, so that its blank cell may be one
    /// that was cut off.
    pub fn may_be_cut_off(&self, field: &str) -> bool {
        let is_at_the_end = |column: &usize| column + 1 >= self.record.len();
        self.is_unterminated
            && self.text(field).is_none()
            && self.header.columns(field).iter().any(is_at_the_end)
    }

    pub fn header(&self) -> &'a Header {
        self.header
    }

    /// Whether a field's header is this one, made plain.
    pub fn is_headed(&self, field: &str, word: &str) -> bool {
        self.header.word(field) == Some(word)
    }

    /// `None` if nothing is left without the guard.
    fn unguarded(&self, cell: &'a str) -> Option<&'a str> {
        let text = match without_guard(cell) {
            Some(text) if self.has_guards => text,
            _ => cell,
        };
        (!text.is_empty()).then_some(text)
    }

    fn first_text(&self, columns: &[usize]) -> Option<&'a str> {
        self.unguarded(filled(self.record, columns).next()?)
    }

    pub fn text(&self, field: &str) -> Option<&'a str> {
        self.first_text(self.header.columns(field))
    }

    /// The cells under less exact headers for the same field.
    pub fn alternatives(&self, field: &str) -> impl Iterator<Item = &'a str> {
        filled(self.record, self.header.alternatives(field)).filter_map(|cell| self.unguarded(cell))
    }

    /// The cells under the headers that mean no field, each after its header.
    pub fn unread(&self) -> impl Iterator<Item = (&'a str, &'a str)> + use<'a> {
        let header = self.header;
        let record = self.record;
        header
            .unread
            .iter()
            .map_while(|column| Some((&header.record[*column], record.get(*column)?.trim())))
            .filter(|(_, cell)| !cell.is_empty())
    }

    pub fn value<T: From<String> + Validate<Context = ()>>(&mut self, field: &str) -> Option<T> {
        self.checked(field, self.text(field)?)
    }

    /// A value that was taken from a field's cell.
    pub fn checked<T: From<String> + Validate<Context = ()>>(
        &mut self,
        field: &str,
        text: &str,
    ) -> Option<T> {
        let value = T::from(text.to_owned());
        self.validate(field, &value).then_some(value)
    }

    /// Reports what is wrong with a value, and says whether it is valid.
    fn validate(&mut self, field: &str, value: &impl Validate<Context = ()>) -> bool {
        if self.is_checked {
            return true;
        }
        let Err(report) = value.validate() else {
            return true;
        };
        for (_, error) in report.iter() {
            self.refuse(field, error.message());
        }
        false
    }

    /// A number, a tag or a serial number, of which every digit counts.
    pub fn identifier(&mut self, field: &str) -> Option<Name> {
        let cell = self.text(field)?;
        if damage::is_in_e_notation(cell) {
            let message = format!(
                "is `{}`: a spreadsheet has rounded it; \
                 take the file from its source again, and open this column as text",
                shown(cell)
            );
            self.refuse(field, message);
        }
        self.checked(field, cell)
    }

    pub fn date(&mut self, field: &str) -> Option<Day> {
        let cell = self.text(field)?;
        if dates::is_no_date(cell) {
            return None;
        }
        match self.dates.parse(field, cell) {
            Ok(day) => Some(day),
            Err(error) => {
                self.add_error(*error);
                None
            }
        }
    }

    /// As [`date`](Self::date), where other tools write the first or the last day that they know
    /// for an open end.
    pub fn end_date(&mut self, field: &str) -> Option<Day> {
        if dates::is_open_end(self.text(field)?) {
            return None;
        }
        self.date(field)
    }

    pub fn flag(&mut self, field: &str) -> Option<bool> {
        let cell = self.text(field)?;
        match plain(cell).as_str() {
            "true" | "yes" | "y" | "1" | "x" | "wahr" | "ja" => Some(true),
            "false" | "no" | "n" | "0" | "falsch" | "nein" => Some(false),
            _ if is_placeholder(cell) => None,
            _ => {
                self.refuse(
                    field,
                    format!("`{}` is neither true nor false", shown(cell)),
                );
                None
            }
        }
    }

    pub fn custom_fields(&mut self) -> Option<CustomFieldsPatch> {
        let mut texts = BTreeMap::new();
        for (name, columns) in &self.header.custom {
            let Some(cell) = self.first_text(columns) else {
                continue;
            };
            let text = Note::from(cell.to_owned());
            // Naming the field costs more than reading the cell, so it is done only where there may
            // be an error.
            let may_be_bad = || {
                columns.len() > 1 || damage::is_error_value(cell) || cell.len() > Note::MAX_CHARS
            };
            if !self.is_checked && may_be_bad() {
                let field = format!("{CUSTOM}{}", shown(name));
                self.check_repeats(&field, columns);
                self.check_for_error_value(&field, cell);
                if !self.validate(&field, &text) {
                    continue;
                }
            }
            texts.insert(Name::from(name.clone()), Some(text));
        }
        if texts.is_empty() {
            return None;
        }

        let patch = CustomFieldsPatch::from(texts);
        self.validate("customFields", &patch);
        Some(patch)
    }

    pub fn refuse(&mut self, field: &str, message: impl Into<String>) {
        self.add_error(FieldError::new(field, message));
    }

    /// Only a field's first error is kept.
    pub fn add_error(&mut self, error: FieldError) {
        let has_one = self
            .errors
            .iter()
            .any(|earlier| earlier.field == error.field);
        if !has_one {
            self.errors.push(error);
        }
    }

    /// Reports something that does not keep the row from being imported.
    pub fn warn(&mut self, field: &str, message: impl Into<String>) {
        self.add_warning(FieldError::new(field, message));
    }

    pub fn add_warning(&mut self, warning: FieldError) {
        self.warnings.push(warning);
    }
}
