//! Reads back who changed an aggregate, and when.

use api_types::common::{Empty, HistoryEntry, Page};
use chrono::{DateTime, NaiveDate, Utc};
use futures_util::future::BoxFuture;
use sea_orm::FromQueryResult;
use unit_of_work::{Aggregate, KeyOf, TenantScope, tenant_sql};
use uuid::Uuid;

use crate::{paging::Listing, problem::Problem, reader::Reader};

/// A row of the table `history`.
#[derive(FromQueryResult)]
pub(crate) struct HistoryRow {
    version: i64,
    action: String,
    at_utc: DateTime<Utc>,
    effective_on: Option<NaiveDate>,
    user_id: String,
    correlation_id: String,
    changes: serde_json::Value,
    note: Option<String>,
}

impl From<HistoryRow> for HistoryEntry {
    fn from(row: HistoryRow) -> Self {
        Self {
            version: row.version,
            action: row.action,
            at_utc: row.at_utc,
            effective_on: row.effective_on,
            user_id: row.user_id,
            correlation_id: row.correlation_id,
            changes: row.changes,
            note: row.note,
        }
    }
}

impl Reader {
    /// An aggregate's changes, oldest first.
    pub async fn history<A: Aggregate>(
        &self,
        id: KeyOf<A>,
        listing: &Listing<Empty>,
    ) -> Result<Page<HistoryEntry>, Problem> {
        let aggregate_id = self.get::<A>(id).await?.aggregate_id();
        self.history_of(aggregate_id, listing).await
    }

    /// As [`history`](Self::history), for an aggregate that may have been deleted. The page is
    /// empty for an id that the tenant never had.
    pub fn history_of<'a>(
        &'a self,
        id: Uuid,
        listing: &'a Listing<Empty>,
    ) -> BoxFuture<'a, Result<Page<HistoryEntry>, Problem>> {
        Box::pin(self.read_history(id, listing))
    }

    async fn read_history(
        &self,
        id: Uuid,
        listing: &Listing<Empty>,
    ) -> Result<Page<HistoryEntry>, Problem> {
        let after_version: i64 = listing.after()?.unwrap_or_default();

        let count = tenant_sql!(
            "SELECT count(*)
             FROM history
             WHERE tenant_id = $1 AND aggregate_id = $2"
        );
        let total = listing.total(self.count(count, [id.into()])).await?;

        let select = tenant_sql!(
            "SELECT version, action, at_utc, effective_on, user_id, correlation_id, changes,
                    CASE WHEN $5 THEN note END AS note
             FROM history
             WHERE tenant_id = $1 AND aggregate_id = $2 AND version > $3
             ORDER BY version
             LIMIT $4"
        );
        let values = [
            id.into(),
            after_version.into(),
            (listing.limit as i64 + 1).into(),
            self.may_write.into(),
        ];
        let rows: Vec<HistoryRow> = self.query(select, values).await?;

        let page = listing.page(rows, |row| row.version);
        Ok(Page {
            total,
            ..page.map(HistoryEntry::from)
        })
    }
}
