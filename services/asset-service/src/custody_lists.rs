//! Telling the employee service who answers for which asset, where it has not heard the assets' own
//! events.

use contracts::asset::{CustodyListed, ListedAsset};
use sea_orm::{DbBackend, FromQueryResult, Statement, sea_query::ExprTrait};
use service_host::Scheduler;
use shared_kernel::Republished;
use unit_of_work::{Result, Tenant, TenantScope, Unit, tenant_sql};

use crate::{
    db::{Context, asset},
    domain::{Asset, EmployeeId},
};

/// So many fit in one event.
const ASSETS_IN_A_LIST: usize = 1000;

pub fn listed(asset: &Asset) -> ListedAsset {
    ListedAsset {
        asset_id: asset.id.uuid(),
        version: asset.version,
        employee_id: asset.answerable().map(EmployeeId::uuid),
    }
}

/// Lists all that these people answer for, and `assets` beside that. Needs the inventory to itself.
pub async fn announce(
    unit: &Unit,
    people: Vec<EmployeeId>,
    mut assets: Vec<ListedAsset>,
    reason: Option<Republished>,
) -> Result<()> {
    let theirs = asset::HOLDER
        .is_any_of(people.clone())
        .or(asset::LOST_BY.is_any_of(people.clone()));
    assets.extend(
        unit.rows(asset::Entity)
            .filter(theirs)
            .all()
            .await?
            .iter()
            .map(listed),
    );
    // An event from a past that a rewind took may still arrive, and must not count as newer than
    // this.
    let floor = unit.version_floor().await?;
    for asset in &mut assets {
        asset.version = std::cmp::max(asset.version, floor - 1);
    }
    let mut employee_ids = Vec::from_iter(people.into_iter().map(EmployeeId::uuid));
    while !assets.is_empty() || !employee_ids.is_empty() {
        let rest = assets.split_off(assets.len().min(ASSETS_IN_A_LIST));
        let list = CustodyListed {
            employee_ids: std::mem::take(&mut employee_ids),
            assets,
        };
        unit.announce_alone(&list, reason).await?;
        assets = rest;
    }
    Ok(())
}

/// Works off the holders that a migration has left in `unlisted_holders`, and tells whether there
/// may be more.
pub async fn list_stored_holders(scheduler: Scheduler) -> Result<bool> {
    #[derive(FromQueryResult)]
    struct Unlisted {
        id: EmployeeId,
        tenant_id: i64,
    }
    let first = Statement::from_string(
        DbBackend::Postgres,
        "SELECT * FROM unlisted_holders LIMIT 1",
    );
    let Some(first) = Unlisted::find_by_statement(first)
        .one(scheduler.all_tenants())
        .await?
    else {
        return Ok(false);
    };
    let unit = scheduler.unit(Tenant(first.tenant_id)).await?;
    Context::exclusive(&unit).await?;
    let sql = tenant_sql!(
        "DELETE FROM unlisted_holders WHERE id IN (SELECT id FROM unlisted_holders WHERE tenant_id = $1 LIMIT 256) RETURNING *"
    );
    let people: Vec<Unlisted> = unit.query(sql, []).await?;
    announce(
        &unit,
        people.into_iter().map(|holder| holder.id).collect(),
        Vec::new(),
        None,
    )
    .await?;
    unit.commit().await.map(|()| true)
}
