//! The inbox. Its rules are the functions in `sql/inbox.sql`.

use std::{collections::HashMap, time::Duration};

use async_trait::async_trait;
use sea_orm::{
    ConnectionTrait, DatabaseTransaction, DbBackend, DbErr, QueryResult, Statement,
    TransactionTrait,
};
use serde_json::Value;
use sqlx::{FromRow, Row};
use uuid::Uuid;

use super::{
    PostgresStore,
    errors::{is_lock_conflict, is_misuse},
    is_outage, read_clock, sql_limit, timed,
};
use crate::{
    BoxError, Error,
    broker::Message,
    clock::clock,
    receipt::Receipt,
    store::{
        DeadLetter, DeadLetterCause, DueReport, InboxEntry, InboxStore, Recorded,
        TransactionOptions,
    },
};

/// Far below `deadlock_timeout`, so that the other writer is never the victim.
const SHARED_LOCK_WAIT_MS: u128 = 100;

const BEGIN: &str = "SELECT clock_timestamp(), set_config('statement_timeout', $1, true), set_config('lock_timeout', $2, true)";
const RECORD: &str = "SELECT * FROM inbox_record($1, $2::text::jsonb)";
const STANDING: &str = "SELECT * FROM inbox_receipts_of($1, $2)";
const NOTE_ERASED: &str = "SELECT inbox_record_erasures($1, $2)";

fn receipts(rows: &[QueryResult]) -> Result<HashMap<Uuid, Receipt>, sqlx::Error> {
    let rows = rows.iter().filter_map(QueryResult::try_as_pg_row);
    rows.map(|row| Receipt::from_row(row).map(|receipt| (receipt.event_id, receipt)))
        .collect()
}

#[async_trait]
impl InboxStore for PostgresStore {
    type Transaction = DatabaseTransaction;

    async fn begin(&self, terms: TransactionOptions) -> Result<DatabaseTransaction, Error> {
        let statement_ms = terms
            .time_limit
            .map_or(0, |limit| limit.as_millis().clamp(2, i32::MAX as u128));
        // A wait for a lock ends first, since it is not the event's fault.
        let lock_ms = match terms.lock_wait {
            _ if terms.shared => SHARED_LOCK_WAIT_MS,
            Some(wait) => wait.as_millis().clamp(1, i32::MAX as u128),
            None => statement_ms / 2,
        };
        let limits = [statement_ms.to_string().into(), lock_ms.to_string().into()];
        let begin = Statement::from_sql_and_values(DbBackend::Postgres, BEGIN, limits);
        let follows_the_database = clock().follows_a_database();
        timed::<_, DbErr>(async {
            let transaction = self.db.begin().await?;
            if follows_the_database {
                read_clock(&transaction, begin).await?;
            } else {
                transaction.execute_raw(begin).await?;
            }
            Ok(transaction)
        })
        .await
    }

    async fn record(
        &self,
        transaction: &DatabaseTransaction,
        consumer: &str,
        entries: &[InboxEntry],
    ) -> Result<Vec<Recorded>, Error> {
        let as_json = |entry: &InboxEntry| {
            serde_json::json!({
                "id": entry.event_id, "type": entry.event_type, "source": entry.source_service,
                "aggregate": entry.aggregate_id, "correlation": entry.correlation_id, "tenant": entry.tenant_id,
                "occurred": entry.occurred_at_utc,
            })
        };
        let query = async |sql: &str, rows: sea_orm::Value| {
            let statement =
                Statement::from_sql_and_values(DbBackend::Postgres, sql, [consumer.into(), rows]);
            Ok::<_, Error>(receipts(
                &timed(transaction.query_all_raw(statement)).await?,
            )?)
        };
        let mut new = query(
            RECORD,
            entries
                .iter()
                .map(as_json)
                .collect::<Value>()
                .to_string()
                .into(),
        )
        .await?;
        let erased: Vec<Uuid> = entries
            .iter()
            .filter(|entry| entry.is_erased)
            .map(|entry| entry.event_id)
            .collect();
        if !erased.is_empty() {
            let note = Statement::from_sql_and_values(
                DbBackend::Postgres,
                NOTE_ERASED,
                [consumer.into(), erased.into()],
            );
            timed(transaction.execute_raw(note)).await?;
        }
        let repeats: Vec<Uuid> = entries
            .iter()
            .map(|entry| entry.event_id)
            .filter(|id| !new.contains_key(id))
            .collect();
        let mut known = if repeats.is_empty() {
            HashMap::new()
        } else {
            query(STANDING, repeats.into()).await?
        };
        let answer = |entry: &InboxEntry| {
            let is_new = new.contains_key(&entry.event_id);
            let receipt = new
                .remove(&entry.event_id)
                .or_else(|| known.remove(&entry.event_id));
            let vanished =
                || Error::Unavailable("an inbox row was deleted while it was read".into());
            Ok(Recorded {
                is_new,
                receipt: receipt.ok_or_else(vanished)?,
            })
        };
        entries.iter().map(answer).collect()
    }

    async fn commit(&self, transaction: DatabaseTransaction) -> Result<(), Error> {
        // After a swallowed SQL error, COMMIT rolls back and still reports success. Any other
        // statement fails.
        timed(transaction.execute_unprepared("SELECT")).await?;
        timed(transaction.commit()).await
    }

    async fn abort(&self, transaction: DatabaseTransaction, cause: &BoxError) -> Result<(), Error> {
        // This waits for a statement that the handler left running, and takes its error.
        let last = transaction.execute_unprepared("SELECT").await;
        // A handler may have turned its error into plain text; a lost connection still shows in the
        // rollback.
        timed(transaction.rollback()).await?;
        match last {
            Err(error) if is_outage(&error) => Err(error.into()),
            _ if is_lock_conflict(cause.as_ref()) => Err(Error::busy(cause)),
            _ if is_outage(cause.as_ref()) && !is_misuse(cause.as_ref()) => {
                Err(Error::Unavailable(cause.to_string().into()))
            }
            _ => Ok(()),
        }
    }

    async fn dead_letter(&self, consumer: &str, letter: &DeadLetter) -> Result<Receipt, Error> {
        let entry = &letter.entry;
        let store = sqlx::query(
            "SELECT inbox_dead_letter($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13)",
        )
        .bind(consumer)
        .bind(entry.event_id)
        .bind(&entry.event_type)
        .bind(&entry.source_service)
        .bind(entry.aggregate_id)
        .bind(&entry.correlation_id)
        .bind(entry.tenant_id)
        .bind(&letter.body)
        .bind(&letter.traceparent)
        .bind(&letter.error)
        .bind(i32::try_from(letter.attempts).unwrap_or(i32::MAX))
        .bind(entry.occurred_at_utc)
        .bind(letter.cause == DeadLetterCause::NoHandler);
        timed(store.execute(self.pool())).await?;
        if entry.is_erased {
            timed(
                sqlx::query(NOTE_ERASED)
                    .bind(consumer)
                    .bind([entry.event_id])
                    .execute(self.pool()),
            )
            .await?;
        }
        timed(
            sqlx::query_as(STANDING)
                .bind(consumer)
                .bind([entry.event_id])
                .fetch_one(self.pool()),
        )
        .await
    }

    async fn replay(&self, consumer: &str, event_id: Uuid) -> Result<bool, Error> {
        let query = sqlx::query_scalar("SELECT inbox_replay(ARRAY[$1], $2) > 0")
            .bind(event_id)
            .bind(consumer);
        timed(query.fetch_one(self.pool())).await
    }

    async fn discard(&self, consumer: &str, event_id: Uuid) -> Result<bool, Error> {
        let query = sqlx::query_scalar("SELECT inbox_discard(ARRAY[$1], $2) > 0")
            .bind(event_id)
            .bind(consumer);
        timed(query.fetch_one(self.pool())).await
    }

    async fn due_replays(&self, consumer: &str, limit: usize) -> Result<Vec<Message>, Error> {
        let sql = "SELECT * FROM inbox_due_replays($1, $2)";
        let rows = timed(
            sqlx::query_as(sql)
                .bind(consumer)
                .bind(sql_limit(limit))
                .fetch_all(self.pool()),
        )
        .await?;
        Ok(rows
            .into_iter()
            .map(|(id, body, traceparent)| Message {
                id,
                body,
                traceparent,
                ..Message::default()
            })
            .collect())
    }

    async fn due_reports(&self, consumer: &str, limit: usize) -> Result<Vec<DueReport>, Error> {
        let sql = "SELECT * FROM inbox_due_reports($1, $2)";
        let rows = timed(
            sqlx::query(sql)
                .bind(consumer)
                .bind(sql_limit(limit))
                .fetch_all(self.pool()),
        )
        .await?;
        rows.iter()
            .map(|row| {
                Ok(DueReport {
                    producer: row.try_get("source_service")?,
                    receipt: Receipt::from_row(row)?,
                })
            })
            .collect()
    }

    async fn replay_unhandled(&self, consumer: &str, event_types: &[&str]) -> Result<(), Error> {
        let query = sqlx::query("SELECT inbox_replay_unhandled($1, $2)")
            .bind(consumer)
            .bind(event_types);
        timed(query.execute(self.pool())).await.map(drop)
    }

    async fn retry_dead_letters(&self, consumer: &str, first_wait: Duration) -> Result<(), Error> {
        let query = sqlx::query("SELECT inbox_retry_dead_letters($1, $2)").bind(consumer);
        timed(query.bind(first_wait.as_secs_f64()).execute(self.pool()))
            .await
            .map(drop)
    }

    async fn check_in(&self, consumer: &str, held: usize) -> Result<(), Error> {
        let query = sqlx::query("SELECT inbox_check_in($1, $2, $3)")
            .bind(consumer)
            .bind(self.replica);
        timed(query.bind(sql_limit(held)).execute(self.pool()))
            .await
            .map(drop)
    }
}
