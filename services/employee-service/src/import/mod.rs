//! Importing employees from a CSV file or a workbook.
//!
//! A file may have very many rows, so they are never all in memory. Each pass reads the file anew,
//! in batches, and between passes only a small `Entry` is kept for each row. [`passes`] runs them
//! in this order, in one transaction and with the org chart locked:
//!
//! 1. [`matching`] checks each row, finds the person whom it is about, and tries the row on a copy
//!    of their record. Most errors and warnings are found here.
//! 2. [`managers`] finds whom the manager cells name. It comes second because a row may name
//!    someone who is further down in the file.
//! 3. [`org_chart`] works out who reports to whom afterwards, and refuses rows that close a cycle.
//! 4. [`staff_check`], for a sync, lists who is missing and stops a file that ends too many
//!    employments.
//! 5. [`saving`] applies the rows that stand.
//! 6. [`planning`] makes plans of the rows that have an `effectiveOn`.
//!
//! [`reading`] turns cells into a `Row`, and [`rules`] decides what a row means for its person.
//!
//! # Words
//!
//! - A row *stands* if nothing has refused it.
//! - A *sync* is an import with `sync=true`. Only a sync may take the end of an employment back.
//! - A person's *main row* is the one that describes them today; see `rules::timeline`.
//! - A row's *weight* estimates the memory that it needs, and bounds the size of a batch.

mod headers;
mod managers;
mod matching;
mod model;
mod org_chart;
mod other_rows;
mod passes;
mod planning;
mod preview;
mod queries;
mod reading;
pub mod routes;
mod rules;
mod saving;
mod staff_check;
