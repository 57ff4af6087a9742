//! Staging, claims and receipts. Their rules are the functions in `sql/`.
//!
//! Each call that takes a lock is one autocommit statement with a tiny result. A frozen client with
//! a large unread result would keep its locks, so rows are read afterwards.

use std::{
    sync::PoisonError,
    time::{Duration, Instant},
};

use async_trait::async_trait;
use chrono::{DateTime, Utc};
use sea_orm::{ConnectionTrait, DatabaseTransaction, DbBackend, Statement};

use uuid::Uuid;

use super::{PostgresStore, sql_limit, timed};
use crate::{
    Error,
    receipt::Receipt,
    recovery::OutboxRecovery,
    store::{
        Binding, BindingStore, Claim, MAX_ROWS_PER_AGGREGATE, Marker, OutboxMessage, OutboxStore,
        OutboxWriter, ReceiptStore, Resend, Settled, Settlement, StagedMessage,
    },
};

/// How long claims go on from where the last one stopped, before they look again for rows that
/// became ready behind it.
const RESCAN_AFTER: Duration = Duration::from_millis(500);

/// Bounds a relay's memory, and what the broker must confirm in time, when events are large.
const BATCH_BYTES: usize = 2 * 1024 * 1024;

/// Where a drain has got to. Starting there skips the dead index entries of rows just sent, which
/// vacuum cannot remove while any old transaction is open. It is only a hint: order never depends
/// on it.
#[derive(Debug, Default)]
pub(super) struct Scan(Option<(i64, Instant)>);

#[async_trait]
impl OutboxWriter for DatabaseTransaction {
    async fn append(&self, rows: Vec<StagedMessage>) -> Result<(), Error> {
        const COLUMNS: usize = 11;
        // Whole powers of two, so that a connection prepares only a few different statements.
        let mut rows = rows.into_iter();
        while rows.len() > 0 {
            let count = 1 << rows.len().min(256).ilog2();
            let tuples = (0..count).map(|row| {
                let place = |column| {
                    format!(
                        "${}{}",
                        row * COLUMNS + column,
                        if column == 4 { "::text::jsonb" } else { "" }
                    )
                };
                format!(
                    "({})",
                    (1..=COLUMNS).map(place).collect::<Vec<_>>().join(",")
                )
            });
            let sql = format!(
                "INSERT INTO outbox_messages (id, event_id, event_type, payload_json, traceparent, tracestate, \
                 occurred_at_utc, correlation_id, tenant_id, source_service, consumers) VALUES {}",
                tuples.collect::<Vec<_>>().join(",")
            );
            let values = rows
                .by_ref()
                .take(count)
                .flat_map(|row| -> [sea_orm::Value; COLUMNS] {
                    [
                        row.message.id.into(),
                        row.message.event_id.into(),
                        row.message.event_type.into(),
                        row.message.payload.into(),
                        row.message.traceparent.into(),
                        row.message.tracestate.into(),
                        row.occurred_at_utc.into(),
                        row.correlation_id.into(),
                        row.tenant_id.into(),
                        row.source_service.into(),
                        row.consumers.into(),
                    ]
                });
            let statement = Statement::from_sql_and_values(DbBackend::Postgres, sql, values);
            self.execute_raw(statement).await?;
        }
        Ok(())
    }
}

#[async_trait]
impl OutboxStore for PostgresStore {
    async fn claim(&self, limit: usize) -> Result<Claim, Error> {
        let id = Uuid::now_v7();
        let scan = || self.scan.lock().unwrap_or_else(PoisonError::into_inner);
        let resumed = scan()
            .0
            .take()
            .filter(|(_, since)| since.elapsed() < RESCAN_AFTER);
        let (resume_after, since) = resumed.unwrap_or_else(|| (0, Instant::now()));
        timed::<_, sqlx::Error>(async {
            let mut connection = self.pool().acquire().await?;
            let (claimed, scanned_to): (i32, Option<i64>) =
                sqlx::query_as("SELECT * FROM outbox_claim($1, $2, $3, $4, $5)")
                    .bind(id)
                    .bind(sql_limit(limit))
                    .bind(sql_limit(BATCH_BYTES))
                    .bind(sql_limit(MAX_ROWS_PER_AGGREGATE))
                    .bind(resume_after)
                    .fetch_one(&mut *connection)
                    .await?;
            scan().0 = scanned_to.map(|sequence| (sequence, since));
            let read =
                sqlx::query_as("SELECT * FROM outbox_claimed($1) ORDER BY sequence").bind(id);
            let messages: Vec<OutboxMessage> = if claimed > 0 {
                read.fetch_all(&mut *connection).await?
            } else {
                Vec::new()
            };
            let is_full = messages.len() == limit
                || messages.iter().map(|row| row.payload.len()).sum::<usize>() >= BATCH_BYTES;
            Ok(Claim {
                id,
                messages,
                more: scanned_to.is_some() || resumed.is_some() || is_full,
            })
        })
        .await
    }

    async fn settle(&self, claim: Uuid, settlement: &Settlement) -> Result<Settled, Error> {
        let failed = || settlement.failed.iter();
        let query = sqlx::query_as("SELECT * FROM outbox_settle($1, $2, $3, $4, $5, $6, $7, $8)")
            .bind(claim)
            .bind(&settlement.confirmed)
            .bind(failed().map(|failure| failure.id).collect::<Vec<_>>())
            .bind(
                failed()
                    .map(|failure| failure.error.as_str())
                    .collect::<Vec<_>>(),
            )
            .bind(failed().map(|failure| failure.refused).collect::<Vec<_>>())
            .bind(
                failed()
                    .map(|failure| failure.retry_in.map(|wait| wait.as_secs_f64()))
                    .collect::<Vec<_>>(),
            )
            .bind(&settlement.bypassed)
            .bind(&settlement.unwanted);
        let (rows, unblocked): (i32, bool) = timed(query.fetch_one(self.pool())).await?;
        Ok(Settled {
            rows: rows.unsigned_abs().into(),
            unblocked,
        })
    }

    async fn reclaim(&self, timeout: Duration) -> Result<u64, Error> {
        let query = sqlx::query_scalar("SELECT outbox_reclaim($1)").bind(timeout.as_secs_f64());
        let rows: i32 = timed(query.fetch_one(self.pool())).await?;
        Ok(rows.unsigned_abs().into())
    }

    async fn replay(&self, event_id: Uuid) -> Result<bool, Error> {
        timed(
            sqlx::query_scalar("SELECT outbox_replay(ARRAY[$1]) > 0")
                .bind(event_id)
                .fetch_one(self.pool()),
        )
        .await
    }

    async fn discard(&self, event_id: Uuid) -> Result<bool, Error> {
        timed(
            sqlx::query_scalar("SELECT outbox_discard(ARRAY[$1]) > 0")
                .bind(event_id)
                .fetch_one(self.pool()),
        )
        .await
    }

    async fn find_blockers(&self, ids: &[Uuid]) -> Result<Vec<Uuid>, Error> {
        timed(
            sqlx::query_scalar("SELECT outbox_find_blockers($1)")
                .bind(ids)
                .fetch_one(self.pool()),
        )
        .await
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
            .bind(
                wanted
                    .iter()
                    .map(|binding| binding.queue.as_str())
                    .collect::<Vec<_>>(),
            )
            .bind(
                wanted
                    .iter()
                    .map(|binding| binding.pattern.as_str())
                    .collect::<Vec<_>>(),
            )
            .bind(unwanted_for.as_secs_f64());
        timed(query.fetch_all(self.pool())).await
    }

    async fn forget_binding(&self, binding: &Binding) -> Result<(), Error> {
        let query = sqlx::query("SELECT outbox_forget_binding($1, $2)")
            .bind(&binding.queue)
            .bind(&binding.pattern);
        timed(query.execute(self.pool())).await.map(drop)
    }
}

#[async_trait]
impl ReceiptStore for PostgresStore {
    async fn record_receipts(&self, consumer: &str, receipts: &[Receipt]) -> Result<(), Error> {
        let query = sqlx::query("SELECT outbox_record_receipts($1, $2, $3, $4, $5, $6)")
            .bind(consumer)
            .bind(
                receipts
                    .iter()
                    .map(|receipt| receipt.event_id)
                    .collect::<Vec<_>>(),
            )
            .bind(
                receipts
                    .iter()
                    .map(|receipt| format!("{:?}", receipt.status))
                    .collect::<Vec<_>>(),
            )
            .bind(
                receipts
                    .iter()
                    .map(|receipt| receipt.revision)
                    .collect::<Vec<_>>(),
            )
            .bind(
                receipts
                    .iter()
                    .map(|receipt| receipt.at_utc)
                    .collect::<Vec<_>>(),
            )
            .bind(
                receipts
                    .iter()
                    .map(|receipt| receipt.error.as_deref())
                    .collect::<Vec<_>>(),
            );
        timed(query.execute(self.pool())).await.map(drop)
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
        let sql = "SELECT outbox_record_marker_answer($1, $2)";
        timed(
            sqlx::query(sql)
                .bind(consumer)
                .bind(cutoff)
                .execute(self.pool()),
        )
        .await
        .map(drop)
    }

    async fn claim_resends(&self, limit: usize, lease: Duration) -> Result<Vec<Resend>, Error> {
        let leasing = sqlx::query_scalar("SELECT outbox_lease_resends($1, $2, $3)")
            .bind(sql_limit(limit))
            .bind(sql_limit(BATCH_BYTES))
            .bind(lease.as_secs_f64());
        let Some(lease): Option<DateTime<Utc>> = timed(leasing.fetch_one(self.pool())).await?
        else {
            return Ok(Vec::new());
        };
        let sql = "SELECT * FROM outbox_leased_resends($1, $2) ORDER BY resend_id";
        timed(
            sqlx::query_as(sql)
                .bind(lease)
                .bind(sql_limit(limit))
                .fetch_all(self.pool()),
        )
        .await
    }

    async fn finish_resends(&self, resend_ids: &[i64]) -> Result<(), Error> {
        timed(
            sqlx::query("SELECT outbox_finish_resends($1)")
                .bind(resend_ids)
                .execute(self.pool()),
        )
        .await
        .map(drop)
    }
}
