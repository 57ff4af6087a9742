//! The HTTP conventions that every service's routes share: tokens, problems, paging, idempotency
//! and files.

mod app;
pub mod auth;
mod capacity;
pub mod command;
mod context;
mod cors;
mod database_faults;
mod export;
mod history;
pub mod idempotency;
mod import;
mod import_progress;
pub mod input;
mod lock_waits;
pub mod middleware;
mod paging;
mod path;
mod privacy;
mod problem;
mod reader;
mod reply;
pub mod trace;
mod unit;
mod warning;

pub use api_types::common::Page;
pub use app::{Access, App, Routes};
pub use capacity::{BRIEF_LOCK_WAIT, PATIENCE};
pub use context::RequestContext;
pub use cors::Origins;
pub use database_faults::report_database_faults;
pub use export::{Columns, Export};
pub use http_server::linger;
pub use import::{FileRows, Import, Outcome, Subject, Values};
pub use input::Query;
pub use lock_waits::wait_for_locks;
pub use paging::{Listing, PlaceBy};
pub use path::{Id, PathId};
pub use privacy::{EraseCommand, PrivacyReader, erasure_from};
pub use problem::Problem;
pub use reader::{DirectoryReader, PrivateReader, Reader};
pub use reply::{Answer, Reply, Success};
pub use unit::AnsweringUnit;
