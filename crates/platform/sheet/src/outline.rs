//! A file's headers with an example of each, for someone who is about to match them to fields.

use std::collections::{BTreeMap, HashSet};

use crate::{error::Error, finding::any_header, form::Form, source::Source, text::shown};

const MOST_HEADERS: usize = 200;
const EXAMPLE_ROWS: usize = 50;

pub struct Outline {
    /// Each with its first filled cell.
    pub headers: Vec<(String, Option<String>)>,
    /// The header that each field would be read from.
    pub columns: BTreeMap<String, String>,
    pub fields: Vec<String>,
    /// A workbook's sheets, and the one that was read.
    pub sheets: Vec<String>,
    pub sheet: Option<String>,
}

impl Outline {
    pub fn of(source: &Source, form: &Form) -> Result<Self, Error> {
        let table = any_header(source, form)?;
        let header = &table.header;
        let mut seen = HashSet::new();
        let named = header.record.iter().map(str::trim).enumerate();
        let named = named
            .filter(|(_, name)| !name.is_empty() && seen.insert(*name))
            .take(MOST_HEADERS);
        let mut found: Vec<(usize, &str, Option<String>)> =
            named.map(|(column, name)| (column, name, None)).collect();
        table.visit_rows(source, EXAMPLE_ROWS, |_, record| {
            for (column, _, example) in found.iter_mut().filter(|(.., example)| example.is_none()) {
                *example = record
                    .get(*column)
                    .map(shown)
                    .filter(|cell| !cell.is_empty());
            }
        });
        Ok(Self {
            headers: found
                .into_iter()
                .map(|(_, name, example)| (name.to_owned(), example))
                .collect(),
            columns: header.sources(),
            fields: form.names().into_iter().map(String::from).collect(),
            sheets: source
                .sheets
                .as_ref()
                .map(|sheets| sheets.names.clone())
                .unwrap_or_default(),
            sheet: source.sheets.as_ref().map(|sheets| sheets.read.clone()),
        })
    }
}
