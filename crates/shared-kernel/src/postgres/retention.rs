//! Purges finished rows, in small batches that replicas can run side by side.

use std::time::Duration;

use chrono::{DateTime, Utc};
use sqlx::AssertSqlSafe;

use super::{PostgresStore, timed};
use crate::Error;

const BATCH: i32 = 1000;

impl PostgresStore {
    /// Deletes outbox rows that were Processed or Discarded more than `age` ago, and counts them.
    /// A row stays while it awaits a receipt or a resend, or is dead-lettered at any consumer.
    ///
    /// # Errors
    /// If the database is away.
    pub async fn purge_outbox(&self, age: Duration) -> Result<i64, Error> {
        self.purge("outbox_purge", ["Processed", "Discarded"], age)
            .await
    }

    /// Deletes inbox rows that were Handled or Discarded more than `age` ago, and counts them. A
    /// repeat of such an event is then handled again, so keep `age` above the producers' retention.
    ///
    /// # Errors
    /// If the database is away.
    pub async fn purge_inbox(&self, age: Duration) -> Result<i64, Error> {
        self.purge("inbox_purge", ["Handled", "Discarded"], age)
            .await
    }

    /// Walks the status index with a cursor, so that rows that must stay are passed once, not once
    /// a batch.
    async fn purge(
        &self,
        function: &str,
        statuses: [&str; 2],
        age: Duration,
    ) -> Result<i64, Error> {
        let mut purged = 0;
        for status in statuses {
            let mut after = (DateTime::UNIX_EPOCH, 0);
            loop {
                let batch = sqlx::query_as(AssertSqlSafe(format!(
                    "SELECT * FROM {function}($1, $2, $3, $4, $5)"
                )));
                let batch = batch
                    .bind(status)
                    .bind(age.as_secs_f64())
                    .bind(after.0)
                    .bind(after.1)
                    .bind(BATCH);
                let last: Option<(DateTime<Utc>, i64, i64)> =
                    timed(batch.fetch_optional(self.pool())).await?;
                let Some((instant, sequence, gone)) = last else {
                    break;
                };
                after = (instant, sequence);
                purged += gone;
            }
        }
        Ok(purged)
    }
}
