//! The asset service's context: its queries and locks.
//!
//! Lock order: the tenant's inventory (shared, except for an import), holders in the order of their
//! ids, assets, requests. Whatever changes what a person holds or owes locks their holder first, so
//! that none of it races their clearance.

pub mod asset;
mod cleaning;
pub mod custody;
pub mod duplicates;
pub mod holder;
pub mod request;
pub mod starter_kit;

use sea_orm::{ColumnTrait, Condition};
use unit_of_work::{Error, Result, TenantScope, Tracked, Unit, text};

use self::{asset::AssetId, custody::CustodyEntries, holder::EmployeeId, request::RequestId};
use crate::domain::{Asset, AssetRequest, Holder, StarterKit};

const INVENTORY: &str = "inventory";

pub struct Context<'a>(pub &'a Unit);

impl<'a> Context<'a> {
    pub async fn open(unit: &'a Unit) -> Result<Self> {
        unit.lock_tenant_shared(INVENTORY)
            .await
            .map(|()| Self(unit))
    }

    /// For an import, which changes many holders' assets and so has the inventory to itself.
    pub async fn exclusive(unit: &'a Unit) -> Result<Self> {
        unit.lock_tenant(INVENTORY).await.map(|()| Self(unit))
    }

    /// Locks the holder of someone who may be given equipment.
    pub async fn lock_recipient(&self, employee_id: EmployeeId) -> Result<Tracked<Holder>> {
        let holder: Tracked<Holder> = self
            .0
            .try_lock(employee_id)
            .await?
            .ok_or_else(|| Holder::unknown("employeeId"))?;
        holder.require_employed()?;
        Ok(holder)
    }

    /// Locks an asset after whoever answers for it.
    pub async fn lock_with_holder(
        &self,
        asset_id: AssetId,
    ) -> Result<(Tracked<Asset>, Option<Tracked<Holder>>)> {
        let (asset, mut holders) = self.lock_with_holders(asset_id, None).await?;
        Ok((asset, holders.pop()))
    }

    /// Locks an asset after whoever answers for it and a `recipient`, where they are known.
    pub async fn lock_with_holders(
        &self,
        asset_id: AssetId,
        recipient: Option<EmployeeId>,
    ) -> Result<(Tracked<Asset>, Vec<Tracked<Holder>>)> {
        self.0.savepoint().await?;
        loop {
            let answerable = self.0.get::<Asset>(asset_id).await?.answerable();
            let involved = holder::ID.is_any_of(answerable.into_iter().chain(recipient));
            let holders = self
                .0
                .lock_all(self.0.rows(holder::Entity).filter(involved))
                .await?;
            let asset = self.0.lock::<Asset>(asset_id).await?;
            if asset.answerable() == answerable {
                return Ok((asset, holders));
            }
            // It changed hands meanwhile. Both locks are given up, to take the new holder's in the
            // right order.
            self.0.roll_back_to_savepoint().await?;
        }
    }

    pub async fn lock_assets_of(&self, holder: &Holder) -> Result<Vec<Tracked<Asset>>> {
        self.0
            .lock_all(
                self.0
                    .rows(asset::Entity)
                    .filter(asset::HOLDER.is(holder.id)),
            )
            .await
    }

    /// Oldest first.
    pub async fn lock_requests_of(&self, holder: &Holder) -> Result<Vec<Tracked<AssetRequest>>> {
        self.lock_requests(holder, None).await
    }

    /// Oldest first.
    pub async fn lock_pending_requests(
        &self,
        holder: &Holder,
    ) -> Result<Vec<Tracked<AssetRequest>>> {
        self.lock_requests(holder, Some(request::Status::Pending))
            .await
    }

    async fn lock_requests(
        &self,
        holder: &Holder,
        status: Option<request::Status>,
    ) -> Result<Vec<Tracked<AssetRequest>>> {
        let of_holder = self
            .0
            .rows(request::Entity)
            .filter(request::EMPLOYEE.is(holder.id));
        let mut requests: Vec<Tracked<AssetRequest>> = self
            .0
            .lock_all(of_holder.filter_if(status, |status| request::Column::Status.eq(status)))
            .await?;
        requests.sort_by_key(|request| request.created_at_utc);
        Ok(requests)
    }

    /// The request that an assignment fulfils: the one named, or else the oldest pending one of the
    /// asset's category.
    pub async fn lock_request_for(
        &self,
        asset: &Asset,
        holder: &Holder,
        named: Option<RequestId>,
    ) -> Result<Option<Tracked<AssetRequest>>> {
        let Some(id) = named else {
            return Ok(self
                .lock_pending_requests(holder)
                .await?
                .into_iter()
                .find(|request| request.is_for(asset)));
        };
        let request = self
            .0
            .try_lock::<AssetRequest>(id)
            .await?
            .filter(|request| request.employee_id == holder.id);
        let unknown = || Error::Invalid {
            code: "unknown_request",
            field: "requestId",
            message: "this employee has no such request".into(),
        };
        request.map(Some).ok_or_else(unknown)
    }

    /// The request that was fulfilled when an asset was checked out to its holder.
    pub async fn lock_request_fulfilled_by(
        &self,
        custody: &CustodyEntries,
    ) -> Result<Option<Tracked<AssetRequest>>> {
        let fulfilled = self
            .0
            .rows(request::Entity)
            .filter(request::EMPLOYEE.is(custody.employee_id))
            .filter(request::Column::AssetId.eq(custody.asset_id))
            // They may have had the same asset before, for another request.
            .filter(request::Column::UpdatedAtUtc.gte(custody.began_at));
        Ok(self.0.lock_all(fulfilled).await?.pop())
    }

    /// Raises `EquipmentRecovered` if a leaver now answers for nothing. Their assets must be saved
    /// first.
    pub async fn settle(&self, holder: &mut Tracked<Holder>) -> Result<()> {
        if holder.awaits_recovery() {
            let theirs = Condition::any()
                .add(asset::HOLDER.is(holder.id))
                .add(asset::LOST_BY.is(holder.id));
            // A database that is not the right one knows nothing of what they hold.
            if self
                .0
                .rows(asset::Entity)
                .filter(theirs)
                .one()
                .await?
                .is_none()
                && !self.0.is_foreign().await?
            {
                holder.apply(|holder| Ok(holder.recover()))?;
            }
        }
        self.0.save(holder).await
    }
}

/// The tenant's kit, or the one that every tenant starts with.
pub async fn starter_kit(scope: &impl TenantScope) -> Result<StarterKit> {
    Ok(scope
        .rows(starter_kit::Entity)
        .one()
        .await?
        .unwrap_or_else(|| StarterKit::standard(scope.tenant())))
}

/// Assets that have every word, in their own text or in their holder's name or number.
pub fn assets_matching(scope: &impl TenantScope, query: Option<&str>) -> Condition {
    let has = |word: &String| {
        let named = Condition::any()
            .add(text::holds("name_key", word))
            .add(text::holds("number_key", word));
        let holders = scope.rows(holder::Entity).filter(named).ids_subquery();
        Condition::any()
            .add(text::holds("search_text", word))
            .add(asset::Column::HolderId.in_subquery(holders))
    };
    text::words(query)
        .iter()
        .map(has)
        .fold(Condition::all(), Condition::add)
}
