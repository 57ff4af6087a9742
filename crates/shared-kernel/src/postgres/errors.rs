//! Tells a database that is away from one that said no.
//!
//! The difference decides what happens next. After an outage the same work is tried again, and no
//! event is blamed. Any other error is the statement's fault, and counts against its event.
//!
//! Errors come from sea-orm, from sqlx, or from a handler that has wrapped one of those or one of
//! the kernel's own. So each test here looks at an error and at all of its sources.

use sea_orm::{ConnAcquireErr, DbErr, RuntimeErr};
use sqlx::{error::DatabaseError, postgres::PgDatabaseError};

use crate::error::{Error, Outage, OutageKind};

type AnyError = dyn std::error::Error + 'static;

/// The SQLSTATE codes, or their classes, after which the same statement may succeed later.
const OUTAGE_CODES: [&str; 8] = [
    "08",    // connection exception
    "40",    // deadlock or serialisation failure
    "53",    // insufficient resources
    "57P",   // shutdown
    "58",    // I/O error
    "25006", // read-only transaction, as on a standby
    "25P03", // idle in a transaction for too long
    LOCK_NOT_AVAILABLE,
];

/// The codes or classes with which a database says that it cannot store data.
const WRITE_REFUSAL_CODES: [&str; 6] = [
    "53100", // disk full
    "53200", // out of memory
    "58",    // I/O error
    "XX001", // data corrupted
    "XX002", // index corrupted
    "42501", // insufficient privilege
];

const LOCK_NOT_AVAILABLE: &str = "55P03";
const DEADLOCK_DETECTED: &str = "40P01";
const QUERY_CANCELED: &str = "57014";
const PROTOCOL_VIOLATION: &str = "08P01";
const CONFIGURATION_LIMIT_EXCEEDED: &str = "53400";

/// Whether an error says that the database answers and cannot store what it is given: its disk or
/// its memory is full, its files are damaged, or the role lacks a right.
pub fn is_write_refusal(error: &(dyn std::error::Error + 'static)) -> bool {
    causes(error).any(|cause| match cause.downcast_ref() {
        Some(Error::Unavailable(outage)) => outage.kind() == OutageKind::CannotStore,
        Some(Error::Store(wrapped)) => is_write_refusal(wrapped.as_ref()),
        _ => driver_error(cause).is_some_and(|driver| has_code_in(driver, &WRITE_REFUSAL_CODES)),
    })
}

/// Whether an error, or one of its sources, says that the database is away or busy, so that the
/// same work may succeed later.
pub fn is_outage(error: &(dyn std::error::Error + 'static)) -> bool {
    causes(error).any(|cause| {
        let has_no_connection = matches!(
            cause.downcast_ref(),
            Some(DbErr::ConnectionAcquire(_) | DbErr::Conn(_))
        );
        let is_unavailable = matches!(cause.downcast_ref(), Some(Error::Unavailable(_)));
        has_no_connection || is_unavailable || driver_error(cause).is_some_and(is_driver_outage)
    })
}

/// Whether an error looks like an outage, but may mean a statement that can never work: one with
/// too many or too few parameters, or over `temp_file_limit`. It does if the connection still
/// works.
pub(super) fn is_misuse(error: &AnyError) -> bool {
    let is_classified_so = causes(error).any(|cause| has_kind(cause, OutageKind::PossibleMisuse));
    is_classified_so || driver_errors(error).any(is_driver_misuse)
}

/// Whether a statement gave up waiting for a lock, was cancelled, or was the victim of a deadlock.
pub(super) fn is_lock_conflict(error: &AnyError) -> bool {
    let mut server_errors = driver_errors(error).filter_map(sqlx::Error::as_database_error);
    server_errors.any(is_server_lock_conflict)
        || causes(error).any(|cause| has_kind(cause, OutageKind::LockBusy))
}

/// Turns an error of sea-orm or sqlx into the kernel's.
pub(super) fn classify(error: impl std::error::Error + Send + Sync + 'static) -> Error {
    if is_lock_conflict(&error) {
        return Error::busy(error);
    }
    if is_pool_timeout(&error) {
        return Error::pool_timed_out();
    }
    if !is_outage(&error) {
        return Error::Store(error.into());
    }

    let outage = if is_misuse(&error) {
        let message = format!("database or statement: {error}");
        Outage::new(OutageKind::PossibleMisuse, message)
    } else if is_write_refusal(&error) {
        let message = format!("the database cannot store data: {error}");
        Outage::new(OutageKind::CannotStore, message)
    } else {
        Outage::new(OutageKind::Other, format!("database: {error}"))
    };
    Error::Unavailable(outage)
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

fn is_pool_timeout(error: &AnyError) -> bool {
    causes(error).any(|cause| {
        let is_sea_orms = matches!(
            cause.downcast_ref(),
            Some(DbErr::ConnectionAcquire(ConnAcquireErr::Timeout))
        );
        is_sea_orms || matches!(driver_error(cause), Some(sqlx::Error::PoolTimedOut))
    })
}

fn is_driver_outage(error: &sqlx::Error) -> bool {
    use sqlx::Error::{Io, PoolClosed, PoolTimedOut, Protocol, Tls, WorkerCrashed};

    match error {
        Io(_) | Tls(_) | Protocol(_) | PoolTimedOut | PoolClosed | WorkerCrashed => true,
        _ => has_code_in(error, &OUTAGE_CODES),
    }
}

fn is_driver_misuse(error: &sqlx::Error) -> bool {
    let sqlx::Error::Database(answer) = error else {
        return matches!(error, sqlx::Error::Protocol(_));
    };
    let Some(answer) = answer.try_downcast_ref::<PgDatabaseError>() else {
        return false;
    };

    // A pooler calls its own troubles protocol violations too, but only PostgreSQL names a routine.
    let is_from_postgres = answer.routine().is_some();
    is_from_postgres && [PROTOCOL_VIOLATION, CONFIGURATION_LIMIT_EXCEEDED].contains(&answer.code())
}

fn is_server_lock_conflict(error: &dyn DatabaseError) -> bool {
    match error.code().as_deref() {
        Some(LOCK_NOT_AVAILABLE | DEADLOCK_DETECTED) => true,
        // A cancel comes from an administrator, or from a lock timeout that strikes between two
        // waits of one statement. Only PostgreSQL's text tells it from a statement timeout, so if
        // the server writes in another language, both count as conflicts.
        Some(QUERY_CANCELED) => !error.message().contains("statement timeout"),
        _ => false,
    }
}

/// Whether the server answered with a code that starts with one of these.
fn has_code_in(error: &sqlx::Error, prefixes: &[&str]) -> bool {
    let Some(code) = error.as_database_error().and_then(DatabaseError::code) else {
        return false;
    };
    prefixes.iter().any(|prefix| code.starts_with(prefix))
}

/// Whether this error itself is the kernel's, with that kind of outage.
fn has_kind(error: &AnyError, kind: OutageKind) -> bool {
    error.downcast_ref().and_then(Error::outage_kind) == Some(kind)
}

/// An error and all of its sources.
fn causes(error: &AnyError) -> impl Iterator<Item = &AnyError> {
    std::iter::successors(Some(error), |&cause| cause.source())
}

fn driver_errors(error: &AnyError) -> impl Iterator<Item = &sqlx::Error> {
    causes(error).filter_map(driver_error)
}

/// The sqlx error that this error is, or that sea-orm has wrapped in it.
fn driver_error(error: &AnyError) -> Option<&sqlx::Error> {
    match error.downcast_ref() {
        Some(
            DbErr::Exec(RuntimeErr::SqlxError(cause)) | DbErr::Query(RuntimeErr::SqlxError(cause)),
        ) => Some(cause),
        _ => error.downcast_ref(),
    }
}
