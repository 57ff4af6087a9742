//! Taking old entries out of the feed.

use std::time::Duration;

use sea_orm::{ConnectionTrait, FromQueryResult};
use unit_of_work::{Result, Tenant, TenantScope, Unit, tenant_sql};

use super::{across_tenants, only, webhook};

/// The tenant's feed and webhooks wait while a batch is purged.
const BATCH: i32 = 2000;

/// The tenants whose oldest entry has that age.
pub async fn due(db: &impl ConnectionTrait, age: Duration) -> Result<Vec<Tenant>> {
    #[derive(FromQueryResult)]
    struct Due {
        tenant_id: i64,
    }
    let sql = "SELECT tenant_id FROM feed_heads h WHERE now() - make_interval(secs => $1)
                   > (SELECT added_at_utc FROM feed_entries e WHERE e.tenant_id = h.tenant_id AND number = purged_number + 1)";
    let due: Vec<Due> = across_tenants(db, sql, [age.as_secs_f64().into()]).await?;
    Ok(due.into_iter().map(|due| Tenant(due.tenant_id)).collect())
}

#[derive(FromQueryResult)]
pub struct Purge {
    pub purged: i64,
    /// Deliveries that were still owed.
    pub undelivered: i64,
}

pub async fn purge(unit: &Unit, age: Duration) -> Result<Purge> {
    unit.lock_all::<webhook::Model>(unit.rows(webhook::Entity))
        .await?;
    only(
        unit.query(
            tenant_sql!("SELECT * FROM feed_purge($1, $2, $3)"),
            [age.as_secs_f64().into(), BATCH.into()],
        )
        .await?,
    )
}
