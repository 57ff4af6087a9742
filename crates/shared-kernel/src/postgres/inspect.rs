//! The operator's read-only queries.

use std::time::Duration;

use serde_json::Value;
use uuid::Uuid;

use super::{
    AuditRecord, Cursor, Filter, InboxRow, InboxSummary, OutboxRow, OutboxSummary, Page,
    PostgresStore,
    search::{Search, Table, WITH_CLAIM},
    sql_limit, timed,
};
use crate::Error;

const OUTBOX_STATUSES: &[&str] = &[
    "Pending",
    "Processing",
    "Failed",
    "Processed",
    "DeadLettered",
    "Discarded",
];
const INBOX_STATUSES: &[&str] = &["Handled", "DeadLettered", "Discarded"];

const OUTBOX_COLUMNS: &str = "
    m.id, event_id, event_type, sequence, aggregate_id, tenant_number, source_service, correlation_id,
    occurred_at_utc, processed_on_utc, retry_count, error_message, next_attempt_at,
    CASE WHEN claim.id IS NULL THEN status ELSE 'Processing' END::varchar AS status,
    claim.id AS claim_id, claim.started_at_utc AS processing_started_at,
    (payload_json ->> 'causationId')::uuid AS causation_id,
    CASE WHEN status IN ('Pending', 'Failed') AND claim.id IS NULL THEN outbox_blocked_by(aggregate_id, sequence) END AS blocked_by,
    status = 'Processed' AND outbox_is_bypassed(event_id) AS bypassed,
    outbox_deliveries_of(event_id, consumers, status = 'Discarded') AS deliveries";

const INBOX_COLUMNS: &str =
    "event_id, consumer, event_type, status, sequence, source_service, aggregate_id, tenant_number,
    correlation_id, changed_at_utc, failed_attempts, error_message, replay_due";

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
        timed(sqlx::query_as("SELECT * FROM inbox_summary()").fetch_one(self.pool())).await
    }

    /// Writes a small temporary file, to see whether the database's disk has room.
    ///
    /// # Errors
    /// If it has none, which [`is_write_refusal`](super::is_write_refusal) tells, or if the
    /// database is away.
    pub async fn probe_storage(&self) -> Result<(), Error> {
        timed(sqlx::query("SELECT outbox_probe_storage()").execute(self.pool()))
            .await
            .map(drop)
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
        timed(sqlx::query_scalar("SELECT outbox_event_types()").fetch_one(self.pool())).await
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
        let rows = self
            .search(&newest(Table::Outbox, filter, after, limit), OUTBOX_COLUMNS)
            .await?;
        Ok(Page::of(rows, limit, |row: &OutboxRow| {
            Cursor(row.occurred_at_utc, row.sequence)
        }))
    }

    /// One outbox row, with its payload.
    ///
    /// # Errors
    /// If the database is away.
    pub async fn outbox_message(&self, event_id: Uuid) -> Result<Option<OutboxRow>, Error> {
        let sql = format!(
            "SELECT {OUTBOX_COLUMNS}, payload_json AS payload FROM outbox_messages m {WITH_CLAIM} WHERE event_id = "
        );
        let mut query = sqlx::QueryBuilder::new(sql);
        query.push_bind(event_id);
        Ok(self.planned_afresh(query).await?.pop())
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
        let rows = self
            .search(
                &newest(Table::Inbox { consumer }, filter, after, limit),
                INBOX_COLUMNS,
            )
            .await?;
        Ok(Page::of(rows, limit, |row: &InboxRow| {
            Cursor(row.changed_at_utc, row.sequence)
        }))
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
        #[derive(sqlx::FromRow)]
        struct WithBody {
            #[sqlx(flatten)]
            row: InboxRow,
            body: Option<Vec<u8>>,
        }
        let mut query = sqlx::QueryBuilder::new(format!(
            "SELECT {INBOX_COLUMNS}, body FROM inbox_messages WHERE event_id = "
        ));
        query
            .push_bind(event_id)
            .push(" AND consumer = ")
            .push_bind(consumer);
        let shown = |body: Vec<u8>| {
            serde_json::from_slice(&body)
                .unwrap_or_else(|_| Value::from(String::from_utf8_lossy(&body)))
        };
        let found: Option<WithBody> = self.planned_afresh(query).await?.pop();
        Ok(found.map(|WithBody { row, body }| InboxRow {
            payload: body.map(shown),
            ..row
        }))
    }

    /// Lists what operators did, newest first, from before the record `before`.
    ///
    /// # Errors
    /// If the database is away.
    pub async fn audit(
        &self,
        before: Option<Uuid>,
        limit: usize,
    ) -> Result<Vec<AuditRecord>, Error> {
        let query =
            sqlx::query_as("SELECT * FROM outbox_audit WHERE id < $1 ORDER BY id DESC LIMIT $2");
        timed(
            query
                .bind(before.unwrap_or(Uuid::max()))
                .bind(sql_limit(limit))
                .fetch_all(self.pool()),
        )
        .await
    }

    /// Counts what [`outbox_messages`](Self::outbox_messages) lists.
    ///
    /// # Errors
    /// If the database is away.
    pub async fn count_outbox_messages(&self, filter: &Filter) -> Result<u64, Error> {
        self.count(&newest(Table::Outbox, filter, None, 0))
            .await
            .map(i64::unsigned_abs)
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
        self.count(&newest(Table::Inbox { consumer }, filter, None, 0))
            .await
            .map(i64::unsigned_abs)
    }

    /// Counts what [`audit`](Self::audit) lists.
    ///
    /// # Errors
    /// If the database is away.
    pub async fn count_audit(&self) -> Result<u64, Error> {
        let query = sqlx::query_scalar("SELECT count(*) FROM outbox_audit");
        timed(query.fetch_one(self.pool()))
            .await
            .map(i64::unsigned_abs)
    }
}

fn newest<'a>(
    table: Table<'a>,
    filter: &'a Filter,
    after: Option<Cursor>,
    limit: usize,
) -> Search<'a> {
    let statuses = if matches!(table, Table::Outbox) {
        OUTBOX_STATUSES
    } else {
        INBOX_STATUSES
    };
    Search {
        table,
        filter,
        statuses,
        after,
        oldest_first: false,
        limit: Some(limit + 1),
    }
}
