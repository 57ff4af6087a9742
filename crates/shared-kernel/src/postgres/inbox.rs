//! The consumer's transactions and its inbox. The rules are the functions in `sql/inbox.sql`.
//!
//! The consumer begins a transaction, records its events in it, runs their handlers, and commits or
//! aborts. An abort also decides whose fault the failure was, since only the event's own failures
//! count towards a dead letter.

use std::{collections::HashMap, time::Duration};

use async_trait::async_trait;
use sea_orm::{
    ConnectionTrait, DatabaseTransaction, DbBackend, DbErr, QueryResult, Statement,
    TransactionTrait,
};
use serde_json::{Value, json};
use sqlx::FromRow;
use uuid::Uuid;

use super::{
    calls::{sql_integer, timed},
    clock::read_clock,
    errors::{is_lock_conflict, is_misuse, is_outage},
    store::PostgresStore,
};
use crate::{
    broker::Message,
    clock::clock,
    error::{BoxError, Error},
    receipt::Receipt,
    store::{
        DeadLetter, DeadLetterCause, DueReport, InboxEntry, InboxStore, Recorded,
        TransactionOptions,
    },
};

/// The lock timeout of a transaction that several events share. It is far below `deadlock_timeout`,
/// so that the other writer is never the victim.
const SHARED_LOCK_TIMEOUT_MS: u128 = 100;

/// The longest timeout that PostgreSQL takes.
const MAX_TIMEOUT_MS: u128 = i32::MAX as u128;

/// To PostgreSQL, a timeout of 0 is none.
const NO_TIMEOUT: u128 = 0;

/// The first column is for [`read_clock`].
const SET_TIMEOUTS: &str = "SELECT clock_timestamp(), \
                                   set_config('statement_timeout', $1, true), \
                                   set_config('lock_timeout', $2, true)";
const RECORD: &str = "SELECT * FROM inbox_record($1, $2::text::jsonb)";
const RECEIPTS_OF: &str = "SELECT * FROM inbox_receipts_of($1, $2)";
const RECORD_ERASURES: &str = "SELECT inbox_record_erasures($1, $2)";

#[derive(FromRow)]
struct DueReplayRow {
    event_id: Uuid,
    body: Vec<u8>,
    traceparent: Option<String>,
}

#[derive(FromRow)]
struct DueReportRow {
    source_service: String,
    #[sqlx(flatten)]
    receipt: Receipt,
}

#[async_trait]
impl InboxStore for PostgresStore {
    type Transaction = DatabaseTransaction;

    async fn begin(&self, options: TransactionOptions) -> Result<DatabaseTransaction, Error> {
        let set_timeouts = timeouts_statement(&options);
        let clock_follows_database = clock().follows_a_database();

        timed::<_, DbErr>(async {
            let transaction = self.db.begin().await?;
            if clock_follows_database {
                read_clock(&transaction, set_timeouts).await?;
            } else {
                transaction.execute_raw(set_timeouts).await?;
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
        let entries_json = Value::from_iter(entries.iter().map(entry_json)).to_string();
        let record = statement(RECORD, consumer, entries_json);
        let mut new_receipts = query_receipts(transaction, record).await?;

        let erased = event_ids(entries, |entry| entry.is_erased);
        if !erased.is_empty() {
            let record_erasures = statement(RECORD_ERASURES, consumer, erased);
            timed(transaction.execute_raw(record_erasures)).await?;
        }

        // An event that got no new receipt is a repeat, and its stored receipt is sent again.
        let repeats = event_ids(entries, |entry| !new_receipts.contains_key(&entry.event_id));
        let mut stored_receipts = if repeats.is_empty() {
            HashMap::new()
        } else {
            query_receipts(transaction, statement(RECEIPTS_OF, consumer, repeats)).await?
        };

        let mut recorded = Vec::with_capacity(entries.len());
        for entry in entries {
            let new_receipt = new_receipts.remove(&entry.event_id);
            let is_new = new_receipt.is_some();
            let Some(receipt) = new_receipt.or_else(|| stored_receipts.remove(&entry.event_id))
            else {
                let message = "an inbox row was deleted while it was read";
                return Err(Error::Unavailable(message.into()));
            };
            recorded.push(Recorded { is_new, receipt });
        }
        Ok(recorded)
    }

    async fn commit(&self, transaction: DatabaseTransaction) -> Result<(), Error> {
        // After an SQL error that a handler swallowed, COMMIT rolls back and still reports success.
        // Any other statement fails, so one goes first.
        timed(transaction.execute_unprepared("SELECT")).await?;
        timed(transaction.commit()).await
    }

    async fn abort(&self, transaction: DatabaseTransaction, cause: &BoxError) -> Result<(), Error> {
        // This waits for a statement that the handler left running, and takes its error.
        let probe = transaction.execute_unprepared("SELECT").await;
        // A handler may have turned its error into plain text, but a lost connection still shows in
        // the rollback.
        timed(transaction.rollback()).await?;

        if let Err(error) = probe
            && is_outage(&error)
        {
            return Err(error.into());
        }
        if is_lock_conflict(cause.as_ref()) {
            return Err(Error::busy(cause));
        }
        // The connection has just worked, so what may be a misuse is one, and the event's fault.
        if is_outage(cause.as_ref()) && !is_misuse(cause.as_ref()) {
            return Err(Error::Unavailable(cause.to_string().into()));
        }
        Ok(())
    }

    async fn dead_letter(&self, consumer: &str, letter: &DeadLetter) -> Result<Receipt, Error> {
        let entry = &letter.entry;
        let sql =
            "SELECT inbox_dead_letter($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13)";
        let store_letter = sqlx::query(sql)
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
        timed(store_letter.execute(self.pool())).await?;

        if entry.is_erased {
            let record_erasure = sqlx::query(RECORD_ERASURES)
                .bind(consumer)
                .bind([entry.event_id]);
            timed(record_erasure.execute(self.pool())).await?;
        }

        // Another replica may have handled the event meanwhile, so the receipt is read back.
        let read_receipt = sqlx::query_as(RECEIPTS_OF)
            .bind(consumer)
            .bind([entry.event_id]);
        timed(read_receipt.fetch_one(self.pool())).await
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
        let query = sqlx::query_as("SELECT * FROM inbox_due_replays($1, $2)")
            .bind(consumer)
            .bind(sql_integer(limit));
        let rows: Vec<DueReplayRow> = timed(query.fetch_all(self.pool())).await?;

        let messages = rows.into_iter().map(|row| Message {
            id: row.event_id,
            body: row.body,
            traceparent: row.traceparent,
            ..Message::default()
        });
        Ok(messages.collect())
    }

    async fn due_reports(&self, consumer: &str, limit: usize) -> Result<Vec<DueReport>, Error> {
        let query = sqlx::query_as("SELECT * FROM inbox_due_reports($1, $2)")
            .bind(consumer)
            .bind(sql_integer(limit));
        let rows: Vec<DueReportRow> = timed(query.fetch_all(self.pool())).await?;

        let reports = rows.into_iter().map(|row| DueReport {
            producer: row.source_service,
            receipt: row.receipt,
        });
        Ok(reports.collect())
    }

    async fn replay_unhandled(&self, consumer: &str, event_types: &[&str]) -> Result<(), Error> {
        let query = sqlx::query("SELECT inbox_replay_unhandled($1, $2)")
            .bind(consumer)
            .bind(event_types);
        timed(query.execute(self.pool())).await?;
        Ok(())
    }

    async fn retry_dead_letters(&self, consumer: &str, first_wait: Duration) -> Result<(), Error> {
        let query = sqlx::query("SELECT inbox_retry_dead_letters($1, $2)")
            .bind(consumer)
            .bind(first_wait.as_secs_f64());
        timed(query.execute(self.pool())).await?;
        Ok(())
    }

    async fn check_in(&self, consumer: &str, held: usize) -> Result<(), Error> {
        let query = sqlx::query("SELECT inbox_check_in($1, $2, $3)")
            .bind(consumer)
            .bind(self.replica)
            .bind(sql_integer(held));
        timed(query.execute(self.pool())).await?;
        Ok(())
    }
}

/// The statement that sets a transaction's statement timeout and lock timeout.
fn timeouts_statement(options: &TransactionOptions) -> Statement {
    // Half of the least value is still a timeout.
    let statement_ms = match options.time_limit {
        Some(limit) => limit.as_millis().clamp(2, MAX_TIMEOUT_MS),
        None => NO_TIMEOUT,
    };

    let lock_ms = if options.shared {
        SHARED_LOCK_TIMEOUT_MS
    } else if let Some(wait) = options.lock_wait {
        wait.as_millis().clamp(1, MAX_TIMEOUT_MS)
    } else {
        // A wait for a lock must end first, since it is not the event's fault.
        statement_ms / 2
    };

    let values = [statement_ms.to_string().into(), lock_ms.to_string().into()];
    Statement::from_sql_and_values(DbBackend::Postgres, SET_TIMEOUTS, values)
}

/// An entry as `inbox_record` takes it.
fn entry_json(entry: &InboxEntry) -> Value {
    json!({
        "id": entry.event_id,
        "type": entry.event_type,
        "source": entry.source_service,
        "aggregate": entry.aggregate_id,
        "correlation": entry.correlation_id,
        "tenant": entry.tenant_id,
        "occurred": entry.occurred_at_utc,
    })
}

fn event_ids(entries: &[InboxEntry], is_wanted: impl Fn(&InboxEntry) -> bool) -> Vec<Uuid> {
    let wanted = entries.iter().filter(|entry| is_wanted(entry));
    wanted.map(|entry| entry.event_id).collect()
}

/// A call of a function that takes a consumer and some of its events.
fn statement(sql: &str, consumer: &str, events: impl Into<sea_orm::Value>) -> Statement {
    Statement::from_sql_and_values(DbBackend::Postgres, sql, [consumer.into(), events.into()])
}

/// Runs a statement that gives receipts, and keys them by their events.
async fn query_receipts(
    transaction: &DatabaseTransaction,
    statement: Statement,
) -> Result<HashMap<Uuid, Receipt>, Error> {
    let rows = timed(transaction.query_all_raw(statement)).await?;

    let mut receipts = HashMap::new();
    for row in rows.iter().filter_map(QueryResult::try_as_pg_row) {
        let receipt = Receipt::from_row(row)?;
        receipts.insert(receipt.event_id, receipt);
    }
    Ok(receipts)
}
