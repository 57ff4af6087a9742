//! `Idempotency-Key`. The key and its answer commit with the change, or not at all.

use axum::http::HeaderName;
use sea_orm::{ConnectionTrait, DbBackend, FromQueryResult, Statement, Value};
use sha2::{Digest, Sha256};

use super::reply::{Reply, Success};
use crate::{Error, Problem, Result, Scope, Unit};

pub(crate) const HEADER: HeaderName = HeaderName::from_static("idempotency-key");
const THIS_KEY: &str = "tenant_id = $1 AND user_id = $2 AND key = $3";
const EXPIRED: &str = "created_at_utc < now() - interval '24 hours'";

pub(crate) struct Key(String);

fn identity(unit: &Unit, key: &Key) -> [Value; 3] {
    [unit.tenant().0.into(), unit.origin.user_id.clone().into(), key.0.clone().into()]
}

/// Inserts the key before any other work, so that an overlapping request waits here for the first one's outcome.
pub(super) async fn take(unit: &Unit, key: String, target: &str, body: &[u8]) -> Result<Key, Reply> {
    let key = Key(key);
    let fingerprint = Sha256::new().chain_update(target).chain_update([0]).chain_update(body).finalize().to_vec();
    let values = || identity(unit, &key).into_iter().chain([fingerprint.clone().into()]);
    let insert = format!(
        "INSERT INTO idempotency_keys AS known (tenant_id, user_id, key, fingerprint) VALUES ($1, $2, $3, $4)
         ON CONFLICT (tenant_id, user_id, key) DO UPDATE SET fingerprint = $4, created_at_utc = now() WHERE known.{EXPIRED}"
    );
    if unit.execute(&insert, values()).await.map_err(Problem::from)? == 1 {
        return Ok(key);
    }
    let read = format!("SELECT location, version, body FROM idempotency_keys WHERE {THIS_KEY} AND fingerprint = $4");
    let read = Success::find_by_statement(Statement::from_sql_and_values(DbBackend::Postgres, read, values()));
    let message = "was already used for another request".to_owned();
    let reused = Error::Invalid { code: "idempotency_key_reused", field: "Idempotency-Key", message };
    Err(read.one(unit.db()).await.map_err(Problem::from)?.map_or(Reply::Refused(reused.into()), Reply::Repeated))
}

pub(super) async fn remember(unit: &Unit, key: &Key, answer: &Success) -> Result<()> {
    let sql = format!("UPDATE idempotency_keys SET location = $4, version = $5, body = $6 WHERE {THIS_KEY}");
    let answer = [answer.location.clone().into(), answer.version.into(), answer.body.clone().into()];
    unit.execute(&sql, identity(unit, key).into_iter().chain(answer)).await.map(drop)
}

pub(crate) async fn purge(db: &impl ConnectionTrait) -> Result<i64> {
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
