//! Reading back who changed an aggregate, and when.

use chrono::{DateTime, NaiveDate, Utc};
use sea_orm::FromQueryResult;
use serde::Serialize;
use unit_of_work::{Aggregate, KeyOf, TenantScope, tenant_sql};
use utoipa::ToSchema;
use uuid::Uuid;

use crate::{
    command::Empty,
    paging::{Listing, Page},
    problem::Problem,
    reader::Reader,
};

/// One change to a resource.
#[derive(FromQueryResult, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct HistoryEntry {
    /// The resource's version after the change.
    pub version: i64,
    /// The event that it raised, or else the change's own name.
    #[schema(example = "EmployeeUpdated")]
    pub action: String,
    pub at_utc: DateTime<Utc>,
    /// The day from which it counts, where that may differ from the day of `atUtc`.
    pub effective_on: Option<NaiveDate>,
    pub user_id: String,
    pub correlation_id: String,
    /// Each field that changed, with `from` and `to`.
    #[schema(value_type = Object, example = json!({"jobTitle": {"from": "Engineer", "to": "Staff Engineer"}}))]
    pub changes: serde_json::Value,
    /// A reason that was given, or an explanation. Only the role that may change the resource sees it.
    pub note: Option<String>,
}

impl Reader {
    /// An aggregate's changes, oldest first.
    pub async fn history<A: Aggregate>(
        &self,
        id: KeyOf<A>,
        listing: &Listing<Empty>,
    ) -> Result<Page<HistoryEntry>, Problem> {
        self.history_of(self.get::<A>(id).await?.aggregate_id(), listing)
            .await
    }

    /// The same for one that may have been deleted. It is empty for an id that the tenant never
    /// had.
    pub async fn history_of(
        &self,
        id: Uuid,
        listing: &Listing<Empty>,
    ) -> Result<Page<HistoryEntry>, Problem> {
        let sql = tenant_sql!(
            "SELECT version, action, at_utc, effective_on, user_id, correlation_id, changes, CASE WHEN $5 THEN note END AS note
             FROM history WHERE tenant_id = $1 AND aggregate_id = $2 AND version > $3 ORDER BY version LIMIT $4"
        );
        let after: i64 = listing.after()?.unwrap_or_default();
        let values = [
            id.into(),
            after.into(),
            (listing.limit as i64 + 1).into(),
            self.may_write.into(),
        ];
        let all =
            tenant_sql!("SELECT count(*) FROM history WHERE tenant_id = $1 AND aggregate_id = $2");
        let total = listing.total(self.count(all, [id.into()])).await?;
        Ok(Page {
            total,
            ..listing.page(self.query(sql, values).await?, |entry: &HistoryEntry| {
                entry.version
            })
        })
    }
}
