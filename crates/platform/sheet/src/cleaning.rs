//! What a cell is read as: its text once it is cleaned, or the word that `mapValue` gives for that.

use std::{borrow::Cow, collections::HashMap};

use unit_of_work::text::{clean, clean_lines, key};

use crate::{form::Choices, header::Header, text::without_guard};

/// The rules for each column of a table.
pub(crate) struct Cleaning {
    columns: Vec<Rules>,
}

#[derive(Clone, Default)]
struct Rules {
    /// A custom field may have several lines.
    keeps_lines: bool,

    /// By the key of the word that is replaced.
    replacements: HashMap<String, String>,
}

impl Cleaning {
    /// For rows whose header is not known yet. Each cell is one line.
    pub const WITHOUT_RULES: &Self = &Self {
        columns: Vec::new(),
    };

    pub fn new(header: &Header, choices: &Choices) -> Self {
        let mut columns = vec![Rules::default(); header.record.len()];
        for column in header.custom.values().flatten() {
            columns[*column].keeps_lines = true;
        }

        for mapped in &choices.values {
            for column in header.all_columns(&mapped.target) {
                columns[column]
                    .replacements
                    .insert(mapped.from.clone(), mapped.to.clone());
            }
        }
        Self { columns }
    }

    pub fn apply<'a>(&'a self, column: usize, written: &'a str) -> Cow<'a, str> {
        let Some(rules) = self.columns.get(column) else {
            return clean(written);
        };
        match rules.replacement_for(written) {
            Some(replacement) => replacement.into(),
            None if rules.keeps_lines => clean_lines(written),
            None => clean(written),
        }
    }
}

impl Rules {
    fn replacement_for(&self, written: &str) -> Option<&String> {
        if self.replacements.is_empty() {
            return None;
        }
        let cell = clean(written);
        // Messages quote a cell without its guard, so that form must match too.
        self.replacements
            .get(&key(&cell))
            .or_else(|| self.replacements.get(&key(without_guard(&cell)?)))
    }
}
