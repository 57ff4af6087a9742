//! What an import holds in memory.

mod entry;
mod keys;
mod links;
mod row;
mod stored;

pub use self::{
    entry::Entry,
    keys::{ByKey, KeyKind, RowKeys},
    links::{HandedOver, Link, Links},
    row::{Comeback, EndSource, ManagerCell, Row, StatusWord},
    stored::{PAGE_SIZE, Stored},
};
