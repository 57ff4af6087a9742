//! Reading one row's cells as values.

use std::collections::BTreeMap;

use csv::StringRecord;
use garde::Validate;
use unit_of_work::{
    CustomFieldsPatch, FieldError,
    values::{Day, Name, Note},
};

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
    /// Whether a cell may be written so that a spreadsheet keeps it as text.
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
    pub(crate) fn new(
        header: &'a Header,
        record: &'a StringRecord,
        dates: &'a Dates,
        has_guards: bool,
    ) -> Self {
        Self {
            header,
            record,
            dates,
            has_guards,
            is_checked: false,
            is_unterminated: false,
            errors: Vec::new(),
            warnings: Vec::new(),
        }
    }

    /// Reports what is wrong with a cell whichever way it is read.
    pub(crate) fn check(&mut self) {
        for (field, columns) in self.header.places() {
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
        if columns.len() > 1
            && filled(self.record, columns).min() != filled(self.record, columns).max()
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

    fn unguarded(&self, cell: &'a str) -> Option<&'a str> {
        Some(
            without_guard(cell)
                .filter(|_| self.has_guards)
                .unwrap_or(cell),
        )
        .filter(|text| !text.is_empty())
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
        let header = self.header;
        let record = self.record;
        let within = header
            .unread
            .iter()
            .map_while(|column| Some((&header.record[*column], record.get(*column)?.trim())));
        within.filter(|(_, cell)| !cell.is_empty())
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
        if self.is_checked {
            return Some(value);
        }
        let report = value.validate().err();
        report
            .iter()
            .flat_map(garde::Report::iter)
            .for_each(|(_, error)| self.refuse(field, error.message()));
        report.is_none().then_some(value)
    }

    /// A number, a tag or a serial number, of which every digit counts.
    pub fn identifier(&mut self, field: &str) -> Option<Name> {
        let cell = self.text(field)?;
        if damage::is_in_e_notation(cell) {
            let way = "take the file from its source again, and open this column as text";
            self.refuse(
                field,
                format!("is `{}`: a spreadsheet has rounded it; {way}", shown(cell)),
            );
        }
        self.checked(field, cell)
    }

    pub fn date(&mut self, field: &str) -> Option<Day> {
        let cell = self.text(field).filter(|cell| !dates::is_no_date(cell))?;
        self.dates
            .parse(field, cell)
            .map_err(|error| self.add_error(*error))
            .ok()
    }

    /// As [`date`](Self::date), where other tools write the first or the last day that they know
    /// for an open end.
    pub fn end_date(&mut self, field: &str) -> Option<Day> {
        self.text(field)
            .filter(|cell| !dates::is_open_end(cell))
            .and_then(|_| self.date(field))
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
            let Some(cell) = filled(self.record, columns)
                .next()
                .and_then(|cell| self.unguarded(cell))
            else {
                continue;
            };
            let text = Note::from(cell.to_owned());
            // Naming the field costs more than reading the cell, so it is done only where there may
            // be an error.
            let may_be_bad =
                || columns.len() > 1 || damage::is_error_value(cell) || cell.len() > Note::LONGEST;
            if !self.is_checked && may_be_bad() {
                let field = format!("{CUSTOM}{}", shown(name));
                self.check_repeats(&field, columns);
                self.check_for_error_value(&field, cell);
                if self.checked::<Note>(&field, cell).is_none() {
                    continue;
                }
            }
            texts.insert(Name::from(name.clone()), Some(text));
        }
        let patch = (!texts.is_empty()).then(|| CustomFieldsPatch::from(texts))?;
        let report = if self.is_checked {
            None
        } else {
            patch.validate().err()
        };
        report
            .iter()
            .flat_map(garde::Report::iter)
            .for_each(|(_, error)| self.refuse("customFields", error.message()));
        Some(patch)
    }

    pub fn refuse(&mut self, field: &str, message: impl Into<String>) {
        self.add_error(FieldError::new(field, message));
    }

    /// A field is told only the first thing that is wrong with it.
    pub fn add_error(&mut self, error: FieldError) {
        if self
            .errors
            .iter()
            .all(|earlier| earlier.field != error.field)
        {
            self.errors.push(error);
        }
    }

    /// For what does not keep the row out.
    pub fn warn(&mut self, field: &str, message: impl Into<String>) {
        self.add_warning(FieldError::new(field, message));
    }

    pub fn add_warning(&mut self, warning: FieldError) {
        self.warnings.push(warning);
    }
}
