//! Taking a person out of what every service keeps beside its records: the history, stored answers and stored events.

use sea_orm::FromQueryResult;
use serde_json::Value;
use shared_kernel::{Proof, Redaction, postgres::erasure};
use uuid::Uuid;

use crate::{
    aggregate::{Aggregate, id_of, version_of},
    error::Result,
    scope::TenantScope,
    sql::tenant_sql,
    text,
    unit::Unit,
};

/// An aggregate that holds personal data.
pub trait Personal: Aggregate {
    /// The fields whose values its history keeps through an erasure, by their JSON names. Of any other it keeps only that
    /// it changed.
    const IMPERSONAL: &'static [&'static str];

    /// The action that erases it. That entry's note stays.
    const ERASURE: Option<&'static str> = None;
}

#[derive(FromQueryResult)]
struct Text {
    text: String,
}

const ERASED_MESSAGE: &str = "the message was removed when a person was erased";

impl Unit {
    /// Clears the history of records that were just erased and saved. Their stored answers become the records as they are
    /// now, so that a repeated request still does nothing.
    pub async fn forget<'a, A: Personal>(&self, records: impl IntoIterator<Item = &'a A>) -> Result<()> {
        let records: Vec<&A> = records.into_iter().collect();
        let ids: Vec<Uuid> = records.iter().map(|record| record.aggregate_id()).collect();
        let kept: Vec<String> = A::IMPERSONAL.iter().map(|field| (*field).to_owned()).collect();
        let history = tenant_sql!(
            r#"UPDATE history SET note = CASE action WHEN $4 THEN note END, changes = coalesce((
                   SELECT json_object_agg(key, CASE WHEN key = ANY ($3) THEN value ELSE '{"from": null, "to": null}' END) FROM json_each(changes)
               ), '{}')
               WHERE tenant_id = $1 AND aggregate_id = ANY ($2)"#
        );
        self.run(history, [ids.into(), kept.into(), A::ERASURE.map(String::from).into()]).await?;
        for record in records {
            // The sum keeps the planner off the primary key, through which it would read all of the tenant's answers.
            let answers = tenant_sql!(
                r#"UPDATE idempotency_keys SET body = $3, version = $4
                   WHERE substring(body FROM '"id":"([0-9a-f-]{36})"') = $2 AND version IS NOT NULL AND tenant_id + 0 = $1"#
            );
            let (id, body) = (id_of(record).to_string(), serde_json::to_string(record)?);
            self.run(answers, [id.into(), body.into(), version_of(record).into()]).await?;
        }
        Ok(())
    }

    /// Leaves the tenant's stored import reports their counts and places. Any message may name the person, with no id.
    pub async fn forget_import_details(&self) -> Result<()> {
        #[derive(FromQueryResult)]
        struct Stored {
            user_id: String,
            key: String,
            body: String,
        }
        let read = tenant_sql!(
            r#"SELECT user_id, key, body FROM idempotency_keys
               WHERE tenant_id = $1 AND version IS NULL AND body IS NOT NULL AND body ~ '"(message|before)":' FOR UPDATE"#
        );
        for Stored { user_id, key, body } in self.query(read, []).await? {
            let write =
                tenant_sql!("UPDATE idempotency_keys SET body = $4 WHERE tenant_id = $1 AND user_id = $2 AND key = $3");
            let report = without_details(serde_json::from_str(&body)?).to_string();
            if report != body {
                self.run(write, [user_id.into(), key.into(), report.into()]).await?;
            }
        }
        Ok(())
    }

    /// The reason for an erasure, without any word that these fields of the aggregate have ever had.
    pub async fn without_names(&self, reason: &str, id: impl Into<Uuid>, fields: &[&str]) -> Result<String> {
        let sql = tenant_sql!(
            "SELECT DISTINCT text FROM history, unnest($3::text[]) field, LATERAL (SELECT changes -> field ->> 'to') value (text)
             WHERE tenant_id = $1 AND aggregate_id = $2 AND text IS NOT NULL"
        );
        let fields: Vec<String> = fields.iter().map(|field| (*field).to_owned()).collect();
        let names: Vec<Text> = self.query(sql, [id.into().into(), fields.into()]).await?;
        Ok(text::without_words(reason, names.iter().map(|name| name.text.as_str())))
    }

    /// Makes the receipts of the events that were just saved, from `from_version` on, the proof of the aggregate's erasure.
    /// Whoever was owed any event of the `involved` aggregates must answer.
    pub async fn await_proof(&self, id: impl Into<Uuid>, from_version: i64, involved: Vec<Uuid>) -> Result<()> {
        let sql =
            tenant_sql!("SELECT DISTINCT action AS text FROM history WHERE tenant_id = $1 AND aggregate_id = ANY ($2)");
        let actions: Vec<Text> = self.query(sql, [involved.into()]).await?;
        let types: Vec<String> = actions.into_iter().map(|action| action.text).collect();
        Ok(erasure::await_proof(&self.transaction, &self.database.outbox, id.into(), from_version, &types).await?)
    }

    /// See [`erasure::redact`].
    pub async fn redact(&self, aggregates: &[Uuid], redaction: &Redaction) -> Result<()> {
        Ok(erasure::redact(&self.transaction, aggregates, redaction).await?)
    }

    /// See [`erasure::is_redacted`].
    pub async fn is_redacted(&self, aggregate: impl Into<Uuid>) -> Result<bool> {
        Ok(erasure::is_redacted(&self.transaction, aggregate.into()).await?)
    }

    /// See [`erasure::proof`].
    pub async fn proof(&self, aggregate: impl Into<Uuid>) -> Result<Option<Proof>> {
        Ok(erasure::proof(&*self.transaction, aggregate.into()).await?)
    }

    /// See [`erasure::lost_erasures`].
    pub async fn lost_erasures(&self, aggregates: &[Uuid]) -> Result<Vec<Uuid>> {
        Ok(erasure::lost_erasures(&*self.transaction, Some(self.tenant().0), aggregates).await?)
    }
}

fn without_details(mut report: Value) -> Value {
    let Some(fields) = report.as_object_mut() else { return report };
    fields.remove("records");
    for (name, list) in fields.iter_mut().filter_map(|(name, value)| Some((name, value.as_array_mut()?))) {
        match name.as_str() {
            "changes" => list.clear(),
            "errors" | "warnings" => list.iter_mut().for_each(|remark| remark["message"] = ERASED_MESSAGE.into()),
            _ => {}
        }
    }
    report
}
