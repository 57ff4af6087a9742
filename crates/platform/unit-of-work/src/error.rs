//! Why a piece of business work failed. It knows nothing of HTTP.

use sea_orm::{DbErr, RuntimeErr, SqlxError};
use shared_kernel::{BoxError, postgres::is_outage};

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// PostgreSQL's SQLSTATE for a character that the database's encoding lacks.
const UNTRANSLATABLE_CHARACTER: &str = "22P05";

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A value can never be right.
    #[error("{field}: {message}")]
    Invalid {
        code: &'static str,
        field: &'static str,
        message: String,
    },

    /// A reference to something that this service has not heard of yet, though the news may be on
    /// its way.
    #[error("{field}: {message}")]
    NotHeardOf {
        code: &'static str,
        field: &'static str,
        message: String,
    },

    /// The current state does not allow it.
    #[error("{message}")]
    Conflict { code: &'static str, message: String },

    /// A unique value is taken. The name is that of its column, in snake case.
    #[error("the {} is already in use", .0.replace('_', " "))]
    Duplicate(String),

    #[error("there is no such {0}")]
    NotFound(&'static str),

    #[error("the resource has changed since it was read")]
    Stale,

    /// The database is away; the same work may succeed later.
    #[error("the database is not available")]
    Unavailable(#[source] BoxError),

    /// The database works, and other work holds a lock that this needs.
    #[error("other work holds a lock that this needs; nothing was changed")]
    Busy(#[source] BoxError),

    #[error("{0}")]
    Internal(BoxError),
}

impl Error {
    /// The code of a [`required`](Self::required) error. A caller gets it as `invalid_value`.
    pub const REQUIRED: &str = "required";

    /// For a value that is needed and was not given. An import can then advise on its column.
    pub fn required(field: &'static str, message: impl Into<String>) -> Self {
        Self::Invalid {
            code: Self::REQUIRED,
            field,
            message: message.into(),
        }
    }

    pub fn invalid(field: &'static str, message: impl Into<String>) -> Self {
        Self::Invalid {
            code: "invalid_value",
            field,
            message: message.into(),
        }
    }

    pub fn conflict(code: &'static str, message: impl Into<String>) -> Self {
        Self::Conflict {
            code,
            message: message.into(),
        }
    }

    /// For whatever would put personal data back into an erased record.
    pub fn erased(kind: &str) -> Self {
        Self::conflict(
            "erased",
            format!("the {kind} was erased, and cannot be changed; create a new one"),
        )
    }

    /// Refuses `action` unless `status` is one of `allowed`.
    pub fn require<S: std::fmt::Debug + PartialEq>(
        status: S,
        allowed: &[S],
        action: &str,
    ) -> Result<()> {
        if allowed.contains(&status) {
            return Ok(());
        }

        let names: Vec<String> = allowed.iter().map(|status| format!("{status:?}")).collect();
        let allowed = names.join(" or ");
        let message = format!("cannot {action}: the status is {status:?}, and must be {allowed}");
        Err(Self::conflict("illegal_transition", message))
    }
}

impl From<DbErr> for Error {
    /// A unique index named `uq_<table>__<value>` tells the caller which value was taken.
    fn from(error: DbErr) -> Self {
        if let Some(SqlxError::Database(cause)) = driver_error(&error)
            && cause.is_unique_violation()
            && let Some((_, value)) = cause.constraint().and_then(|name| name.split_once("__"))
        {
            return Self::Duplicate(value.to_owned());
        }
        shared_kernel::Error::from(error).into()
    }
}

impl From<shared_kernel::Error> for Error {
    fn from(error: shared_kernel::Error) -> Self {
        match error {
            shared_kernel::Error::Store(cause) if is_untranslatable(&cause) => Self::Invalid {
                code: "unstorable_text",
                field: "text",
                message: "has a character that the database cannot store, \
                          because its encoding is not UTF8"
                    .into(),
            },
            error if error.is_busy() => Self::Busy(error.into()),
            error if is_outage(&error) => Self::Unavailable(error.into()),
            error => Self::Internal(error.into()),
        }
    }
}

fn driver_error(error: &DbErr) -> Option<&SqlxError> {
    match error {
        DbErr::Exec(RuntimeErr::SqlxError(cause)) | DbErr::Query(RuntimeErr::SqlxError(cause)) => {
            Some(cause)
        }
        _ => None,
    }
}

fn is_untranslatable(error: &BoxError) -> bool {
    let cause = match error.downcast_ref::<DbErr>() {
        Some(error) => driver_error(error),
        None => error.downcast_ref::<SqlxError>(),
    };
    let Some(SqlxError::Database(cause)) = cause else {
        return false;
    };
    cause.code().as_deref() == Some(UNTRANSLATABLE_CHARACTER)
}

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        Self::Internal(error.into())
    }
}
