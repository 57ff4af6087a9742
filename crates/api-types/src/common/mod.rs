//! What every service asks and answers: pages, histories, warnings and problems.

mod empty;
mod field_error;
mod history;
mod page;
mod privacy;
mod problem;
#[cfg(feature = "axum")]
mod response;
mod warning;

pub use self::{
    empty::Empty,
    field_error::FieldError,
    history::HistoryEntry,
    page::Page,
    privacy::{
        Erasure, ErasureReceipt, ErasureRequest, ErasureStatus, ProofStatus, RecordChange, Trail,
    },
    problem::Problem,
    warning::{Created, Warning, Warnings},
};
