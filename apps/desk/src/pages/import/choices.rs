//! What the user has chosen about how a file is read.

use std::collections::BTreeMap;

use client::ImportOption;

/// An empty text is an option that is not given. Skipping rows and forcing a sync are not among
/// these: the user decides on them for one preview only.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Choices {
    pub sheet: String,
    pub charset: String,
    pub date_order: String,
    /// Only what the user has changed. An empty header reads the field from no column.
    pub map: BTreeMap<String, String>,
    /// What a word is read as, by its field and the word in the file.
    pub words: BTreeMap<(String, String), String>,
    pub defaults: BTreeMap<String, String>,
    pub sync: bool,
}

/// The custom field that a column is kept in. A colon would end the field's name in `map`.
pub fn custom_field(header: &str) -> String {
    format!("custom.{}", header.replace(':', " ").trim())
}

impl Choices {
    pub fn list(&self) -> Vec<ImportOption> {
        let given = |text: &String| Some(text.clone()).filter(|text| !text.is_empty());
        let mut options = Vec::new();
        options.extend(given(&self.sheet).map(ImportOption::Sheet));
        options.extend(given(&self.charset).map(ImportOption::Charset));
        options.extend(given(&self.date_order).map(ImportOption::DateOrder));
        for (field, header) in self.map.clone() {
            options.push(ImportOption::Map { field, header });
        }
        for ((field, from), to) in self.words.clone() {
            options.push(ImportOption::MapValue { field, from, to });
        }
        for (field, value) in self.defaults.clone() {
            options.push(ImportOption::Default { field, value });
        }
        options.extend(self.sync.then_some(ImportOption::Sync));
        options
    }

    pub fn add(&mut self, option: ImportOption) {
        match option {
            ImportOption::Sheet(name) => self.sheet = name,
            ImportOption::Charset(name) => self.charset = name,
            ImportOption::DateOrder(order) => self.date_order = order,
            ImportOption::Map { field, header } => drop(self.map.insert(field, header)),
            ImportOption::MapValue { field, from, to } => {
                drop(self.words.insert((field, from), to))
            }
            ImportOption::Default { field, value } => drop(self.defaults.insert(field, value)),
            ImportOption::Sync => self.sync = true,
            ImportOption::Force | ImportOption::SkipInvalid | ImportOption::DryRun => {}
        }
    }

    pub fn without(&self, unwanted: &ImportOption) -> Self {
        let mut rest = Self::default();
        for option in self.list().into_iter().filter(|option| option != unwanted) {
            rest.add(option);
        }
        rest
    }
}
