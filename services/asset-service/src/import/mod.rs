//! Assets from a CSV file or a workbook, and to one.
//!
//! A row is matched to an asset by its tag, and takes that asset to the state that the row shows,
//! by the same rules as the routes. `run` has the steps of an import. `rules` reads a row and
//! applies it. An export can be imported again, and then changes nothing.

mod column_faults;
mod dry_run;
mod duplicates;
mod export;
mod model;
mod people;
mod queries;
pub mod routes;
mod rules;
mod run;
