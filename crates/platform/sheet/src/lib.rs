//! CSV files and workbooks, as HR tools, IT tools and spreadsheets save them. It knows nothing of
//! HTTP.

mod batch;
mod cells;
mod cleaning;
pub mod damage;
mod dates;
mod ending;
mod error;
mod finding;
mod fingerprint;
mod form;
mod header;
mod merges;
pub mod names;
mod outline;
mod pass;
mod people;
mod pieces;
mod records;
mod source;
mod survey;
mod table;
mod text;
mod workbook;
pub mod write;

pub use batch::{Batch, batches};
pub use cells::Cells;
pub use dates::DateOrder;
pub use error::Error;
pub use fingerprint::Fingerprint;
pub use form::{CUSTOM, Choices, Column, Form, Layout};
pub use header::Header;
pub use outline::Outline;
pub use pass::{Checked, Line, Pass};
pub use people::{Directory, Found, Unclear, exact_part};
pub use source::{Source, WORKBOOK_TYPE};
pub use survey::{Mismatch, OwnKeys, PersonColumns, is_a_governing_body};
pub use table::{Settings, Table};
pub use text::{is_placeholder, plain, shown};
pub use workbook::Workbook;
