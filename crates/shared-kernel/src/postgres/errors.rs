//! Tells a database that is away from one that said no.

use sea_orm::{ConnAcquireErr, DbErr, RuntimeErr};
use sqlx::{error::DatabaseError, postgres::PgDatabaseError};

use crate::error::{Error, Outage, OutageKind};

/// Whether an error says that the database answers and cannot store what it is given: its disk or
/// its memory is full, its files are damaged, or the role lacks a right.
pub fn is_write_refusal(error: &(dyn std::error::Error + 'static)) -> bool {
    const REFUSALS: [&str; 6] = ["53100", "53200", "58", "XX001", "XX002", "42501"];
    let is_refusal = |code: &str| REFUSALS.iter().any(|prefix| code.starts_with(prefix));
    causes(error).any(|error| match error.downcast_ref() {
        Some(Error::Unavailable(outage)) => outage.kind() == OutageKind::CannotStore,
        Some(Error::Store(cause)) => is_write_refusal(cause.as_ref()),
        _ => driver_error(error)
            .and_then(|error| error.as_database_error()?.code())
            .is_some_and(|code| is_refusal(&code)),
    })
}

/// Whether an error, or one of its sources, says that the database is away or busy, so that the
/// same work may succeed later.
pub fn is_outage(error: &(dyn std::error::Error + 'static)) -> bool {
    causes(error).any(|error| {
        matches!(
            error.downcast_ref(),
            Some(DbErr::ConnectionAcquire(_) | DbErr::Conn(_))
        ) || matches!(error.downcast_ref(), Some(Error::Unavailable(_)))
            || driver_error(error).is_some_and(driver_is_away)
    })
}

/// What looks like an outage, but on a connection that still works means a statement that never
/// will: one with too many or too few parameters, or over `temp_file_limit`.
pub(super) fn is_misuse(error: &(dyn std::error::Error + 'static)) -> bool {
    let is_marked = |error: &(dyn std::error::Error + 'static)| {
        error.downcast_ref().and_then(Error::outage_kind) == Some(OutageKind::PossibleMisuse)
    };
    causes(error).any(is_marked)
        || causes(error)
            .filter_map(driver_error)
            .any(|error| match error {
                // A pooler gives its own troubles the first code too, but only PostgreSQL names a
                // routine.
                sqlx::Error::Database(error) => error
                    .try_downcast_ref::<PgDatabaseError>()
                    .is_some_and(|error| {
                        matches!(error.code(), "08P01" | "53400") && error.routine().is_some()
                    }),
                _ => matches!(error, sqlx::Error::Protocol(_)),
            })
}

/// Whether a statement gave up waiting for a lock, was cancelled, or was the victim of a deadlock.
pub(super) fn is_lock_conflict(error: &(dyn std::error::Error + 'static)) -> bool {
    let is_conflict = |error: &dyn DatabaseError| match error.code().as_deref() {
        Some("55P03" | "40P01") => true,
        // A cancel comes from an administrator, or from a lock timeout that strikes between two
        // waits of one statement. Only the text tells it from a statement timeout, so in another
        // language both count as passing.
        Some("57014") => !error.message().contains("statement timeout"),
        _ => false,
    };
    causes(error)
        .filter_map(driver_error)
        .filter_map(sqlx::Error::as_database_error)
        .any(is_conflict)
        || causes(error).any(|error| error.downcast_ref().is_some_and(Error::is_busy))
}

fn causes<'a>(
    error: &'a (dyn std::error::Error + 'static),
) -> impl Iterator<Item = &'a (dyn std::error::Error + 'static)> {
    std::iter::successors(Some(error), |error| error.source())
}

fn driver_error<'a>(error: &'a (dyn std::error::Error + 'static)) -> Option<&'a sqlx::Error> {
    match error.downcast_ref() {
        Some(
            DbErr::Exec(RuntimeErr::SqlxError(cause)) | DbErr::Query(RuntimeErr::SqlxError(cause)),
        ) => Some(cause),
        _ => error.downcast_ref(),
    }
}

fn driver_is_away(error: &sqlx::Error) -> bool {
    // Connection, deadlock or serialisation, resources, shutdown, I/O; a standby; an idle or lock
    // timeout.
    const AWAY: [&str; 8] = ["08", "40", "53", "57P", "58", "25006", "25P03", "55P03"];
    use sqlx::Error::{Database, Io, PoolClosed, PoolTimedOut, Protocol, Tls, WorkerCrashed};
    match error {
        Database(error) => error
            .code()
            .is_some_and(|code| AWAY.iter().any(|prefix| code.starts_with(prefix))),
        _ => matches!(
            error,
            Io(_) | Tls(_) | Protocol(_) | PoolTimedOut | PoolClosed | WorkerCrashed
        ),
    }
}

pub(super) fn classify(error: impl std::error::Error + Send + Sync + 'static) -> Error {
    if is_lock_conflict(&error) {
        return Error::busy(error);
    }
    if causes(&error).any(|error| {
        matches!(
            error.downcast_ref(),
            Some(DbErr::ConnectionAcquire(ConnAcquireErr::Timeout))
        ) || matches!(driver_error(error), Some(sqlx::Error::PoolTimedOut))
    }) {
        return Error::pool_timed_out();
    }
    let (kind, heading) = if is_misuse(&error) {
        (OutageKind::PossibleMisuse, "database or statement")
    } else if is_write_refusal(&error) {
        (OutageKind::CannotStore, "the database cannot store data")
    } else {
        (OutageKind::Other, "database")
    };
    if is_outage(&error) {
        Error::Unavailable(Outage::new(kind, format!("{heading}: {error}")))
    } else {
        Error::Store(error.into())
    }
}

impl From<DbErr> for Error {
    fn from(error: DbErr) -> Self {
        classify(error)
    }
}

impl From<sqlx::Error> for Error {
    fn from(error: sqlx::Error) -> Self {
        classify(error)
    }
}
