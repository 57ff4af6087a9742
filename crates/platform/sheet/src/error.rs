//! Why a whole file is refused. One row's faults are not errors of this kind.

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// `code` is a stable name for the cause, and `message` goes on from the words "the file". Each
    /// remedy is an option that may mend it, as `NAME=VALUE`.
    #[error("the file {message}")]
    Unreadable {
        code: &'static str,
        row: Option<usize>,
        message: String,
        remedies: Vec<String>,
    },

    /// An option that cannot be followed, whatever the file.
    #[error("{option}: {message}")]
    Option {
        option: &'static str,
        message: String,
    },

    /// Its text goes on from the words "the limit of", as does the `limit` of `TooWide`.
    #[error("the file is over the limit of {0}")]
    TooLarge(&'static str),

    #[error("row {row} is over the limit of {limit}")]
    TooWide { row: usize, limit: &'static str },
}

impl Error {
    pub(crate) fn unreadable(code: &'static str, message: impl Into<String>) -> Self {
        Self::Unreadable {
            code,
            row: None,
            message: message.into(),
            remedies: Vec::new(),
        }
    }

    pub(crate) fn with_remedies(mut self, options: Vec<String>) -> Self {
        if let Self::Unreadable { remedies, .. } = &mut self {
            *remedies = options;
        }
        self
    }
}
