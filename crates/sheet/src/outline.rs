//! A file's headers with an example of each, for someone who is about to match them to fields.

use std::collections::{BTreeMap, HashSet};

use crate::{
    error::Error,
    form::{Choices, Form},
    records::Records,
    source::Source,
    table::nearest_header,
    text::shown,
};

const MOST_HEADERS: usize = 200;
const EXAMPLE_ROWS: usize = 50;

pub struct Outline {
    /// Each with its first filled cell.
    pub headers: Vec<(String, Option<String>)>,
    /// The header that each field would be read from.
    pub columns: BTreeMap<String, String>,
    pub fields: Vec<String>,
}

impl Outline {
    pub fn of(source: &Source, form: &Form) -> Result<Self, Error> {
        let (header, header_number, delimiter) = nearest_header(source, form, &Choices::default())?;
        let mut seen = HashSet::new();
        let named = header.record.iter().map(str::trim).enumerate();
        let named = named.filter(|(_, name)| !name.is_empty() && seen.insert(*name)).take(MOST_HEADERS);
        let mut found: Vec<(usize, &str, Option<String>)> = named.map(|(column, name)| (column, name, None)).collect();
        let mut records = Records::new(&source.text, delimiter);
        // A damaged row ends the examples. The import itself names it.
        while let Ok(Some((number, record))) = records.next()
            && number <= header_number + EXAMPLE_ROWS
        {
            for (column, _, example) in
                found.iter_mut().filter(|(.., example)| number > header_number && example.is_none())
            {
                *example = record.get(*column).map(shown).filter(|cell| !cell.is_empty());
            }
        }
        Ok(Self {
            headers: found.into_iter().map(|(_, name, example)| (name.to_owned(), example)).collect(),
            columns: header.sources(),
            fields: form.names().into_iter().map(String::from).collect(),
        })
    }
}
