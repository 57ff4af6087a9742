//! The files that companies really have, and what they must never do to a record.

mod accounting;
mod advice;
mod assets;
mod batches;
mod custody;
mod damaged_files;
mod effective_dates;
mod employees;
mod endings;
mod identity;
mod layouts;
mod limits;
mod memory;
mod nightly_sync;
mod preview;
mod reading;
mod round_trip;
mod staffctl;
mod sync;
mod vocabulary;
mod workbooks;
