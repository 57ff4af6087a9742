//! Reading the database's clock, as a part of a statement that is sent anyway.

use std::time::Instant;

use chrono::{DateTime, Utc};
use sea_orm::{ConnectionTrait, DbErr, Statement};

use crate::clock::{Reading, clock};

/// Runs a statement whose first column is `clock_timestamp()`, and makes
/// [`clock::now`](crate::clock::now) follow it.
///
/// Call it again every second or so, since the process only counts on from the last reading. Each
/// of a consumer's transactions then renews the reading too.
///
/// # Errors
/// If the database is away, or the statement gives no such column.
pub async fn read_clock(
    db: &impl ConnectionTrait,
    statement: Statement,
) -> Result<DateTime<Utc>, DbErr> {
    let asked_at = Instant::now();
    let Some(row) = db.query_one_raw(statement).await? else {
        return Err(DbErr::RecordNotFound("the database's time".into()));
    };
    let time = row.try_get_by_index(0)?;

    clock().set(Reading {
        time,
        asked_at,
        received_at: Instant::now(),
    });
    Ok(time)
}
