//! `Idempotency-Key`. The key and its answer commit with the change, or not at all.

use axum::http::HeaderName;
use sea_orm::{ConnectionTrait, DatabaseTransaction, DbBackend, FromQueryResult, Statement, Value};
use sha2::{Digest, Sha256};
use unit_of_work::{Origin, Result, Unit, answer_context};

use crate::reply::Success;

pub const HEADER: HeaderName = HeaderName::from_static("idempotency-key");
const THIS_KEY: &str = "tenant_id = $1 AND user_id = $2 AND key = $3";
const EXPIRED: &str = "created_at_utc < now() - interval '24 hours'";

pub(crate) struct Key {
    tenant_id: i64,
    user_id: String,
    text: String,
}

#[derive(FromQueryResult)]
struct StoredAnswer {
    location: Option<String>,
    version: Option<i64>,
    body: String,
    encrypted_body: Option<Vec<u8>>,
}

pub(crate) enum Use {
    /// The work is to be done, and its answer remembered.
    Fresh,
    Stored(Success),
    /// The key is another request's.
    Reused,
}

impl Key {
    pub fn new(origin: &Origin, text: String) -> Self {
        Self {
            tenant_id: origin.tenant.0,
            user_id: origin.user_id.clone(),
            text,
        }
    }

    fn context(&self) -> String {
        answer_context(self.tenant_id, &self.user_id, &self.text)
    }

    fn statement(&self, sql: String, values: impl IntoIterator<Item = Value>) -> Statement {
        let key = [
            self.tenant_id.into(),
            self.user_id.clone().into(),
            self.text.clone().into(),
        ];
        Statement::from_sql_and_values(DbBackend::Postgres, sql, key.into_iter().chain(values))
    }

    /// Inserts the key before any other work, so that an overlapping request waits here for the
    /// first one's outcome.
    pub async fn take(
        &self,
        transaction: &DatabaseTransaction,
        unit: &Unit,
        target: &str,
        body: &[u8],
    ) -> Result<Use> {
        let fingerprint = Sha256::new()
            .chain_update(target)
            .chain_update([0])
            .chain_update(body)
            .finalize()
            .to_vec();
        let insert = format!(
            "INSERT INTO idempotency_keys AS known (tenant_id, user_id, key, fingerprint) VALUES ($1, $2, $3, $4)
             ON CONFLICT (tenant_id, user_id, key) DO UPDATE SET fingerprint = $4, created_at_utc = now() WHERE known.{EXPIRED}"
        );
        if transaction
            .execute_raw(self.statement(insert, [fingerprint.clone().into()]))
            .await?
            .rows_affected()
            == 1
        {
            return Ok(Use::Fresh);
        }
        let read = format!(
            "SELECT location, version, body, encrypted_body FROM idempotency_keys WHERE {THIS_KEY} AND fingerprint = $4"
        );
        let found = StoredAnswer::find_by_statement(self.statement(read, [fingerprint.into()]))
            .one(transaction)
            .await?;
        let Some(StoredAnswer {
            location,
            version,
            body,
            encrypted_body,
        }) = found
        else {
            return Ok(Use::Reused);
        };
        let whole = match encrypted_body {
            Some(encrypted) => unit.key()?.decrypt_text(&self.context(), &encrypted),
            None => None,
        };
        Ok(Use::Stored(Success {
            location,
            version,
            body: whole.unwrap_or(body),
            body_without_secret: None,
        }))
    }

    pub async fn remember(
        &self,
        transaction: &DatabaseTransaction,
        unit: &Unit,
        answer: &Success,
    ) -> Result<()> {
        let (body, encrypted_body) = match &answer.body_without_secret {
            Some(plain) => (
                plain,
                Some(
                    unit.key()?
                        .encrypt(&self.context(), answer.body.as_bytes())?,
                ),
            ),
            None => (&answer.body, None),
        };
        let sql = format!(
            "UPDATE idempotency_keys SET location = $4, version = $5, body = $6, encrypted_body = $7 WHERE {THIS_KEY}"
        );
        let values = [
            answer.location.clone().into(),
            answer.version.into(),
            body.clone().into(),
            encrypted_body.into(),
        ];
        Ok(transaction
            .execute_raw(self.statement(sql, values))
            .await
            .map(drop)?)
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
