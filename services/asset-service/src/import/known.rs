//! The stored records that some rows of a file are about.

use std::collections::HashMap;

use sea_orm::{ColumnTrait, Condition};
use service_host::{
    Unit,
    sheet::{Directory, Found},
};
use unit_of_work::{Error, Result, TenantScope, Tracked, any_of, text};

use super::row::Row;
use crate::{
    db::{asset, holder, request},
    domain::{Asset, AssetRequest, EmployeeId, Holder},
};

pub struct Known {
    /// By tag key.
    pub assets: HashMap<String, Tracked<Asset>>,
    pub holders: HashMap<EmployeeId, Holder>,
    /// Each holder's pending requests, oldest first.
    pub requests: HashMap<EmployeeId, Vec<Tracked<AssetRequest>>>,
    directory: Directory<EmployeeId>,
}

impl Known {
    /// Holders are read without a lock: with the inventory locked, nothing else changes them.
    pub async fn load(unit: &Unit, rows: &[(usize, Row)]) -> Result<Self> {
        let tagged =
            unit.rows(asset::Entity).filter(any_of("tag_key", rows.iter().map(|(_, row)| row.tag_key.clone())));
        let assets: Vec<Tracked<Asset>> = unit.lock_all(tagged).await?;
        let cells = || rows.iter().filter_map(|(_, row)| row.holder.as_ref().map(|(_, cell)| cell.as_str()));
        let named = Condition::any()
            .add(holder::ID.is_any_of(assets.iter().filter_map(|asset| asset.holder_id)))
            .add(any_of("number_key", cells().map(text::key)))
            .add(any_of("email_key", cells().map(text::key)))
            .add(any_of("name_key", cells().map(|cell| text::name_key(cell, None))));
        let holders = unit.rows(holder::Entity).filter(named).all().await?;

        let pending = unit.rows(request::Entity).filter(request::Column::Status.eq(request::Status::Pending));
        let mut pending: Vec<Tracked<AssetRequest>> =
            unit.lock_all(pending.filter(request::EMPLOYEE.is_any_of(holders.iter().map(|holder| holder.id)))).await?;
        pending.sort_by_key(|request| request.created_at_utc);
        let mut requests: HashMap<EmployeeId, Vec<_>> = HashMap::new();
        pending.into_iter().for_each(|request| requests.entry(request.employee_id).or_default().push(request));
        let mut directory = Directory::default();
        for holder in &holders {
            directory.add(
                holder.id,
                Some(holder.number_key.clone()),
                holder.email_key.clone(),
                Some(holder.name_key.clone()),
            );
        }
        Ok(Self {
            assets: assets.into_iter().map(|asset| (asset.tag_key.clone(), asset)).collect(),
            holders: holders.into_iter().map(|holder| (holder.id, holder)).collect(),
            requests,
            directory,
        })
    }

    pub fn holder(&self, field: &'static str, cell: &str) -> Result<Holder> {
        match self.directory.find(cell) {
            Found::One(id) => Ok(self.holders[&id].clone()),
            Found::Nobody => Err(Holder::unknown(field)),
            Found::Several => Err(Error::invalid(field, "is the name of several people; use an email or a number")),
        }
    }
}
