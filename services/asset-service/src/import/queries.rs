//! Finding the stored records that a file's rows are about.

use std::collections::HashMap;

use sea_orm::FromQueryResult;
use sheet::Line;
use unit_of_work::{Result, TenantScope, Unit, tenant_sql};

use super::{model::StoredRecords, rules::row::Row};
use crate::{
    custody::queries::latest_periods,
    holders::{model::EmployeeId, queries as holders},
    inventory::model::{Asset, AssetId},
    requests::queries::lock_pending_of_all,
};

/// A row, and the stored asset that has its tag. The line's weight includes the asset's.
pub struct MatchedRow {
    pub line: Line<Row>,
    pub asset_id: Option<AssetId>,
}

#[derive(FromQueryResult)]
struct TagMatch {
    row_index: i64,
    id: AssetId,
    weight: i32,
}

pub async fn match_tags(unit: &Unit, lines: Vec<Line<Row>>) -> Result<Vec<MatchedRow>> {
    // `+ 0` keeps the planner off the index by tenant, and `OFFSET 0` keeps it from joining the
    // whole table.
    let sql = tenant_sql!(
        "SELECT ordinal - 1 AS row_index, found.*
         FROM unnest($2::text[]) WITH ORDINALITY wanted (key, ordinal), LATERAL (
             SELECT id, octet_length(custom_fields::text) AS weight
             FROM assets
             WHERE tag_key = key AND tenant_id + 0 = $1
             OFFSET 0
         ) found"
    );
    let keys: Vec<String> = lines.iter().map(|line| line.row.tag_key.clone()).collect();
    let matches: Vec<TagMatch> = unit.query(sql, [keys.into()]).await?;

    let mut rows: Vec<MatchedRow> = lines
        .into_iter()
        .map(|line| MatchedRow {
            line,
            asset_id: None,
        })
        .collect();
    for found in matches {
        let row = &mut rows[found.row_index as usize];
        row.asset_id = Some(found.id);
        row.line.weight += found.weight as usize;
    }
    Ok(rows)
}

/// Locks these assets, and the pending requests of whoever answers for them or is `named`.
///
/// The holders are read without a lock: with the inventory locked, nothing else changes them.
pub async fn load(
    unit: &Unit,
    asset_ids: Vec<AssetId>,
    named: Vec<EmployeeId>,
) -> Result<StoredRecords> {
    let assets = unit.lock_each::<Asset>(asset_ids).await?;

    let answerable = assets.iter().filter_map(|asset| asset.answerable());
    let involved = answerable.chain(named).collect();
    let holders = holders::by_ids(unit, involved).await?;

    let mut requests: HashMap<EmployeeId, Vec<_>> = HashMap::new();
    for request in lock_pending_of_all(unit, &holders).await? {
        requests
            .entry(request.employee_id)
            .or_default()
            .push(request);
    }

    let locked_ids = assets.iter().map(|asset| asset.id).collect();
    let custodies = latest_periods(unit, locked_ids, |instant| unit.date_at(instant)).await?;

    Ok(StoredRecords {
        assets: assets
            .into_iter()
            .map(|asset| (asset.tag_key.clone(), asset))
            .collect(),
        custodies,
        holders: holders
            .into_iter()
            .map(|holder| (holder.id, holder))
            .collect(),
        requests,
    })
}

#[derive(FromQueryResult)]
pub struct TagAndSerial {
    pub tag: String,
    pub serial: Option<String>,
}

/// The oldest asset with each of these tags and with each of these serial numbers, oldest first.
/// Both are given without leading zeros.
pub async fn oldest_with(
    unit: &Unit,
    tags: Vec<String>,
    serials: Vec<String>,
) -> Result<Vec<TagAndSerial>> {
    let sql = tenant_sql!(
        "SELECT tag, serial
         FROM (
             (SELECT DISTINCT ON (ltrim(tag_key, '0')) id, tag, serial
              FROM assets
              WHERE tenant_id = $1 AND NOT voided AND ltrim(tag_key, '0') = ANY ($2)
              ORDER BY ltrim(tag_key, '0'), id)
             UNION
             (SELECT DISTINCT ON (lower_case(ltrim(serial, '0'))) id, tag, serial
              FROM assets
              WHERE tenant_id = $1 AND NOT voided AND lower_case(ltrim(serial, '0')) = ANY ($3)
              ORDER BY lower_case(ltrim(serial, '0')), id)
         ) oldest
         ORDER BY id"
    );
    unit.query(sql, [tags.into(), serials.into()]).await
}
