//! Inserting events into the outbox, in the application's transaction.

use async_trait::async_trait;
use sea_orm::{ConnectionTrait, DatabaseTransaction, DbBackend, Statement, Value};

use crate::{
    error::Error,
    store::{OutboxWriter, StagedMessage},
};

const INSERT: &str = "INSERT INTO outbox_messages (
        id, event_id, event_type, payload_json, traceparent, tracestate,
        occurred_at_utc, correlation_id, tenant_id, source_service, consumers
    )
    VALUES ";

const COLUMN_COUNT: usize = 11;

/// The number of `payload_json` among the columns, from 1. It is bound as text.
const PAYLOAD_COLUMN: usize = 4;

const MAX_ROWS_PER_INSERT: usize = 256;

#[async_trait]
impl OutboxWriter for DatabaseTransaction {
    async fn append(&self, rows: Vec<StagedMessage>) -> Result<(), Error> {
        let mut rows = rows.into_iter();
        while rows.len() > 0 {
            // Each insert takes a power of two, so that a connection prepares few statements.
            let row_count = 1 << rows.len().min(MAX_ROWS_PER_INSERT).ilog2();
            let sql = insert_sql(row_count);
            let values = rows.by_ref().take(row_count).flat_map(values_of);

            let statement = Statement::from_sql_and_values(DbBackend::Postgres, sql, values);
            self.execute_raw(statement).await?;
        }
        Ok(())
    }
}

fn insert_sql(row_count: usize) -> String {
    let tuples: Vec<String> = (0..row_count).map(placeholders_of_row).collect();
    format!("{INSERT}{}", tuples.join(","))
}

/// Such as `($12,$13,$14,$15::text::jsonb,…,$22)` for the row with the index 1.
fn placeholders_of_row(row_index: usize) -> String {
    let mut placeholders = Vec::with_capacity(COLUMN_COUNT);
    for column in 1..=COLUMN_COUNT {
        let number = row_index * COLUMN_COUNT + column;
        let cast = match column {
            PAYLOAD_COLUMN => "::text::jsonb",
            _ => "",
        };
        placeholders.push(format!("${number}{cast}"));
    }
    format!("({})", placeholders.join(","))
}

/// A row's values, in the order of the columns in [`INSERT`].
fn values_of(row: StagedMessage) -> [Value; COLUMN_COUNT] {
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
}
