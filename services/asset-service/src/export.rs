//! An asset as a row of a file.

use std::collections::HashMap;

use chrono::NaiveDate;
use service_host::sheet::{Columns, Values};

use crate::domain::{Asset, EmployeeId, Holder, custody::Span};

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

/// `holders` has whoever answers for it, and `latest` is its latest custody.
pub fn values(
    asset: &Asset,
    latest: Option<Span>,
    holders: &HashMap<EmployeeId, Holder>,
) -> Values {
    let date = |day: Option<NaiveDate>| day.map(|day| day.to_string());
    let holder = asset.answerable().and_then(|id| holders.get(&id));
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
        date(holder.and(latest).map(|span| span.began_on)),
        date(asset.agreed_due_on),
    ];
    COLUMNS.values(cells, &asset.custom_fields)
}
