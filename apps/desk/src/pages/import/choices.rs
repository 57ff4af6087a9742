//! What the user has chosen about how a file is read.

use std::collections::BTreeMap;

use client::ImportOption;

/// A text in the cells of one field.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct CellValue {
    pub field: String,
    pub text: String,
}

/// An empty text is an option that is not given. Skipping rows and forcing a sync are not among the
/// choices, because the user decides on them for one preview only.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Choices {
    pub sheet: String,
    pub charset: String,
    pub date_order: String,

    /// The header of each field that the user has matched by hand. An empty header reads the field
    /// from no column.
    pub map: BTreeMap<String, String>,

    /// What each of these values is read as.
    pub value_map: BTreeMap<CellValue, String>,

    /// Each field's value for new records whose cell is blank.
    pub defaults: BTreeMap<String, String>,

    pub sync: bool,
}

/// The custom field that a column is kept in. A colon would end the field's name in `map`.
pub fn custom_field(header: &str) -> String {
    format!("custom.{}", header.replace(':', " ").trim())
}

impl Choices {
    pub fn options(&self) -> Vec<ImportOption> {
        let mut options = Vec::new();
        if !self.sheet.is_empty() {
            options.push(ImportOption::Sheet(self.sheet.clone()));
        }

        if !self.charset.is_empty() {
            options.push(ImportOption::Charset(self.charset.clone()));
        }

        if !self.date_order.is_empty() {
            options.push(ImportOption::DateOrder(self.date_order.clone()));
        }

        for (field, header) in self.map.clone() {
            options.push(ImportOption::Map { field, header });
        }

        for (CellValue { field, text: from }, to) in self.value_map.clone() {
            options.push(ImportOption::MapValue { field, from, to });
        }

        for (field, value) in self.defaults.clone() {
            options.push(ImportOption::Default { field, value });
        }

        if self.sync {
            options.push(ImportOption::Sync);
        }

        options
    }

    pub fn add(&mut self, option: ImportOption) {
        match option {
            ImportOption::Sheet(name) => self.sheet = name,
            ImportOption::Charset(name) => self.charset = name,
            ImportOption::DateOrder(order) => self.date_order = order,
            ImportOption::Map { field, header } => {
                self.map.insert(field, header);
            }
            ImportOption::MapValue { field, from, to } => {
                self.value_map.insert(CellValue { field, text: from }, to);
            }
            ImportOption::Default { field, value } => {
                self.defaults.insert(field, value);
            }
            ImportOption::Sync => self.sync = true,
            ImportOption::Force | ImportOption::SkipInvalid | ImportOption::DryRun => {}
        }
    }

    pub fn without(&self, unwanted: &ImportOption) -> Self {
        let mut rest = Self::default();
        for option in self.options() {
            if option != *unwanted {
                rest.add(option);
            }
        }
        rest
    }
}
