//! The stored records that some rows of a file are about.

use std::collections::HashMap;

use sea_orm::ColumnTrait;
use service_host::Unit;
use unit_of_work::{Result, TenantScope, Tracked, any_of};

use super::row::Row;
use crate::{
    db::{asset, custody, holder, request},
    domain::{Asset, AssetId, AssetRequest, EmployeeId, Holder, custody::Span},
};

pub struct Known {
    /// By tag key.
    pub assets: HashMap<String, Tracked<Asset>>,
    /// Each asset's latest custody, which may have ended.
    pub custodies: HashMap<AssetId, Span>,
    pub holders: HashMap<EmployeeId, Holder>,
    /// Each holder's pending requests, oldest first.
    pub requests: HashMap<EmployeeId, Vec<Tracked<AssetRequest>>>,
}

impl Known {
    /// Holders are read without a lock: with the inventory locked, nothing else changes them.
    pub async fn load(unit: &Unit, rows: &[(usize, Row)], named: Vec<EmployeeId>) -> Result<Self> {
        let tagged =
            unit.rows(asset::Entity).filter(any_of("tag_key", rows.iter().map(|(_, row)| row.tag_key.clone())));
        let assets: Vec<Tracked<Asset>> = unit.lock_all(tagged).await?;
        let involved = holder::ID.is_any_of(assets.iter().filter_map(|asset| asset.answerable()).chain(named));
        let holders = unit.rows(holder::Entity).filter(involved).all().await?;

        let pending = unit.rows(request::Entity).filter(request::Column::Status.eq(request::Status::Pending));
        let mut pending: Vec<Tracked<AssetRequest>> =
            unit.lock_all(pending.filter(request::EMPLOYEE.is_any_of(holders.iter().map(|holder| holder.id)))).await?;
        pending.sort_by_key(|request| request.created_at_utc);
        let mut requests: HashMap<EmployeeId, Vec<_>> = HashMap::new();
        pending.into_iter().for_each(|request| requests.entry(request.employee_id).or_default().push(request));
        let ids = assets.iter().map(|asset| asset.id).collect();
        Ok(Self {
            custodies: custody::latest(unit, ids, |instant| unit.date_at(instant)).await?,
            assets: assets.into_iter().map(|asset| (asset.tag_key.clone(), asset)).collect(),
            holders: holders.into_iter().map(|holder| (holder.id, holder)).collect(),
            requests,
        })
    }
}
