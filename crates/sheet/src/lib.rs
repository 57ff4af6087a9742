//! CSV files and workbooks, as HR tools, IT tools and spreadsheets save them. It knows nothing of HTTP.

mod cells;
pub mod damage;
mod dates;
mod error;
mod form;
mod header;
pub mod names;
mod outline;
mod people;
mod records;
mod source;
mod table;
mod text;
mod workbook;
pub mod write;

pub use cells::Cells;
pub use dates::DateOrder;
pub use error::Error;
pub use form::{CUSTOM, Choices, Column, Form, Layout};
pub use header::Header;
pub use outline::Outline;
pub use people::{Directory, Found, Unclear};
pub use source::{Source, WORKBOOK_TYPE};
pub use table::{Parsed, Table};
pub use text::{is_placeholder, plain, shown};
