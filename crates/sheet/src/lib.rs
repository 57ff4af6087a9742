//! CSV files, as HR tools, IT tools and spreadsheets save them. It knows nothing of HTTP.

mod cells;
mod dates;
mod error;
mod header;
mod people;
mod records;
mod table;
mod text;
pub mod write;

pub use cells::Cells;
pub use dates::DateOrder;
pub use error::Error;
pub use header::{Column, Header, Layout};
pub use people::{Directory, Found};
pub use table::{Parsed, Table};
pub use text::plain;
