//! Taking people and secrets out of the answers that are stored under idempotency keys. Each key
//! stays, so a repeat still does nothing.

use sea_orm::FromQueryResult;
use serde_json::Value;
use uuid::Uuid;

use crate::{
    aggregate::{Aggregate, id_of, version_of},
    error::Result,
    rows::{Tenant, View},
    scope::TenantScope,
    sql::tenant_sql,
    unit::Unit,
};

const ERASED_MESSAGE: &str = "the message was removed when a person was erased";

impl Tenant {
    /// The tenant under which operators' answers are stored, since those span all tenants. No real
    /// tenant has this number.
    pub const NONE: Self = Self(0);
}

/// The context under which an answer that has a secret is [encrypted](crate::Key::encrypt).
pub fn answer_context(tenant_id: i64, user_id: &str, idempotency_key: &str) -> String {
    format!("answer\0{tenant_id}\0{user_id}\0{idempotency_key}")
}

#[derive(FromQueryResult)]
struct StoredAnswer {
    user_id: String,
    key: String,
    body: String,
}

impl Unit {
    /// Makes each stored answer with this record the record as it is now.
    pub(crate) async fn replace_answers<A: Aggregate>(&self, record: &A) -> Result<()> {
        // `+ 0` keeps the planner off the primary key, through which it would read all of the
        // tenant's answers.
        let sql = tenant_sql!(
            r#"UPDATE idempotency_keys
               SET body = $3, version = $4, encrypted_body = NULL
               WHERE substring(body FROM '"id":"([0-9a-f-]{36})"') = $2
                 AND version IS NOT NULL
                 AND tenant_id + 0 = $1"#
        );
        let values = [
            id_of(record).to_string().into(),
            serde_json::to_string(record)?.into(),
            version_of(record).into(),
        ];
        self.run(sql, values).await?;
        Ok(())
    }

    /// Makes each stored answer with this record repeat without its secret.
    pub async fn forget_answered_secrets<A: Aggregate>(&self, record: &A) -> Result<()> {
        let sql = tenant_sql!(
            r#"UPDATE idempotency_keys
               SET encrypted_body = NULL
               WHERE substring(body FROM '"id":"([0-9a-f-]{36})"') = $2
                 AND version IS NOT NULL
                 AND tenant_id + 0 = $1"#
        );
        self.run(sql, [id_of(record).to_string().into()]).await?;
        Ok(())
    }

    /// Strips the tenant's stored import reports down to their counts, rows and columns. Any
    /// message may name the person without their id, so all messages go.
    pub async fn forget_import_details(&self) -> Result<()> {
        let has_details = r#""(message|before)":"#.to_owned();
        self.rewrite_reports(self.tenant(), has_details, strip_import_details)
            .await
    }

    /// Takes these aggregates' events out of the stored answers to repairs.
    pub(crate) async fn forget_repaired_messages(&self, aggregates: &[Uuid]) -> Result<()> {
        let ids: Vec<String> = aggregates.iter().map(Uuid::to_string).collect();
        let strip_if_theirs = |row: &mut Value| {
            let is_theirs = match row["aggregateId"].as_str() {
                Some(id) => ids.iter().any(|erased| erased == id),
                // A message that is no event has no aggregate, and is only known to mention one.
                None => true,
            };
            if is_theirs {
                strip_event(row);
            }
        };
        self.rewrite_reports(Tenant::NONE, ids.join("|"), strip_if_theirs)
            .await
    }

    /// For a repair's answer that is about to be stored, and may have been read before an erasure
    /// that has ended since.
    pub async fn without_erased_event(&self, mut row: Value) -> Result<Value> {
        let is_stripped_already = row["payload"]["data"]["erased"] == true;
        if !is_stripped_already
            && let Some(id) = row["aggregateId"].as_str()
            && let Ok(id) = id.parse::<Uuid>()
            && self.is_redacted(id).await?
        {
            strip_event(&mut row);
        }
        Ok(row)
    }

    /// Changes the stored answers that are no record, and match a pattern.
    async fn rewrite_reports(
        &self,
        tenant: Tenant,
        pattern: String,
        change: impl Fn(&mut Value),
    ) -> Result<()> {
        let view = View::new(&*self.transaction, tenant);
        let read = tenant_sql!(
            "SELECT user_id, key, body
             FROM idempotency_keys
             WHERE tenant_id = $1 AND version IS NULL AND body IS NOT NULL AND body ~ $2
             FOR UPDATE"
        );
        let write = tenant_sql!(
            "UPDATE idempotency_keys
             SET body = $4
             WHERE tenant_id = $1 AND user_id = $2 AND key = $3"
        );

        let query = StoredAnswer::find_by_statement(view.statement(read, [pattern.into()]));
        for StoredAnswer { user_id, key, body } in query.all(&view.db).await? {
            let stored: Value = serde_json::from_str(&body)?;
            let mut report = stored.clone();
            change(&mut report);
            if report != stored {
                let values = [user_id.into(), key.into(), report.to_string().into()];
                self.execute(view.statement(write, values)).await?;
            }
        }
        Ok(())
    }
}

fn strip_import_details(report: &mut Value) {
    let Some(fields) = report.as_object_mut() else {
        return;
    };
    fields.remove("records");

    for (name, value) in fields {
        let Some(list) = value.as_array_mut() else {
            continue;
        };
        match name.as_str() {
            "changes" | "missing" => list.clear(),
            "errors" | "warnings" => {
                for error in list.iter_mut().filter_map(Value::as_object_mut) {
                    error.insert("message".to_owned(), ERASED_MESSAGE.into());
                    error.remove("remedies");
                }
            }
            _ => {}
        }
    }
}

/// Takes the payload and the errors out of an outbox or inbox row.
fn strip_event(row: &mut Value) {
    let Some(fields) = row.as_object_mut() else {
        return;
    };
    fields.remove("payload");
    if let Some(error) = fields.get_mut("errorMessage") {
        *error = Value::Null;
    }
    if let Some(Value::Array(deliveries)) = fields.get_mut("deliveries") {
        for delivery in deliveries {
            delivery["error"] = Value::Null;
        }
    }
}
