//! The HTTP conventions that every service's routes share: tokens, problems, paging, idempotency
//! and files.
//!
//! A request first passes the [`middleware`], which finds out who is calling. A route then names
//! what it needs as an extractor, and the extractor checks the caller's role:
//!
//! | The route | Takes | And returns |
//! |---|---|---|
//! | Reads | [`Reader`], and [`Listing`] for a list | [`Answer`] or [`Page`] |
//! | Changes something | [`command::Command`], with an open unit of work | [`Answer`] |
//! | Imports a file | [`Import`] | what [`Import::run`] gives |
//! | Exports a list | [`Reader`] and [`Export`] | what [`Export::answer`] gives |
//!
//! Every error becomes a [`Problem`].
//!
//! Some functions here return a boxed future where an `async fn` would do. The body of an `async
//! fn` is compiled again in each crate that awaits it, and a boxed one only here.

mod app;
pub mod auth;
mod capacity;
pub mod command;
mod context;
mod cors;
mod export;
mod history;
pub mod idempotency;
mod import;
mod import_progress;
pub mod input;
pub mod middleware;
mod paging;
mod path;
mod precondition;
mod privacy;
mod problem;
mod reader;
mod reply;
pub mod trace;
mod unit;

pub use api_types::common::Page;
pub use app::{Access, App, Routes};
pub use capacity::{BRIEF_LOCK_TIMEOUT, WAIT_TIMEOUT};
pub use context::RequestContext;
pub use cors::Origins;
pub use export::{Columns, Export};
pub use import::{ChangedRecord, FileRows, Import, RowOutcome, Values};
pub use input::Query;
pub use paging::{Listing, SortCursor};
pub use path::{Id, PathId};
pub use privacy::{EraseCommand, PrivacyReader, erasure_from};
pub use problem::Problem;
pub use reader::{DirectoryReader, PrivateReader, Reader};
pub use reply::{Answer, Reply, Success};
pub use unit::AnsweringUnit;
