//! Listing, once, the custodies that are older than the employee service's subscription to them.

use service_host::Scheduler;
use unit_of_work::Result;

use super::{lists, queries};
use crate::inventory::queries::locks::lock_inventory_exclusively;

/// Announces a batch of the holders that a migration has left in `unlisted_holders`, and tells
/// whether there may be more.
pub async fn list_stored_holders(scheduler: Scheduler) -> Result<bool> {
    let Some(tenant) = queries::tenant_with_unlisted_holders(scheduler.all_tenants()).await? else {
        return Ok(false);
    };

    let unit = scheduler.unit(tenant).await?;
    lock_inventory_exclusively(&unit).await?;
    let people = queries::take_unlisted_holders(&unit).await?;
    lists::announce(&unit, people, Vec::new(), None).await?;
    unit.commit().await?;
    Ok(true)
}
