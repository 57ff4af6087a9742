//! `Idempotency-Key`: a repeated request gets the first one's answer, and changes nothing.
//!
//! A request claims its key by inserting a row, as the first step of its own transaction, and
//! stores its answer in that row as the last. So the key and the answer commit with the change, or
//! not at all. A repeat that overlaps the first request waits at its insert until that one has
//! ended.
//!
//! The row also has a fingerprint of the request's URL and body, which tells a repeat from another
//! request under the same key.

use axum::http::{HeaderMap, HeaderName};
use sea_orm::{ConnectionTrait, DatabaseTransaction, DbBackend, FromQueryResult, Statement, Value};
use sha2::{Digest, Sha256};
use unit_of_work::{Origin, Result, Unit, answer_context};

use crate::{input::token_header, problem::Problem, reply::Success};

pub const HEADER: HeaderName = HeaderName::from_static("idempotency-key");

const MAX_KEY_LENGTH: usize = 255;
const IS_THIS_KEY: &str = "tenant_id = $1 AND user_id = $2 AND key = $3";
const IS_EXPIRED: &str = "created_at_utc < now() - interval '24 hours'";

/// Each user has keys of their own.
pub(crate) struct IdempotencyKey {
    tenant_id: i64,
    user_id: String,
    text: String,
}

pub(crate) enum Claim {
    /// The key is new or has expired. The work is to be done, and its answer stored.
    New,

    /// The same request was answered before.
    Repeat(Success),

    /// The key belongs to another request.
    Reused,
}

#[derive(FromQueryResult)]
struct StoredAnswer {
    location: Option<String>,
    version: Option<i64>,

    /// It never has a secret.
    body: String,

    /// The body with its secret, if it has one that is not forgotten yet.
    encrypted_body: Option<Vec<u8>>,
}

impl IdempotencyKey {
    pub fn from_headers(headers: &HeaderMap, origin: &Origin) -> Result<Option<Self>, Problem> {
        let text = token_header(headers, HEADER.as_str(), MAX_KEY_LENGTH)?;
        Ok(text.map(|text| Self {
            tenant_id: origin.tenant.0,
            user_id: origin.user_id.clone(),
            text,
        }))
    }

    /// `target` is the request's path and query.
    pub async fn claim(
        &self,
        transaction: &DatabaseTransaction,
        unit: &Unit,
        target: &str,
        body: &[u8],
    ) -> Result<Claim> {
        let fingerprint = Sha256::new()
            .chain_update(target)
            .chain_update([0])
            .chain_update(body)
            .finalize()
            .to_vec();

        let sql = format!(
            "INSERT INTO idempotency_keys AS known (tenant_id, user_id, key, fingerprint)
             VALUES ($1, $2, $3, $4)
             ON CONFLICT (tenant_id, user_id, key) DO UPDATE
             SET fingerprint = $4, created_at_utc = now()
             WHERE known.{IS_EXPIRED}"
        );
        let insert = self.bind(sql, [fingerprint.clone().into()]);
        if transaction.execute_raw(insert).await?.rows_affected() == 1 {
            return Ok(Claim::New);
        }

        let sql = format!(
            "SELECT location, version, body, encrypted_body
             FROM idempotency_keys
             WHERE {IS_THIS_KEY} AND fingerprint = $4"
        );
        let select = self.bind(sql, [fingerprint.into()]);
        let Some(stored) = StoredAnswer::find_by_statement(select)
            .one(transaction)
            .await?
        else {
            return Ok(Claim::Reused);
        };

        let body_with_secret = match stored.encrypted_body {
            Some(encrypted) => unit
                .key()?
                .decrypt_text(&self.encryption_context(), &encrypted),
            None => None,
        };
        Ok(Claim::Repeat(Success {
            location: stored.location,
            version: stored.version,
            body: body_with_secret.unwrap_or(stored.body),
            body_without_secret: None,
        }))
    }

    pub async fn store_answer(
        &self,
        transaction: &DatabaseTransaction,
        unit: &Unit,
        answer: &Success,
    ) -> Result<()> {
        let plain_body = answer.body_without_secret.as_ref().unwrap_or(&answer.body);
        let encrypted_body = if answer.body_without_secret.is_some() {
            Some(
                unit.key()?
                    .encrypt(&self.encryption_context(), answer.body.as_bytes())?,
            )
        } else {
            None
        };

        let sql = format!(
            "UPDATE idempotency_keys
             SET location = $4, version = $5, body = $6, encrypted_body = $7
             WHERE {IS_THIS_KEY}"
        );
        let values = [
            answer.location.clone().into(),
            answer.version.into(),
            plain_body.clone().into(),
            encrypted_body.into(),
        ];
        transaction.execute_raw(self.bind(sql, values)).await?;
        Ok(())
    }

    fn encryption_context(&self) -> String {
        answer_context(self.tenant_id, &self.user_id, &self.text)
    }

    /// Binds this key as `$1` to `$3`, and `values` from `$4` on.
    fn bind(&self, sql: String, values: impl IntoIterator<Item = Value>) -> Statement {
        let key = [
            self.tenant_id.into(),
            self.user_id.clone().into(),
            self.text.clone().into(),
        ];
        Statement::from_sql_and_values(DbBackend::Postgres, sql, key.into_iter().chain(values))
    }
}

/// Deletes the expired keys, a batch at a time, and counts them.
pub async fn purge(db: &impl ConnectionTrait) -> Result<i64> {
    let sql = format!(
        "DELETE FROM idempotency_keys
         WHERE ctid = ANY (ARRAY(
             SELECT ctid
             FROM idempotency_keys
             WHERE {IS_EXPIRED}
             LIMIT 1000
             FOR UPDATE SKIP LOCKED
         ))"
    );

    let mut purged = 0;
    loop {
        let rows = db.execute_unprepared(&sql).await?.rows_affected();
        if rows == 0 {
            return Ok(purged);
        }
        purged += rows.cast_signed();
    }
}
