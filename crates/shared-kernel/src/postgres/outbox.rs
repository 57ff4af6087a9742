//! The relay's claims and bindings. Their rules are the functions in `sql/claim.sql`,
//! `sql/settle.sql`, `sql/bypass.sql` and `sql/bindings.sql`.
//!
//! Each call that takes a lock is one autocommit statement with a tiny result. A frozen client with
//! a large unread result would keep its locks, so the rows are read by a second statement.

use std::time::Duration;

use async_trait::async_trait;
use sqlx::FromRow;
use uuid::Uuid;

use super::{
    calls::{MAX_BATCH_BYTES, array_of, sql_integer, timed},
    scan::Scan,
    store::PostgresStore,
};
use crate::{
    error::Error,
    recovery::OutboxRecovery,
    store::{
        Binding, BindingStore, Claim, MAX_ROWS_PER_AGGREGATE, OutboxMessage, OutboxStore, Settled,
        Settlement,
    },
};

/// The result of `outbox_claim`.
#[derive(FromRow)]
struct ClaimResult {
    claimed: i32,
    scanned_to: Option<i64>,
}

/// The result of `outbox_settle`.
#[derive(FromRow)]
struct SettleResult {
    settled: i32,
    unblocked: bool,
}

impl PostgresStore {
    /// Makes a claim and reads its rows, on one connection.
    async fn claim_and_read(&self, limit: usize) -> Result<Claim, sqlx::Error> {
        let id = Uuid::now_v7();
        let resumed_scan = self.scan.take();
        let scan = resumed_scan.unwrap_or_else(Scan::from_the_start);
        let mut connection = self.pool().acquire().await?;

        let result: ClaimResult = sqlx::query_as("SELECT * FROM outbox_claim($1, $2, $3, $4, $5)")
            .bind(id)
            .bind(sql_integer(limit))
            .bind(sql_integer(MAX_BATCH_BYTES))
            .bind(sql_integer(MAX_ROWS_PER_AGGREGATE))
            .bind(scan.resume_after)
            .fetch_one(&mut *connection)
            .await?;
        let unfinished_scan = result.scanned_to.map(|sequence| scan.advanced_to(sequence));
        self.scan.set(unfinished_scan);

        let messages: Vec<OutboxMessage> = if result.claimed > 0 {
            sqlx::query_as("SELECT * FROM outbox_claimed($1) ORDER BY sequence")
                .bind(id)
                .fetch_all(&mut *connection)
                .await?
        } else {
            Vec::new()
        };

        let bytes: usize = messages.iter().map(|message| message.payload.len()).sum();
        let is_full = messages.len() == limit || bytes >= MAX_BATCH_BYTES;
        // A scan that was resumed has not seen the rows that became ready behind it.
        let more = unfinished_scan.is_some() || resumed_scan.is_some() || is_full;
        Ok(Claim { id, messages, more })
    }
}

#[async_trait]
impl OutboxStore for PostgresStore {
    async fn claim(&self, limit: usize) -> Result<Claim, Error> {
        timed(self.claim_and_read(limit)).await
    }

    async fn settle(&self, claim: Uuid, settlement: &Settlement) -> Result<Settled, Error> {
        let failed = &settlement.failed;
        let retry_seconds = array_of(failed, |failure| {
            failure.retry_in.map(|wait| wait.as_secs_f64())
        });
        let query = sqlx::query_as("SELECT * FROM outbox_settle($1, $2, $3, $4, $5, $6, $7, $8)")
            .bind(claim)
            .bind(&settlement.confirmed)
            .bind(array_of(failed, |failure| failure.id))
            .bind(array_of(failed, |failure| failure.error.as_str()))
            .bind(array_of(failed, |failure| failure.refused))
            .bind(retry_seconds)
            .bind(&settlement.bypassed)
            .bind(&settlement.unwanted);

        let result: SettleResult = timed(query.fetch_one(self.pool())).await?;
        Ok(Settled {
            rows: result.settled.unsigned_abs().into(),
            unblocked: result.unblocked,
        })
    }

    async fn reclaim(&self, timeout: Duration) -> Result<u64, Error> {
        let query = sqlx::query_scalar("SELECT outbox_reclaim($1)").bind(timeout.as_secs_f64());
        let rows: i32 = timed(query.fetch_one(self.pool())).await?;
        Ok(rows.unsigned_abs().into())
    }

    async fn replay(&self, event_id: Uuid) -> Result<bool, Error> {
        let query = sqlx::query_scalar("SELECT outbox_replay(ARRAY[$1]) > 0").bind(event_id);
        timed(query.fetch_one(self.pool())).await
    }

    async fn discard(&self, event_id: Uuid) -> Result<bool, Error> {
        let query = sqlx::query_scalar("SELECT outbox_discard(ARRAY[$1]) > 0").bind(event_id);
        timed(query.fetch_one(self.pool())).await
    }

    async fn find_blockers(&self, ids: &[Uuid]) -> Result<Vec<Uuid>, Error> {
        let query = sqlx::query_scalar("SELECT outbox_find_blockers($1)").bind(ids);
        timed(query.fetch_one(self.pool())).await
    }

    fn recovery(&self) -> Option<&dyn OutboxRecovery> {
        Some(self)
    }
}

#[async_trait]
impl BindingStore for PostgresStore {
    async fn note_bindings(
        &self,
        wanted: &[Binding],
        unwanted_for: Duration,
    ) -> Result<Vec<Binding>, Error> {
        let query = sqlx::query_as("SELECT * FROM outbox_record_bindings($1, $2, $3)")
            .bind(array_of(wanted, |binding| binding.queue.as_str()))
            .bind(array_of(wanted, |binding| binding.pattern.as_str()))
            .bind(unwanted_for.as_secs_f64());
        timed(query.fetch_all(self.pool())).await
    }

    async fn forget_binding(&self, binding: &Binding) -> Result<(), Error> {
        let query = sqlx::query("SELECT outbox_forget_binding($1, $2)")
            .bind(&binding.queue)
            .bind(&binding.pattern);
        timed(query.execute(self.pool())).await?;
        Ok(())
    }
}
