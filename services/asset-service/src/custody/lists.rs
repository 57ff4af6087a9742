//! The event `CustodyListed`, which tells the employee service who answers for which asset.
//!
//! That service normally learns it from each asset's own events. A list stands in for those that it
//! has not had: they are older than its subscription, were discarded, or were lost in a restore.

use std::mem;

use contracts::asset::{CustodyListed, ListedAsset};
use shared_kernel::Republished;
use unit_of_work::{Result, Unit};

use crate::{
    holders::model::EmployeeId,
    inventory::{model::Asset, queries::search::answered_for_by},
};

/// So many fit in one event.
const MAX_ASSETS_PER_LIST: usize = 1000;

pub fn listed(asset: &Asset) -> ListedAsset {
    ListedAsset {
        asset_id: asset.id.uuid(),
        version: asset.version,
        employee_id: asset.answerable().map(EmployeeId::uuid),
    }
}

/// Lists `assets`, and all that these `people` answer for. The inventory must be locked
/// exclusively.
pub async fn announce(
    unit: &Unit,
    people: Vec<EmployeeId>,
    mut assets: Vec<ListedAsset>,
    reason: Option<Republished>,
) -> Result<()> {
    let theirs = answered_for_by(unit, &people).await?;
    assets.extend(theirs.iter().map(listed));

    // An event from a past that a rewind took may still arrive, and must not count as newer than
    // this list.
    let floor = unit.version_floor().await?;
    for asset in &mut assets {
        asset.version = asset.version.max(floor - 1);
    }

    // Only the first list names the people.
    let mut employee_ids: Vec<_> = people.into_iter().map(EmployeeId::uuid).collect();
    while !assets.is_empty() || !employee_ids.is_empty() {
        let rest = assets.split_off(assets.len().min(MAX_ASSETS_PER_LIST));
        let list = CustodyListed {
            employee_ids: mem::take(&mut employee_ids),
            assets,
        };
        unit.announce_alone(&list, reason).await?;
        assets = rest;
    }
    Ok(())
}
