//! `Idempotency-Key`. The key and its answer commit with the change, or not at all.

use axum::http::HeaderName;
use sea_orm::{ConnectionTrait, DatabaseTransaction, DbBackend, FromQueryResult, Statement, Value};
use sha2::{Digest, Sha256};
use unit_of_work::{Origin, Result};

use crate::reply::Success;

pub const HEADER: HeaderName = HeaderName::from_static("idempotency-key");
const THIS_KEY: &str = "tenant_id = $1 AND user_id = $2 AND key = $3";
const EXPIRED: &str = "created_at_utc < now() - interval '24 hours'";

pub(crate) struct Key([Value; 3]);

pub(crate) enum Use {
    /// The work is to be done, and its answer remembered.
    Fresh,
    Stored(Success),
    /// The key is another request's.
    Reused,
}

impl Key {
    pub fn new(origin: &Origin, key: String) -> Self {
        Self([origin.tenant.0.into(), origin.user_id.clone().into(), key.into()])
    }

    fn statement(&self, sql: String, values: impl IntoIterator<Item = Value>) -> Statement {
        Statement::from_sql_and_values(DbBackend::Postgres, sql, self.0.clone().into_iter().chain(values))
    }

    /// Inserts the key before any other work, so that an overlapping request waits here for the first one's outcome.
    pub async fn take(&self, transaction: &DatabaseTransaction, target: &str, body: &[u8]) -> Result<Use> {
        let fingerprint = Sha256::new().chain_update(target).chain_update([0]).chain_update(body).finalize().to_vec();
        let insert = format!(
            "INSERT INTO idempotency_keys AS known (tenant_id, user_id, key, fingerprint) VALUES ($1, $2, $3, $4)
             ON CONFLICT (tenant_id, user_id, key) DO UPDATE SET fingerprint = $4, created_at_utc = now() WHERE known.{EXPIRED}"
        );
        if transaction.execute_raw(self.statement(insert, [fingerprint.clone().into()])).await?.rows_affected() == 1 {
            return Ok(Use::Fresh);
        }
        let read =
            format!("SELECT location, version, body FROM idempotency_keys WHERE {THIS_KEY} AND fingerprint = $4");
        let stored = Success::find_by_statement(self.statement(read, [fingerprint.into()])).one(transaction).await?;
        Ok(stored.map_or(Use::Reused, Use::Stored))
    }

    pub async fn remember(&self, transaction: &DatabaseTransaction, answer: &Success) -> Result<()> {
        let sql = format!("UPDATE idempotency_keys SET location = $4, version = $5, body = $6 WHERE {THIS_KEY}");
        let answer = [answer.location.clone().into(), answer.version.into(), answer.body.clone().into()];
        Ok(transaction.execute_raw(self.statement(sql, answer)).await.map(drop)?)
    }
}

/// Deletes the expired keys, and counts them.
pub async fn purge(db: &impl ConnectionTrait) -> Result<i64> {
    let sql = format!(
        "DELETE FROM idempotency_keys
         WHERE ctid = ANY (ARRAY(SELECT ctid FROM idempotency_keys WHERE {EXPIRED} LIMIT 1000 FOR UPDATE SKIP LOCKED))"
    );
    let mut purged = 0;
    while let rows @ 1.. = db.execute_unprepared(&sql).await?.rows_affected() {
        purged += rows.cast_signed();
    }
    Ok(purged)
}
