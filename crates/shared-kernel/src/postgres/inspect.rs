//! The operator's read-only queries. The functions that they call are in `sql/summary.sql`.

use std::time::Duration;

use serde_json::Value;
use sqlx::{FromRow, QueryBuilder};
use uuid::Uuid;

use super::{
    calls::timed,
    page::{Cursor, Page},
    rows::{InboxRow, InboxSummary, OutboxRow, OutboxSummary},
    search::{Filter, JOIN_CLAIM, Order, Search, Table},
    store::PostgresStore,
};
use crate::error::Error;

/// The fields of an [`OutboxRow`] but its payload, from a `message` and its `claim`.
const OUTBOX_COLUMNS: &str = "
    message.id, event_id, event_type, sequence, aggregate_id, tenant_number, source_service,
    correlation_id, occurred_at_utc, processed_on_utc, retry_count, error_message, next_attempt_at,
    CASE WHEN claim.id IS NULL THEN status ELSE 'Processing' END::varchar AS status,
    claim.id AS claim_id,
    claim.started_at_utc AS processing_started_at,
    (payload_json ->> 'causationId')::uuid AS causation_id,
    CASE
        WHEN status IN ('Pending', 'Failed') AND claim.id IS NULL
        THEN outbox_blocked_by(aggregate_id, sequence)
    END AS blocked_by,
    status = 'Processed' AND outbox_is_bypassed(event_id) AS bypassed,
    outbox_deliveries_of(event_id, consumers, status = 'Discarded') AS deliveries";

/// The fields of an [`InboxRow`] but its payload.
const INBOX_COLUMNS: &str = "
    event_id, consumer, event_type, status, sequence, source_service, aggregate_id, tenant_number,
    correlation_id, changed_at_utc, failed_attempts, error_message, replay_due";

#[derive(FromRow)]
struct InboxRowWithBody {
    #[sqlx(flatten)]
    row: InboxRow,
    body: Option<Vec<u8>>,
}

impl PostgresStore {
    /// Counts the outbox. A receipt is overdue once it has been missing for `overdue_after`.
    ///
    /// # Errors
    /// If the database is away.
    pub async fn outbox_summary(&self, overdue_after: Duration) -> Result<OutboxSummary, Error> {
        let query =
            sqlx::query_as("SELECT * FROM outbox_summary($1)").bind(overdue_after.as_secs_f64());
        timed(query.fetch_one(self.pool())).await
    }

    /// Counts the inbox, over all of this database's consumers.
    ///
    /// # Errors
    /// If the database is away.
    pub async fn inbox_summary(&self) -> Result<InboxSummary, Error> {
        let query = sqlx::query_as("SELECT * FROM inbox_summary()");
        timed(query.fetch_one(self.pool())).await
    }

    /// Writes a small temporary file, to see whether the database's disk has room.
    ///
    /// # Errors
    /// If it has none, which [`is_write_refusal`](super::is_write_refusal) tells, or if the
    /// database is away.
    pub async fn probe_storage(&self) -> Result<(), Error> {
        let query = sqlx::query("SELECT outbox_probe_storage()");
        timed(query.execute(self.pool())).await?;
        Ok(())
    }

    /// The unfinished events that a consumer's other replicas hold, as each said within the last
    /// few seconds.
    ///
    /// # Errors
    /// If the database is away.
    pub async fn held_elsewhere(&self, consumer: &str) -> Result<i64, Error> {
        let query = sqlx::query_scalar("SELECT inbox_held_elsewhere($1, $2)")
            .bind(consumer)
            .bind(self.replica);
        timed(query.fetch_one(self.pool())).await
    }

    /// The names of the events that the outbox keeps.
    ///
    /// # Errors
    /// If the database is away.
    pub async fn event_types(&self) -> Result<Vec<String>, Error> {
        let query = sqlx::query_scalar("SELECT outbox_event_types()");
        timed(query.fetch_one(self.pool())).await
    }

    /// Lists outbox rows, newest first, without their payloads.
    ///
    /// # Errors
    /// If the database is away.
    pub async fn outbox_messages(
        &self,
        filter: &Filter,
        after: Option<Cursor>,
        limit: usize,
    ) -> Result<Page<OutboxRow>, Error> {
        let search = page_search(Table::Outbox, filter, after, limit);
        let rows: Vec<OutboxRow> = self.search(&search, OUTBOX_COLUMNS).await?;

        Ok(Page::of(rows, limit, |row| Cursor {
            time: row.occurred_at_utc,
            sequence: row.sequence,
        }))
    }

    /// Counts what [`outbox_messages`](Self::outbox_messages) lists.
    ///
    /// # Errors
    /// If the database is away.
    pub async fn count_outbox_messages(&self, filter: &Filter) -> Result<u64, Error> {
        self.count_messages(Table::Outbox, filter).await
    }

    /// One outbox row, with its payload.
    ///
    /// # Errors
    /// If the database is away.
    pub async fn outbox_message(&self, event_id: Uuid) -> Result<Option<OutboxRow>, Error> {
        let mut query = QueryBuilder::new(format!(
            "SELECT {OUTBOX_COLUMNS}, payload_json AS payload
             FROM outbox_messages message
             {JOIN_CLAIM}"
        ));
        query.push(" WHERE event_id = ").push_bind(event_id);

        let mut rows = self.fetch_with_fresh_plan(query).await?;
        Ok(rows.pop())
    }

    /// Lists a consumer's inbox rows, newest first, without their bodies.
    ///
    /// # Errors
    /// If the database is away.
    pub async fn inbox_messages(
        &self,
        consumer: &str,
        filter: &Filter,
        after: Option<Cursor>,
        limit: usize,
    ) -> Result<Page<InboxRow>, Error> {
        let search = page_search(Table::Inbox { consumer }, filter, after, limit);
        let rows: Vec<InboxRow> = self.search(&search, INBOX_COLUMNS).await?;

        Ok(Page::of(rows, limit, |row| Cursor {
            time: row.changed_at_utc,
            sequence: row.sequence,
        }))
    }

    /// Counts what [`inbox_messages`](Self::inbox_messages) lists.
    ///
    /// # Errors
    /// If the database is away.
    pub async fn count_inbox_messages(
        &self,
        consumer: &str,
        filter: &Filter,
    ) -> Result<u64, Error> {
        self.count_messages(Table::Inbox { consumer }, filter).await
    }

    /// One inbox row, with its body if it was dead-lettered and not handled since.
    ///
    /// # Errors
    /// If the database is away.
    pub async fn inbox_message(
        &self,
        consumer: &str,
        event_id: Uuid,
    ) -> Result<Option<InboxRow>, Error> {
        let mut query = QueryBuilder::new(format!(
            "SELECT {INBOX_COLUMNS}, body
             FROM inbox_messages"
        ));
        query.push(" WHERE event_id = ").push_bind(event_id);
        query.push(" AND consumer = ").push_bind(consumer);

        let mut rows: Vec<InboxRowWithBody> = self.fetch_with_fresh_plan(query).await?;
        let Some(found) = rows.pop() else {
            return Ok(None);
        };
        Ok(Some(InboxRow {
            payload: found.body.as_deref().map(body_as_json),
            ..found.row
        }))
    }

    async fn count_messages(&self, table: Table<'_>, filter: &Filter) -> Result<u64, Error> {
        let search = page_search(table, filter, None, 0);
        let count = self.count(&search).await?;
        Ok(count.unsigned_abs())
    }
}

/// A search in all statuses, newest first, with the one more row that [`Page::of`] takes.
fn page_search<'a>(
    table: Table<'a>,
    filter: &'a Filter,
    after: Option<Cursor>,
    limit: usize,
) -> Search<'a> {
    Search {
        table,
        filter,
        statuses: table.statuses(),
        after,
        order: Order::NewestFirst,
        limit: limit + 1,
    }
}

/// A dead letter's body: its JSON, or else its bytes as text.
fn body_as_json(body: &[u8]) -> Value {
    match serde_json::from_slice(body) {
        Ok(json) => json,
        Err(_) => Value::from(String::from_utf8_lossy(body)),
    }
}
