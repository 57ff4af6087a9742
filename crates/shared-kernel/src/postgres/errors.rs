//! Tells a database that is away from one that said no.

use sea_orm::{DbErr, RuntimeErr};

use crate::Error;

/// Whether an error, or one of its sources, says that the database is away or busy, so that the same work may
/// succeed later.
pub fn is_outage(error: &(dyn std::error::Error + 'static)) -> bool {
    std::iter::successors(Some(error), |error| error.source()).any(|error| {
        match (error.downcast_ref::<DbErr>(), error.downcast_ref::<sqlx::Error>()) {
            (Some(DbErr::ConnectionAcquire(_) | DbErr::Conn(_)), _) => true,
            (Some(DbErr::Exec(RuntimeErr::SqlxError(cause)) | DbErr::Query(RuntimeErr::SqlxError(cause))), _) => {
                driver_is_away(cause)
            }
            (_, Some(cause)) => driver_is_away(cause),
            _ => matches!(error.downcast_ref::<Error>(), Some(Error::Unavailable(_))),
        }
    })
}

fn driver_is_away(error: &sqlx::Error) -> bool {
    // Connection, deadlock or serialisation, resources, shutdown, I/O; a standby; an idle or lock timeout.
    const AWAY: [&str; 8] = ["08", "40", "53", "57P", "58", "25006", "25P03", "55P03"];
    use sqlx::Error::{Database, Io, PoolClosed, PoolTimedOut, Protocol, Tls, WorkerCrashed};
    match error {
        Database(error) => error.code().is_some_and(|code| AWAY.iter().any(|prefix| code.starts_with(prefix))),
        _ => matches!(error, Io(_) | Tls(_) | Protocol(_) | PoolTimedOut | PoolClosed | WorkerCrashed),
    }
}

pub(super) fn classify(error: impl std::error::Error + Send + Sync + 'static) -> Error {
    if is_outage(&error) { Error::Unavailable(format!("database: {error}")) } else { Error::Store(error.into()) }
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
