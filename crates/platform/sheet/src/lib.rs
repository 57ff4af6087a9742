//! CSV files and workbooks, as HR tools, IT tools and spreadsheets save them. It knows nothing of
//! HTTP.
//!
//! A file is read in these steps:
//!
//! 1. A [`Source`] holds it as CSV text. A [`Workbook`] is converted to that first.
//! 2. [`Table::read`] finds the [`Header`], and matches its columns to the fields of a [`Form`],
//!    which describes one kind of file. The caller's [`Choices`] override that matching. It then
//!    reads all rows once, to count them and to learn the order of day and month.
//! 3. A [`Pass`] goes through the rows, and hands each to the caller as [`Cells`], which convert a
//!    field's text to a value and collect the errors.
//!
//! A table keeps no parsed rows, so memory stays near the file's size. An import makes several
//! passes instead.
//!
//! Beside that, [`Directory`] finds the person whom a cell names, [`damage`] recognises what a
//! spreadsheet has done to a value, and [`write`](mod@write) makes exports.

mod batch;
mod cells;
mod cleaning;
pub mod damage;
mod dates;
mod decoding;
mod detection;
mod error;
mod fingerprint;
mod form;
mod header;
mod merges;
pub mod names;
mod outline;
mod pass;
mod people;
mod person_columns;
mod records;
mod shape;
mod source;
mod table;
mod text;
mod truncation;
mod workbook;
pub mod write;

pub use api_types::imports::{DateOrder, WORKBOOK_TYPE};
pub use batch::{Batch, batches};
pub use cells::Cells;
pub use error::Error;
pub use fingerprint::Fingerprint;
pub use form::{CUSTOM, Choices, Column, Form, Layout};
pub use header::Header;
pub use outline::Outline;
pub use pass::{Checked, Line, Pass};
pub use people::{Directory, Found, MatchError, exact_part};
pub use person_columns::{Mismatch, OwnKeys, PersonColumns, is_a_governing_body};
pub use source::Source;
pub use table::{Settings, Table};
pub use text::{is_placeholder, plain, shown};
pub use workbook::Workbook;
