//! One row of an asset file.

use chrono::NaiveDate;
use service_host::sheet::{Cells, Column, Layout, plain};
use unit_of_work::text;

use crate::{db::asset::Status, domain::AssetPatch};

pub const LAYOUT: Layout = Layout {
    columns: &[
        Column { field: "tag", also: &["assettag"] },
        Column { field: "itemName", also: &["assetname"] },
        Column { field: "name", also: &[] },
        Column { field: "model", also: &["modelname"] },
        Column { field: "category", also: &[] },
        Column { field: "serial", also: &["serialnumber", "serialno"] },
        Column { field: "purchaseDate", also: &["purchased"] },
        Column { field: "status", also: &[] },
        Column { field: "holderId", also: &["checkedouttoemail", "holder", "email"] },
        Column {
            field: "holderName",
            also: &["assignedto", "checkedouttofullname", "checkedoutto", "checkedout", "fullname"],
        },
        Column { field: "holderUsername", also: &["checkedouttousername", "username"] },
        Column { field: "checkoutType", also: &["checkedouttotype"] },
        Column { field: "checkoutLocation", also: &["checkedouttolocation"] },
        Column { field: "dueOn", also: &["expectedcheckin", "expectedcheckindate"] },
    ],
    keys: &["tag"],
    dates: &["purchaseDate", "dueOn"],
};

pub struct Row {
    pub tag_key: String,
    pub details: AssetPatch,
    pub status: Option<Status>,
    /// The field that names the holder, and its text.
    pub holder: Option<(&'static str, String)>,
    pub due_on: Option<NaiveDate>,
}

impl Row {
    pub fn read(cells: &mut Cells<'_>) -> Self {
        if cells.text("tag").is_none() {
            cells.refuse("tag", "is required");
        }
        let holder = ["holderId", "holderName", "holderUsername"]
            .into_iter()
            .find_map(|field| Some((field, cells.text(field)?.to_owned())));
        let is_to_a_person = cells.text("checkoutType").map(|kind| matches!(plain(kind).as_str(), "user" | "employee"));
        if is_to_a_person == Some(false) || (holder.is_none() && cells.text("checkoutLocation").is_some()) {
            let field = if is_to_a_person == Some(false) { "checkoutType" } else { "checkoutLocation" };
            cells.refuse(
                field,
                "checks the asset out to a location or another asset, and only an employee can hold one",
            );
        }
        // Beside an `Item Name` column, `Name` is the holder's.
        let name = if cells.has("itemName") { cells.value("itemName") } else { cells.value("name") };
        Self {
            tag_key: text::key(cells.text("tag").unwrap_or_default()),
            details: AssetPatch {
                tag: cells.value("tag"),
                name: name.or_else(|| cells.value("model")),
                category: cells.value("category"),
                serial: cells.value("serial").map(Some),
                purchase_date: cells.date("purchaseDate").map(Some),
                ..AssetPatch::default()
            },
            status: status(cells, holder.is_some()),
            holder,
            due_on: cells.date("dueOn").map(Into::into),
        }
    }
}

fn status(cells: &mut Cells<'_>, has_holder: bool) -> Option<Status> {
    let written = cells.text("status")?;
    // Snipe-IT adds a kind in brackets, and keeps the label `Ready to Deploy` on what is checked out.
    let (label, kind) = written.split_once('(').unwrap_or((written, ""));
    Some(match plain(label).as_str() {
        "available" | "readytodeploy" if !has_holder && plain(kind) != "deployed" => Status::Available,
        "available" | "readytodeploy" | "assigned" | "deployed" => Status::Assigned,
        "lost" | "loststolen" => Status::Lost,
        "damaged" | "broken" => Status::Damaged,
        "unavailable" => Status::Unavailable,
        "retired" | "archived" => Status::Retired,
        _ => {
            cells.refuse(
                "status",
                format!("`{written}` is none of Available, Assigned, Unavailable, Lost, Damaged and Retired"),
            );
            return None;
        }
    })
}
