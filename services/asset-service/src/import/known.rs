//! The stored records that some rows of a file are about.

use std::collections::HashMap;

use sea_orm::{ColumnTrait, FromQueryResult};
use service_host::Unit;
use sheet::{Line, batches};
use unit_of_work::{Result, TenantScope, Tracked, tenant_sql};

use super::row::Row;
use crate::{
    db::{custody, holder, request},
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

/// A row, and the stored asset that has its tag. Its weight includes the asset's.
pub struct Tagged {
    pub line: Line<Row>,
    pub id: Option<AssetId>,
}

/// Gives the rows in batches whose assets fit in memory. A stored record may be far larger than its
/// row.
pub async fn find_tags(unit: &Unit, lines: Vec<Line<Row>>) -> Result<Vec<Vec<Tagged>>> {
    #[derive(FromQueryResult)]
    struct Hit {
        place: i64,
        id: AssetId,
        weight: i32,
    }
    // The sum keeps the planner off the index by tenant, and `OFFSET` keeps it from joining the
    // whole table.
    let sql = tenant_sql!(
        "SELECT place - 1 AS place, found.* FROM unnest($2::text[]) WITH ORDINALITY wanted (key, place), LATERAL (
             SELECT id, octet_length(custom_fields::text) AS weight FROM assets WHERE tag_key = key AND tenant_id + 0 = $1 OFFSET 0
         ) found"
    );
    let keys = Vec::from_iter(lines.iter().map(|line| line.row.tag_key.clone()));
    let mut rows = Vec::from_iter(lines.into_iter().map(|line| Tagged { line, id: None }));
    for Hit { place, id, weight } in unit.query(sql, [keys.into()]).await? {
        let row = &mut rows[place as usize];
        row.id = Some(id);
        row.line.weight += weight as usize;
    }
    Ok(batches(rows, |row| row.line.weight))
}

impl Known {
    /// Holders are read without a lock: with the inventory locked, nothing else changes them.
    pub async fn load(unit: &Unit, ids: Vec<AssetId>, named: Vec<EmployeeId>) -> Result<Self> {
        let assets: Vec<Tracked<Asset>> = unit.lock_each(ids).await?;
        let involved = holder::ID.is_any_of(
            assets
                .iter()
                .filter_map(|asset| asset.answerable())
                .chain(named),
        );
        let holders = unit.rows(holder::Entity).filter(involved).all().await?;

        let pending = unit
            .rows(request::Entity)
            .filter(request::Column::Status.eq(request::Status::Pending));
        let mut pending: Vec<Tracked<AssetRequest>> = unit
            .lock_all(
                pending.filter(request::EMPLOYEE.is_any_of(holders.iter().map(|holder| holder.id))),
            )
            .await?;
        pending.sort_by_key(|request| request.created_at_utc);
        let mut requests: HashMap<EmployeeId, Vec<_>> = HashMap::new();
        pending.into_iter().for_each(|request| {
            requests
                .entry(request.employee_id)
                .or_default()
                .push(request)
        });
        let ids = assets.iter().map(|asset| asset.id).collect();
        Ok(Self {
            custodies: custody::latest(unit, ids, |instant| unit.date_at(instant)).await?,
            assets: assets
                .into_iter()
                .map(|asset| (asset.tag_key.clone(), asset))
                .collect(),
            holders: holders
                .into_iter()
                .map(|holder| (holder.id, holder))
                .collect(),
            requests,
        })
    }
}
