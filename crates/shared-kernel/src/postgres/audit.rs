//! The audit trail of what operators did.
//!
//! A change and its record are one statement, so neither can be stored without the other. A repair
//! that works in batches has one record, whose count grows with each batch.

use serde_json::Value;
use sqlx::AssertSqlSafe;
use uuid::Uuid;

use super::{
    calls::{sql_integer, timed},
    rows::AuditRecord,
    store::PostgresStore,
};
use crate::{clock::new_id, error::Error};

/// An operator's request.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Repair {
    /// Who asks.
    pub user_id: String,

    /// Why.
    pub reason: String,

    /// Only count, and change nothing.
    pub dry_run: bool,
}

impl Repair {
    /// A request that is not a dry run.
    pub fn new(user_id: &str, reason: &str) -> Self {
        Self {
            user_id: user_id.to_owned(),
            reason: reason.to_owned(),
            dry_run: false,
        }
    }
}

/// What is written to the audit trail for one repair. The fields are as in [`AuditRecord`].
pub(super) struct AuditEntry<'a> {
    pub id: Uuid,
    pub repair: &'a Repair,
    pub side: &'static str,
    pub action: &'static str,
    pub event_id: Option<Uuid>,
    pub filter: Value,
}

impl<'a> AuditEntry<'a> {
    /// A new entry for a repair in the outbox that names no single event.
    pub fn in_outbox(repair: &'a Repair, action: &'static str, filter: Value) -> Self {
        Self {
            id: new_id(),
            repair,
            side: "outbox",
            action,
            event_id: None,
            filter,
        }
    }
}

/// An SQL expression that makes a change and counts the rows that it changed, with its parameters.
#[derive(Default)]
pub(super) struct Change<'a> {
    pub sql: &'a str,

    /// Its `$1`: the events, or the rewind, to change.
    pub ids: &'a [Uuid],

    /// Its `$2`: a consumer's or a queue's name.
    pub name: &'a str,
}

impl PostgresStore {
    /// Lists what operators did, newest first, from before the record `before`.
    ///
    /// # Errors
    /// If the database is away.
    pub async fn audit(
        &self,
        before: Option<Uuid>,
        limit: usize,
    ) -> Result<Vec<AuditRecord>, Error> {
        let sql = "
            SELECT *
            FROM outbox_audit
            WHERE id < $1
            ORDER BY id DESC
            LIMIT $2";
        let query = sqlx::query_as(sql)
            .bind(before.unwrap_or(Uuid::max()))
            .bind(sql_integer(limit));
        timed(query.fetch_all(self.pool())).await
    }

    /// Counts what [`audit`](Self::audit) lists.
    ///
    /// # Errors
    /// If the database is away.
    pub async fn count_audit(&self) -> Result<u64, Error> {
        let query = sqlx::query_scalar("SELECT count(*) FROM outbox_audit");
        let count: i64 = timed(query.fetch_one(self.pool())).await?;
        Ok(count.unsigned_abs())
    }

    /// Adds `matched` to the audit record `id`, for a republishing that the application carries out
    /// batch by batch.
    ///
    /// # Errors
    /// If the database is away.
    pub async fn note_republished(
        &self,
        id: Uuid,
        filter: Value,
        matched: i32,
        repair: &Repair,
    ) -> Result<(), Error> {
        let entry = AuditEntry {
            id,
            ..AuditEntry::in_outbox(repair, "republish", filter)
        };
        // The change is already made, so the expression is just its count.
        let change = Change {
            sql: &matched.to_string(),
            ..Change::default()
        };
        self.apply_audited(&change, &entry).await?;
        Ok(())
    }

    /// Makes a change, adds it to the audit trail if it changed any rows, and counts those.
    pub(super) async fn apply_audited(
        &self,
        change: &Change<'_>,
        entry: &AuditEntry<'_>,
    ) -> Result<i64, Error> {
        let sql = format!(
            "SELECT outbox_record_repair({}, $3, $4, $5, $6, $7, $8, $9)",
            change.sql
        );
        let query = sqlx::query_scalar(AssertSqlSafe(sql))
            .bind(change.ids)
            .bind(change.name)
            .bind(entry.id)
            .bind(&entry.repair.user_id)
            .bind(entry.side)
            .bind(entry.action)
            .bind(entry.event_id)
            .bind(&entry.filter)
            .bind(&entry.repair.reason);
        timed(query.fetch_one(self.pool())).await
    }
}
