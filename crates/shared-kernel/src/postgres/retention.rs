//! Purges finished rows, in small batches that replicas can run side by side. The rules are the
//! functions in `sql/retention.sql`.

use std::time::Duration;

use chrono::{DateTime, Utc};
use sqlx::FromRow;

use super::{calls::timed, page::Cursor, store::PostgresStore};
use crate::error::Error;

const BATCH_SIZE: i32 = 1000;

/// The last row that a batch looked at, and how many rows it deleted.
#[derive(FromRow)]
struct PurgedBatch {
    last_at: DateTime<Utc>,
    last_sequence: i64,
    purged: i64,
}

impl PostgresStore {
    /// Deletes outbox rows that were Processed or Discarded more than `age` ago, and counts them.
    /// A row stays while it awaits a receipt or a resend, or is dead-lettered at any consumer.
    ///
    /// # Errors
    /// If the database is away.
    pub async fn purge_outbox(&self, age: Duration) -> Result<i64, Error> {
        let sql = "SELECT * FROM outbox_purge($1, $2, $3, $4, $5)";
        let processed = self.purge(sql, "Processed", age).await?;
        let discarded = self.purge(sql, "Discarded", age).await?;
        Ok(processed + discarded)
    }

    /// Deletes inbox rows that were Handled or Discarded more than `age` ago, and counts them. A
    /// repeat of such an event is then handled again, so keep `age` above the producers' retention.
    ///
    /// # Errors
    /// If the database is away.
    pub async fn purge_inbox(&self, age: Duration) -> Result<i64, Error> {
        let sql = "SELECT * FROM inbox_purge($1, $2, $3, $4, $5)";
        let handled = self.purge(sql, "Handled", age).await?;
        let discarded = self.purge(sql, "Discarded", age).await?;
        Ok(handled + discarded)
    }

    /// Purges the rows with one status. It walks the index with a cursor, so that a row which must
    /// stay is passed once, and not once in each batch.
    async fn purge(&self, sql: &'static str, status: &str, age: Duration) -> Result<i64, Error> {
        let mut purged = 0;
        let mut after = Cursor {
            time: DateTime::UNIX_EPOCH,
            sequence: 0,
        };
        loop {
            let query = sqlx::query_as(sql)
                .bind(status)
                .bind(age.as_secs_f64())
                .bind(after.time)
                .bind(after.sequence)
                .bind(BATCH_SIZE);
            let batch: Option<PurgedBatch> = timed(query.fetch_optional(self.pool())).await?;
            let Some(batch) = batch else {
                return Ok(purged);
            };

            purged += batch.purged;
            after = Cursor {
                time: batch.last_at,
                sequence: batch.last_sequence,
            };
        }
    }
}
