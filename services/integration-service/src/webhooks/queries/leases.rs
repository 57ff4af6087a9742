//! Who is sending to each endpoint. A lease gives one sender, on any replica, that right for a
//! while.

use std::time::Duration;

use sea_orm::{ConnectionTrait, FromQueryResult};
use unit_of_work::{Result, Unit, tenant_sql};
use uuid::Uuid;

use super::endpoints::lock_all_endpoints;
use crate::{queries::query_all_tenants, webhooks::model::WebhookId};

/// A sender that has not renewed its lease for this long is replaced.
pub const LEASE_DURATION: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, FromQueryResult)]
pub struct Lease {
    /// The endpoint's.
    pub id: WebhookId,
    pub tenant_id: i64,

    /// Tells this lease from a later one on the same endpoint.
    pub(super) holder: Uuid,
}

/// Leases the endpoints that have something due and no sender.
pub async fn lease_due_endpoints(db: &impl ConnectionTrait) -> Result<Vec<Lease>> {
    let sql = "SELECT *, $1 AS holder
               FROM webhooks_lease($1, $2)";
    let values = [Uuid::now_v7().into(), LEASE_DURATION.as_secs_f64().into()];
    query_all_tenants(db, sql, values).await
}

/// Keeps the tenant's senders from claiming until the unit ends. If one may have claimed an event
/// of these aggregates, this also waits until they have been kept from it for `time`.
pub async fn wait_for_senders(unit: &Unit, aggregate_ids: Vec<Uuid>, time: Duration) -> Result<()> {
    lock_all_endpoints(unit).await?;

    let sql = tenant_sql!("SELECT webhooks_outwait($1, $2, $3)");
    let values = [aggregate_ids.into(), time.as_secs_f64().into()];
    unit.run(sql, values).await?;
    Ok(())
}
