//! A file's headers with an example of each, for someone who is about to match them to fields.

use std::collections::{BTreeMap, HashSet};

use crate::{detection::any_header, error::Error, form::Form, source::Source, text::shown};

const MAX_HEADERS: usize = 200;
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

        let mut seen = HashSet::new();
        let mut columns = Vec::new();
        let mut headers = Vec::new();
        for (column, name) in table.header.record.iter().map(str::trim).enumerate() {
            if headers.len() == MAX_HEADERS {
                break;
            }
            if !name.is_empty() && seen.insert(name) {
                columns.push(column);
                headers.push((name.to_owned(), None));
            }
        }

        table.visit_rows(source, EXAMPLE_ROWS, |_, record| {
            for (column, (_, example)) in columns.iter().zip(&mut headers) {
                if example.is_none() {
                    *example = record
                        .get(*column)
                        .map(shown)
                        .filter(|cell| !cell.is_empty());
                }
            }
        });

        Ok(Self {
            headers,
            columns: table.header.sources(),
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
