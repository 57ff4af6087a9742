//! Finds the table in a file, or says what would.
//!
//! Exports put titles, filters and blank rows above their header, and name no delimiter. `search`
//! tries each of the first rows under each delimiter, and takes the one that names the most fields.
//! `two_rows` decides whether the row above or below belongs to that header, with the word lists in
//! `vocabulary`.
//!
//! `acceptance` then refuses a header that has no key column. The refusal carries advice: `key`
//! guesses which column holds the key, and `sheets` looks for a table in a workbook's other sheets.

mod acceptance;
mod cell_pairs;
mod key;
mod search;
mod sheets;
mod two_rows;
mod vocabulary;

pub(crate) use self::{
    acceptance::{any_header, find_header},
    search::FoundHeader,
};
