//! The report of what leavers still owe.

use std::collections::HashMap;

use chrono::NaiveDate;
use sea_orm::{
    ColumnTrait,
    sea_query::{Expr, ExprTrait},
};
use serde::{Deserialize, Serialize};
use service_host::{Listing, Page, Problem, Reader, Routes};
use unit_of_work::TenantScope;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use crate::{
    db::{asset, holder},
    domain::{Asset, EmployeeId},
};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(outstanding))
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct Filter {
    /// Also those whose last day is still to come.
    upcoming: Option<bool>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct Outstanding {
    #[schema(value_type = Uuid)]
    employee_id: EmployeeId,
    employee_number: String,
    last_day: Option<NaiveDate>,
    /// What they hold, and what they lost.
    assets: Vec<Asset>,
}

/// List the leavers who still answer for equipment
#[utoipa::path(get, path = "/api/reports/outstanding", params(Filter), responses((status = 200, body = Page<Outstanding>)))]
async fn outstanding(
    reader: Reader,
    listing: Listing<Filter>,
) -> Result<Page<Outstanding>, Problem> {
    let leaves = match listing.filter.upcoming {
        Some(true) => holder::Column::LastDay.is_not_null(),
        _ => holder::Column::IsTerminated.eq(true),
    };
    // All that a leaver holds is due. Starting from there reads few assets, however many have left.
    let owes = Expr::cust_with_values(
        "id = ANY (ARRAY(SELECT holder_id FROM assets WHERE due_on IS NOT NULL AND tenant_id = $1
                         UNION ALL SELECT lost_by_id FROM assets WHERE lost_by_id IS NOT NULL AND tenant_id = $1))",
        [reader.tenant().0],
    );
    let leavers = reader
        .page(
            reader.rows(holder::Entity).filter(leaves).filter(owes),
            &listing,
        )
        .await?;
    let ids = || leavers.items.iter().map(|leaver| leaver.id);
    let theirs = reader.rows(asset::Entity).filter(
        asset::HOLDER
            .is_any_of(ids())
            .or(asset::LOST_BY.is_any_of(ids())),
    );
    let mut assets = theirs.all().await?;
    let mut owed = HashMap::<_, Vec<_>>::new();
    assets.sort_by_key(|asset| asset.id);
    assets
        .into_iter()
        .for_each(|asset| owed.entry(asset.answerable()).or_default().push(asset));
    let items = leavers.items.into_iter().map(|leaver| Outstanding {
        assets: owed.remove(&Some(leaver.id)).unwrap_or_default(),
        employee_id: leaver.id,
        employee_number: leaver.employee_number,
        last_day: leaver.last_day,
    });
    Ok(Page {
        items: items.collect(),
        next_cursor: leavers.next_cursor,
        total: leavers.total,
    })
}
