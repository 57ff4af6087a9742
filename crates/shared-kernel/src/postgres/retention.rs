//! Purges finished rows, in small batches that replicas can run side by side.

use std::time::Duration;

use chrono::{DateTime, Utc};
use sqlx::QueryBuilder;

use super::PostgresStore;
use crate::Error;

const BATCH: i64 = 1000;

/// Of the rows in `old`, deletes those that are finished everywhere.
const PURGE_OUTBOX: &str = "
    gone AS (
        DELETE FROM outbox_messages m WHERE ctid = ANY (ARRAY(SELECT location FROM old))
          AND coalesce(processed_on_utc, discarded_on_utc, occurred_at_utc) < (SELECT at FROM cutoff)
          AND (SELECT bool_and(status IN ('Handled', 'Discarded')) FROM outbox_deliveries WHERE event_id = m.event_id) IS NOT false
          AND (SELECT count(*) FROM outbox_resends WHERE event_id = m.event_id) = 0
        RETURNING event_id
    ), receipts AS (DELETE FROM outbox_deliveries WHERE event_id = ANY (ARRAY(SELECT event_id FROM gone)))";

const PURGE_INBOX: &str =
    "gone AS (DELETE FROM inbox_messages WHERE ctid = ANY (ARRAY(SELECT location FROM old)) RETURNING 1)";

impl PostgresStore {
    /// Deletes outbox rows that were Processed or Discarded more than `age` ago, and counts them.
    /// A row stays while it awaits a receipt or a resend, or is dead-lettered at any consumer.
    ///
    /// # Errors
    /// If the database is away.
    pub async fn purge_outbox(&self, age: Duration) -> Result<i64, Error> {
        self.purge("outbox_messages", "occurred_at_utc", ["Processed", "Discarded"], PURGE_OUTBOX, age).await
    }

    /// Deletes inbox rows that were Handled or Discarded more than `age` ago, and counts them.
    /// A repeat of such an event is then handled again, so keep `age` above the producers' retention.
    ///
    /// # Errors
    /// If the database is away.
    pub async fn purge_inbox(&self, age: Duration) -> Result<i64, Error> {
        self.purge("inbox_messages", "changed_at_utc", ["Handled", "Discarded"], PURGE_INBOX, age).await
    }

    /// Walks the status index with a cursor, so that rows that must stay are passed once, not once a batch.
    async fn purge(
        &self,
        table: &str,
        time: &str,
        statuses: [&str; 2],
        delete: &str,
        age: Duration,
    ) -> Result<i64, Error> {
        let mut purged = 0;
        for status in statuses {
            let mut after = (DateTime::UNIX_EPOCH, 0);
            loop {
                let mut query = QueryBuilder::new("WITH cutoff AS (SELECT now() - make_interval(secs => ");
                query.push_bind(age.as_secs_f64()).push(format!(
                    ") AS at), old AS MATERIALIZED (
                         SELECT ctid AS location, {time} AS at, sequence FROM {table}
                         WHERE status = '{status}' AND {time} < (SELECT at FROM cutoff) AND ({time}, sequence) > ("
                ));
                query.push_bind(after.0).push(", ").push_bind(after.1).push(format!(
                    ") ORDER BY {time}, sequence LIMIT {BATCH} FOR UPDATE SKIP LOCKED), {delete}
                     SELECT at, sequence, (SELECT count(*) FROM gone) FROM old ORDER BY at DESC, sequence DESC LIMIT 1"
                ));
                let last: Option<(DateTime<Utc>, i64, i64)> = self.planned_afresh(query).await?.pop();
                let Some((instant, sequence, gone)) = last else { break };
                after = (instant, sequence);
                purged += gone;
            }
        }
        Ok(purged)
    }
}
