//! Imports: everything but what the rows mean, which is the service's business.
//!
//! 1. The [`Import`] extractor receives the file and opens a unit of work (`upload`).
//! 2. The route calls [`Import::run`], which moves the work to a thread that may block (`threads`).
//! 3. There the service calls [`Import::open`] to find the header, and [`Import::next_rows`] until
//!    the file ends. It saves each good row, and tells the `Import` what became of it.
//! 4. `run` completes the report (`report`, `errors`, `messages`). It then commits, or refuses the
//!    whole file.
//!
//! A file's rows, as values, would not fit in memory. A service takes them a batch at a time, keeps
//! a few bytes of each, and reads them again when it needs more.

mod errors;
mod importer;
mod messages;
mod report;
mod threads;
mod upload;

pub use self::{
    importer::{FileRows, Import},
    report::{ChangedRecord, RowOutcome, Values},
};
