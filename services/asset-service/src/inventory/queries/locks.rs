//! Locking the inventory and its assets, in the order that the crate's documentation gives.

use unit_of_work::{Result, TenantScope, Tracked, Unit};

use crate::{
    holders::model::{self as holder, EmployeeId, Holder},
    inventory::model::{Asset, AssetId, Entity, HOLDER},
};

const INVENTORY_LOCK: &str = "inventory";

/// The first lock of whatever changes custody. It waits for an import, but not for other requests.
pub async fn lock_inventory_shared(unit: &Unit) -> Result<()> {
    unit.lock_tenant_shared(INVENTORY_LOCK).await
}

/// For work that cannot lock the holders before the assets, such as an import.
pub async fn lock_inventory_exclusively(unit: &Unit) -> Result<()> {
    unit.lock_tenant(INVENTORY_LOCK).await
}

pub struct AssetWithHolder {
    pub asset: Tracked<Asset>,

    /// Whoever answered for the asset when it was locked.
    pub holder: Option<Tracked<Holder>>,
}

pub struct AssetWithHolders {
    pub asset: Tracked<Asset>,
    pub holders: Vec<Tracked<Holder>>,
}

/// Locks whoever answers for an asset, and then the asset.
pub async fn lock_with_holder(unit: &Unit, id: AssetId) -> Result<AssetWithHolder> {
    let AssetWithHolders { asset, mut holders } = lock_with_holders(unit, id, None).await?;
    Ok(AssetWithHolder {
        asset,
        holder: holders.pop(),
    })
}

/// Locks whoever answers for an asset and a `recipient`, where they are known, and then the asset.
pub async fn lock_with_holders(
    unit: &Unit,
    id: AssetId,
    recipient: Option<EmployeeId>,
) -> Result<AssetWithHolders> {
    unit.savepoint().await?;
    loop {
        let answerable = unit.get::<Asset>(id).await?.answerable();
        let is_involved = holder::ID.is_any_of(answerable.into_iter().chain(recipient));
        let involved = unit.rows(holder::Entity).filter(is_involved);

        let holders = unit.lock_all(involved).await?;
        let asset = unit.lock::<Asset>(id).await?;
        if asset.answerable() == answerable {
            return Ok(AssetWithHolders { asset, holders });
        }

        // The asset changed hands meanwhile. Both locks are given up, so that the new holder's is
        // taken in the right order.
        unit.roll_back_to_savepoint().await?;
    }
}

/// Locks the assets that someone holds.
pub async fn lock_assets_of(unit: &Unit, holder: &Holder) -> Result<Vec<Tracked<Asset>>> {
    let held = unit.rows(Entity).filter(HOLDER.is(holder.id));
    unit.lock_all(held).await
}
