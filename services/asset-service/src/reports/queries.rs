//! The reports' SQL.

use api_types::assets::{CategoryStock, OutstandingFilter};
use sea_orm::{ColumnTrait, FromQueryResult, sea_query::Expr};
use unit_of_work::{Result, Rows, TenantScope, tenant_sql};

use crate::holders::model as holder;

#[derive(FromQueryResult)]
struct StockRow {
    category: String,
    available: i64,
    assigned: i64,
    out_of_use: i64,
    requested: i64,
}

/// The largest categories, largest first.
pub async fn stock(scope: &impl TenantScope) -> Result<Vec<CategoryStock>> {
    let sql = tenant_sql!(
        "SELECT min(category) AS category,
                count(*) FILTER (WHERE status = 'Available') AS available,
                count(*) FILTER (WHERE status = 'Assigned') AS assigned,
                count(*) FILTER (WHERE status = 'Pending') AS requested,
                count(*) FILTER (WHERE status IN ('Unavailable', 'Damaged', 'Lost')) AS out_of_use
         FROM (
             SELECT category, status
             FROM assets
             WHERE tenant_id = $1 AND status <> 'Retired'
             UNION ALL
             SELECT category, status
             FROM asset_requests
             WHERE tenant_id = $1 AND status = 'Pending'
         ) counted
         GROUP BY lower_case(without_joiners(category))
         ORDER BY count(*) DESC, 1
         LIMIT 100"
    );
    let rows: Vec<StockRow> = scope.query(sql, []).await?;

    let categories = rows.into_iter().map(|row| CategoryStock {
        category: row.category,
        available: row.available,
        assigned: row.assigned,
        out_of_use: row.out_of_use,
        requested: row.requested,
    });
    Ok(categories.collect())
}

pub fn leavers_who_owe<'a>(
    scope: &'a impl TenantScope,
    filter: &OutstandingFilter,
) -> Rows<'a, holder::Entity> {
    let is_leaver = if filter.upcoming == Some(true) {
        holder::Column::LastDay.is_not_null()
    } else {
        holder::Column::IsTerminated.eq(true)
    };

    // All that a leaver holds has a due date. Starting from there reads few assets, however many
    // people have left.
    let owes = Expr::cust_with_values(
        "id = ANY (ARRAY(
             SELECT holder_id
             FROM assets
             WHERE due_on IS NOT NULL AND tenant_id = $1
             UNION ALL
             SELECT lost_by_id
             FROM assets
             WHERE lost_by_id IS NOT NULL AND tenant_id = $1
         ))",
        [scope.tenant().0],
    );
    scope.rows(holder::Entity).filter(is_leaver).filter(owes)
}
