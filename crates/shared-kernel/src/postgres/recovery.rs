//! Both sides of the [recovery protocol](crate::recovery). The messages pass as JSON to and from
//! the functions in `sql/checks.sql` and `sql/answers.sql`, which hold the rules.

use std::time::Duration;

use async_trait::async_trait;
use chrono::{DateTime, Utc};
use serde::{Serialize, de::DeserializeOwned};
use sqlx::FromRow;

use super::{calls::timed, store::PostgresStore};
use crate::{
    error::Error,
    recovery::{Answer, Check, DueCheck, InboxRecovery, OutboxRecovery, Reply},
};

/// The most receipts in a check, and the most events in its answer.
const PAGE_SIZE: i32 = 1000;

#[derive(FromRow)]
struct DueCheckRow {
    consumer: String,
    cutoff: DateTime<Utc>,
    body: String,
    is_repeat: bool,
}

#[async_trait]
impl OutboxRecovery for PostgresStore {
    async fn due_checks(
        &self,
        producer: &str,
        witnesses: &[String],
        interval: Duration,
    ) -> Result<Vec<DueCheck>, Error> {
        let query = sqlx::query_as("SELECT * FROM outbox_due_checks($1, $2, $3, $4)")
            .bind(producer)
            .bind(witnesses)
            .bind(interval.as_secs_f64())
            .bind(PAGE_SIZE);
        let rows: Vec<DueCheckRow> = timed(query.fetch_all(self.pool())).await?;

        let mut checks = Vec::with_capacity(rows.len());
        for row in rows {
            checks.push(DueCheck {
                consumer: row.consumer,
                cutoff: row.cutoff,
                check: from_json(&row.body)?,
                is_repeat: row.is_repeat,
            });
        }
        Ok(checks)
    }

    async fn note_reply(
        &self,
        producer: &str,
        consumer: &str,
        reply: &Reply,
        interval: Duration,
    ) -> Result<(), Error> {
        let query = sqlx::query("SELECT outbox_process_answer($1, $2, $3::text::jsonb, $4)")
            .bind(producer)
            .bind(consumer)
            .bind(to_json(reply)?)
            .bind(interval.as_secs_f64());
        timed(query.execute(self.pool())).await?;
        Ok(())
    }
}

#[async_trait]
impl InboxRecovery for PostgresStore {
    async fn answer_check(
        &self,
        consumer: &str,
        producer: &str,
        check: &Check,
    ) -> Result<Answer, Error> {
        let query = sqlx::query_scalar("SELECT inbox_answer_check($1, $2, $3::text::jsonb, $4)")
            .bind(consumer)
            .bind(producer)
            .bind(to_json(check)?)
            .bind(PAGE_SIZE);
        let answer: String = timed(query.fetch_one(self.pool())).await?;
        from_json(&answer)
    }
}

fn to_json(message: &impl Serialize) -> Result<String, Error> {
    serde_json::to_string(message).map_err(|error| Error::Store(error.into()))
}

fn from_json<T: DeserializeOwned>(json: &str) -> Result<T, Error> {
    serde_json::from_str(json).map_err(|error| Error::Store(error.into()))
}
