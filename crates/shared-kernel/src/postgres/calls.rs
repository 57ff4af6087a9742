//! What the store's calls to the database share.

use std::time::Duration;

use crate::{error::Error, timeout::with_timeout};

const CALL_TIMEOUT: Duration = Duration::from_secs(10);

/// The size at which a claim or a lease of resends ends. When events are large, it bounds a relay's
/// memory, and what the broker must confirm in time.
pub(super) const MAX_BATCH_BYTES: usize = 2 * 1024 * 1024;

/// Waits for a call to the database, but not for ever.
pub(super) async fn timed<T, E: Into<Error>>(
    call: impl Future<Output = Result<T, E>>,
) -> Result<T, Error> {
    with_timeout(CALL_TIMEOUT, "database", call).await
}

/// A count as an SQL `integer`, or the largest one if it does not fit.
pub(super) fn sql_integer(count: usize) -> i32 {
    count.try_into().unwrap_or(i32::MAX)
}

/// One field of each row. A function that takes many rows takes an array for each field.
pub(super) fn array_of<'a, Row, Field>(
    rows: &'a [Row],
    field: impl Fn(&'a Row) -> Field,
) -> Vec<Field> {
    rows.iter().map(field).collect()
}
