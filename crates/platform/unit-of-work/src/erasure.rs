//! Taking a person out of what every service keeps beside its records: the history, stored answers
//! and stored events.

use sea_orm::FromQueryResult;
use shared_kernel::{Proof, Redaction, postgres::erasure};
use uuid::Uuid;

use crate::{
    aggregate::Aggregate, error::Result, scope::TenantScope, sql::tenant_sql, text, unit::Unit,
};

/// An aggregate that holds personal data.
pub trait Personal: Aggregate {
    /// The fields whose values its history keeps through an erasure, by their JSON names. Of any
    /// other it keeps only that it changed.
    const IMPERSONAL: &'static [&'static str];

    /// The action that erases it. That entry's note stays.
    const ERASURE: Option<&'static str> = None;
}

#[derive(FromQueryResult)]
struct Text {
    text: String,
}

impl Unit {
    /// Clears the history of records that were just erased and saved. Their stored answers become
    /// the records as they are now, so that a repeated request still does nothing.
    pub async fn forget<'a, A: Personal>(
        &self,
        records: impl IntoIterator<Item = &'a A>,
    ) -> Result<()> {
        let records: Vec<&A> = records.into_iter().collect();
        let ids: Vec<Uuid> = records.iter().map(|record| record.aggregate_id()).collect();
        let impersonal = to_strings(A::IMPERSONAL);
        let erasure_action = A::ERASURE.map(String::from);

        let sql = tenant_sql!(
            r#"UPDATE history
               SET note = CASE action WHEN $4 THEN note END,
                   changes = coalesce((
                       SELECT json_object_agg(
                           key,
                           CASE WHEN key = ANY ($3) THEN value ELSE '{"from": null, "to": null}' END
                       )
                       FROM json_each(changes)
                   ), '{}')
               WHERE tenant_id = $1 AND aggregate_id = ANY ($2)"#
        );
        self.run(sql, [ids.into(), impersonal.into(), erasure_action.into()])
            .await?;

        for record in records {
            self.replace_answers(record).await?;
        }
        Ok(())
    }

    /// Each value that these fields of an aggregate have ever had, by their JSON names.
    pub async fn past_values(&self, id: impl Into<Uuid>, fields: &[&str]) -> Result<Vec<String>> {
        let id: Uuid = id.into();
        let sql = tenant_sql!(
            "SELECT DISTINCT text
             FROM history,
                 unnest($3::text[]) field,
                 LATERAL (SELECT changes -> field ->> 'to') value (text)
             WHERE tenant_id = $1 AND aggregate_id = $2 AND text IS NOT NULL"
        );
        let values: Vec<Text> = self
            .query(sql, [id.into(), to_strings(fields).into()])
            .await?;
        Ok(values.into_iter().map(|value| value.text).collect())
    }

    /// The reason for an erasure, without any word that these fields of the aggregate have ever
    /// had.
    pub async fn without_names(
        &self,
        reason: &str,
        id: impl Into<Uuid>,
        fields: &[&str],
    ) -> Result<String> {
        let names = self.past_values(id, fields).await?;
        Ok(text::without_words(
            reason,
            names.iter().map(String::as_str),
        ))
    }

    /// Makes the receipts of the events that were just saved, from `from_version` on, the proof of
    /// the aggregate's erasure. Whoever was owed any event of the `involved` aggregates must
    /// answer.
    pub async fn await_proof(
        &self,
        id: impl Into<Uuid>,
        from_version: i64,
        involved: Vec<Uuid>,
    ) -> Result<()> {
        let sql = tenant_sql!(
            "SELECT action AS text
             FROM history
             WHERE tenant_id = $1 AND aggregate_id = ANY ($2)
             UNION
             SELECT event_type
             FROM outbox_lost_events_of($1)
             WHERE aggregate_id = ANY ($2)"
        );
        let actions: Vec<Text> = self.query(sql, [involved.clone().into()]).await?;
        let event_types: Vec<String> = actions.into_iter().map(|action| action.text).collect();

        erasure::await_proof(
            &self.transaction,
            &self.database.outbox,
            id.into(),
            from_version,
            &event_types,
            &involved,
        )
        .await?;
        Ok(())
    }

    /// As [`erasure::redact`], and also where an operator's stored answer shows one of those
    /// events.
    pub async fn redact(&self, aggregates: &[Uuid], redaction: &Redaction) -> Result<()> {
        erasure::redact(&self.transaction, aggregates, redaction).await?;
        self.forget_repaired_messages(aggregates).await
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

fn to_strings(fields: &[&str]) -> Vec<String> {
    fields.iter().copied().map(String::from).collect()
}
