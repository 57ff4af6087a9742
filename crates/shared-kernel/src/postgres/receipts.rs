//! Receipts, markers and resends. Their rules are the functions in `sql/receipts.sql` and
//! `sql/resends.sql`.

use std::time::Duration;

use async_trait::async_trait;
use chrono::{DateTime, Utc};

use super::{
    calls::{MAX_BATCH_BYTES, array_of, sql_integer, timed},
    store::PostgresStore,
};
use crate::{
    error::Error,
    receipt::Receipt,
    store::{Marker, ReceiptStore, Resend},
};

#[async_trait]
impl ReceiptStore for PostgresStore {
    async fn record_receipts(&self, consumer: &str, receipts: &[Receipt]) -> Result<(), Error> {
        // A status is stored under the name of its variant.
        let statuses = array_of(receipts, |receipt| format!("{:?}", receipt.status));
        let query = sqlx::query("SELECT outbox_record_receipts($1, $2, $3, $4, $5, $6)")
            .bind(consumer)
            .bind(array_of(receipts, |receipt| receipt.event_id))
            .bind(statuses)
            .bind(array_of(receipts, |receipt| receipt.revision))
            .bind(array_of(receipts, |receipt| receipt.at_utc))
            .bind(array_of(receipts, |receipt| receipt.error.as_deref()));
        timed(query.execute(self.pool())).await?;
        Ok(())
    }

    async fn due_markers(
        &self,
        consumers: &[String],
        overdue_after: Duration,
    ) -> Result<Vec<Marker>, Error> {
        let query = sqlx::query_as("SELECT * FROM outbox_due_markers($1, $2)")
            .bind(consumers)
            .bind(overdue_after.as_secs_f64());
        timed(query.fetch_all(self.pool())).await
    }

    async fn marker_answered(&self, consumer: &str, cutoff: DateTime<Utc>) -> Result<(), Error> {
        let query = sqlx::query("SELECT outbox_record_marker_answer($1, $2)")
            .bind(consumer)
            .bind(cutoff);
        timed(query.execute(self.pool())).await?;
        Ok(())
    }

    async fn claim_resends(&self, limit: usize, lease: Duration) -> Result<Vec<Resend>, Error> {
        let take_lease = sqlx::query_scalar("SELECT outbox_lease_resends($1, $2, $3)")
            .bind(sql_integer(limit))
            .bind(sql_integer(MAX_BATCH_BYTES))
            .bind(lease.as_secs_f64());
        let leased_until: Option<DateTime<Utc>> = timed(take_lease.fetch_one(self.pool())).await?;
        let Some(leased_until) = leased_until else {
            return Ok(Vec::new());
        };

        // As with a claim, the statement that holds the lock has no large result.
        let read = sqlx::query_as("SELECT * FROM outbox_leased_resends($1, $2) ORDER BY resend_id")
            .bind(leased_until)
            .bind(sql_integer(limit));
        timed(read.fetch_all(self.pool())).await
    }

    async fn finish_resends(&self, resend_ids: &[i64]) -> Result<(), Error> {
        let query = sqlx::query("SELECT outbox_finish_resends($1)").bind(resend_ids);
        timed(query.execute(self.pool())).await?;
        Ok(())
    }
}
