//! Turns one sheet of an xlsx workbook into CSV text, so that the rest of the crate reads only CSV.
//!
//! A small workbook can unpack to gigabytes. So `package` first measures the zip file's parts, and
//! refuses one that is over a limit. `reader` then streams the sheet cell by cell, so that empty
//! space costs nothing. `values` gives each cell's text, and `text` writes the rows and fills in
//! the merged cells.

mod package;
mod reader;
mod text;
mod values;

pub use reader::Workbook;
