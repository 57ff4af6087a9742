//! Who answers for which asset, as far as the asset service has said. Events may come in any order.

use chrono::{DateTime, Utc};
use contracts::asset::ListedAsset;
use unit_of_work::{Result, TenantScope, tenant_sql};
use uuid::Uuid;

use super::{Context, employee::EmployeeId};

/// What one event says of one asset.
pub struct CustodyNews {
    pub asset: ListedAsset,
    pub occurred_at: DateTime<Utc>,
}

impl Context<'_> {
    /// A rewind issues versions again, so a piece of news is stale only if its version and its time
    /// both say so.
    pub async fn keep_custody_news(&self, news: &[CustodyNews]) -> Result<()> {
        let sql = tenant_sql!(
            "INSERT INTO held_assets AS known (asset_id, tenant_id, employee_id, version, occurred_at_utc)
             SELECT DISTINCT ON (asset_id) asset_id, $1, nullif(employee_id, $6), version, occurred_at
             FROM unnest($2::uuid[], $3::uuid[], $4::bigint[], $5::timestamptz[])
                 AS news (asset_id, employee_id, version, occurred_at)
             ORDER BY asset_id, version DESC
             ON CONFLICT (asset_id, tenant_id) DO UPDATE
             SET employee_id = excluded.employee_id, version = excluded.version, occurred_at_utc = excluded.occurred_at_utc
             WHERE known.version < excluded.version OR known.occurred_at_utc < excluded.occurred_at_utc"
        );
        // An array parameter cannot hold a null, so the nil id stands for nobody.
        let nobody = Uuid::nil();
        let values = [
            Vec::from_iter(news.iter().map(|news| news.asset.asset_id)).into(),
            Vec::from_iter(
                news.iter()
                    .map(|news| news.asset.employee_id.unwrap_or(nobody)),
            )
            .into(),
            Vec::from_iter(news.iter().map(|news| news.asset.version)).into(),
            Vec::from_iter(news.iter().map(|news| news.occurred_at)).into(),
            nobody.into(),
        ];
        self.0.run(sql, values).await.map(drop)
    }

    /// Forgets what these people were said to answer for before an instant.
    pub async fn forget_custody_before(
        &self,
        employee_ids: Vec<Uuid>,
        instant: DateTime<Utc>,
    ) -> Result<()> {
        let sql = tenant_sql!(
            "UPDATE held_assets SET employee_id = NULL, occurred_at_utc = $3
             WHERE tenant_id = $1 AND employee_id = ANY ($2) AND occurred_at_utc < $3"
        );
        self.0
            .run(sql, [employee_ids.into(), instant.into()])
            .await
            .map(drop)
    }

    pub async fn count_assets_of(&self, employee_id: EmployeeId) -> Result<u64> {
        let sql = tenant_sql!(
            "SELECT count(*) FROM held_assets WHERE tenant_id = $1 AND employee_id = $2"
        );
        self.0.count(sql, [employee_id.into()]).await
    }
}
