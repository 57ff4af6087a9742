//! Why a whole file is refused. One row's faults are not errors of this kind.

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// `code` is a stable name for the cause, and `message` goes on from the words "the file".
    #[error("the file {message}")]
    Unreadable { code: &'static str, row: Option<usize>, message: String },
    #[error("the file is over the limit of 100,000 rows")]
    TooManyRows,
    /// `limit` goes on from the words "the limit of".
    #[error("row {row} is over the limit of {limit}")]
    TooWide { row: usize, limit: &'static str },
}
