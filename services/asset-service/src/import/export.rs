//! Assets as the rows of a file.

use std::collections::HashMap;

use api_types::assets::AssetFilter;
use chrono::NaiveDate;
use service_host::{
    Listing, Page, Problem, Reader,
    sheet::{Columns, Values},
};

use crate::{
    custody::{model::Period, queries::latest_periods},
    holders::{
        self,
        model::{EmployeeId, Holder},
    },
    inventory::{model::Asset, queries::search},
};

/// Add a new column at the end. Programs that read an export may go by a column's position.
pub const COLUMNS: Columns = Columns {
    name: "assets",
    fields: &[
        "tag",
        "name",
        "category",
        "serial",
        "purchaseDate",
        "status",
        "holder",
        "dueOn",
        "location",
        "assignedOn",
        "agreedDueOn",
    ],
    dates: &["purchaseDate", "dueOn", "assignedOn", "agreedDueOn"],
};

pub async fn page(reader: Reader, listing: Listing<AssetFilter>) -> Result<Page<Values>, Problem> {
    let assets = search::filtered(&reader, &listing.filter);
    let page = reader.page(assets, &listing).await?;

    let holder_ids = page.items.iter().filter_map(Asset::answerable).collect();
    let holders = holders::queries::by_ids(&reader, holder_ids).await?;
    let holders_by_id = holders
        .into_iter()
        .map(|holder| (holder.id, holder))
        .collect();

    let held_ids = page
        .items
        .iter()
        .filter(|asset| asset.answerable().is_some())
        .map(|asset| asset.id)
        .collect();
    let custodies = latest_periods(&reader, held_ids, |instant| reader.date_at(instant)).await?;

    Ok(page.map(|asset| values(&asset, custodies.get(&asset.id).copied(), &holders_by_id)))
}

/// An asset's cells. `latest` is its latest custody, and `holders` has whoever answers for it.
pub fn values(
    asset: &Asset,
    latest: Option<Period>,
    holders: &HashMap<EmployeeId, Holder>,
) -> Values {
    let date = |day: Option<NaiveDate>| day.map(|day| day.to_string());
    let holder = asset.answerable().and_then(|id| holders.get(&id));
    let assigned_on = match (holder, latest) {
        (Some(_), Some(custody)) => Some(custody.began_on),
        _ => None,
    };

    let cells = [
        Some(asset.tag.clone()),
        Some(asset.name.clone()),
        Some(asset.category.clone()),
        asset.serial.clone(),
        date(asset.purchase_date),
        Some(format!("{:?}", asset.status)),
        holder.map(|holder| holder.employee_number.clone()),
        date(asset.due_on),
        asset.location.clone(),
        date(assigned_on),
        date(asset.agreed_due_on),
    ];
    COLUMNS.values(cells, &asset.custom_fields)
}
