//! What one row of an asset file says.
//!
//! Reading a cell also reports its errors and warnings, so the order of the reads is the order in
//! the report.

use api_types::{assets::AssetPatch, custom_fields::CustomFieldsPatch, values::Name};
use chrono::NaiveDate;
use sheet::{Cells, is_placeholder};
use unit_of_work::text;

use super::{
    headers::NAME_FIELDS,
    holder_cells::{Checkout, Hints, HolderCell, read_checkout, read_hints, read_holders},
    status::{self, StatusCell},
};
use crate::inventory::model::AssetStatus::{Damaged, Lost, Retired, Unavailable};

#[derive(Clone)]
pub struct Row {
    pub tag_key: String,
    pub details: AssetPatch,

    /// From a less exact column, such as the model. It stands in for a new asset's blank name.
    fallback_name: Option<Name>,

    pub status: Option<StatusCell>,
    pub holders: Box<[HolderCell]>,
    pub hints: Hints,
    pub assigned_on: Option<NaiveDate>,
    pub due_on: Option<NaiveDate>,

    /// Set if the file has the column, as an export does. The cell may still be blank.
    pub agreed_due_on: Option<Option<NaiveDate>>,
}

impl Row {
    pub fn read(cells: &mut Cells<'_>) -> Self {
        let Names { name, fallback } = read_names(cells);
        let mut holders = read_holders(cells);

        let mut status = status::read(cells);
        let mut checkout_place = None;
        if let Checkout::Place(place) = read_checkout(cells, &mut holders) {
            status = Some(status_at_a_place(cells, status));
            checkout_place = place;
        }
        let hints = read_hints(cells);

        // Tools keep the last checkout's date on what has come back. The defaults have no tag, and
        // their date is for the rows that do name a holder.
        let reads_assigned_on = !holders.is_empty() || !cells.has("tag");
        if !reads_assigned_on
            && let Some(cell) = cells.text("assignedOn")
            && !is_placeholder(cell)
        {
            cells.warn("assignedOn", "is not stored, since the row names no holder");
        }

        let location = read_location(cells, checkout_place);
        let tag_key = text::key(cells.text("tag").unwrap_or_default().trim());
        let details = AssetPatch {
            tag: cells.identifier("tag"),
            name,
            category: cells.value("category"),
            serial: cells.identifier("serial").map(Some),
            purchase_date: cells.date("purchaseDate").map(Some),
            location: location.map(Some),
            custom_fields: cells.custom_fields().map(Some),
            due_on: None,
        };

        let assigned_on = if reads_assigned_on {
            cells.date("assignedOn").map(Into::into)
        } else {
            None
        };
        let due_on = cells.end_date("dueOn").map(Into::into);
        let agreed_due_on = if cells.has("agreedDueOn") {
            Some(cells.date("agreedDueOn").map(Into::into))
        } else {
            None
        };

        Self {
            tag_key,
            details,
            fallback_name: fallback,
            status,
            holders,
            hints,
            assigned_on,
            due_on,
            agreed_due_on,
        }
    }

    /// Fills the blanks of a row that makes a new asset.
    pub fn filled_from(self, defaults: &Self) -> Self {
        let defaults = defaults.clone();
        let own = self.details;
        let default = defaults.details;

        let custom_fields = CustomFieldsPatch::over(
            own.custom_fields.flatten(),
            default.custom_fields.flatten().as_ref(),
        );
        let details = AssetPatch {
            name: own.name.or(self.fallback_name).or(default.name),
            category: own.category.or(default.category),
            serial: own.serial.or(default.serial),
            purchase_date: own.purchase_date.or(default.purchase_date),
            location: own.location.or(default.location),
            custom_fields: custom_fields.map(Some),
            ..own
        };
        let holders = if self.holders.is_empty() {
            defaults.holders
        } else {
            self.holders
        };

        Self {
            details,
            fallback_name: None,
            status: self.status.or(defaults.status),
            holders,
            assigned_on: self.assigned_on.or(defaults.assigned_on),
            due_on: self.due_on.or(defaults.due_on),
            ..self
        }
    }
}

#[derive(Default)]
struct Names {
    name: Option<Name>,
    fallback: Option<Name>,
}

/// The first of the name columns that the file has gives the name. If that cell gives none, the
/// first of the others that does gives the fallback.
fn read_names(cells: &mut Cells<'_>) -> Names {
    let mut names = Names::default();
    let Some(first) = NAME_FIELDS.iter().position(|field| cells.has(field)) else {
        return names;
    };

    names.name = cells.value(NAME_FIELDS[first]);
    for field in &NAME_FIELDS[first + 1..] {
        if names.name.is_none() && names.fallback.is_none() && cells.has(field) {
            names.fallback = cells.value(field);
        }
    }
    names
}

/// An asset that is checked out to a place is Unavailable, unless the row says that it is gone or
/// broken.
fn status_at_a_place(cells: &mut Cells<'_>, written: Option<StatusCell>) -> StatusCell {
    if let Some(cell) = written {
        if matches!(cell.status, Lost | Damaged | Retired) {
            return cell;
        }
        if cell.status != Unavailable {
            let message = "becomes Unavailable, \
                           since the asset is checked out to a place and not to a person";
            cells.warn("status", message);
        }
    }

    StatusCell {
        status: Unavailable,
        ends_custody: true,
    }
}

/// The place that the asset is checked out to wins over its usual location.
fn read_location(cells: &mut Cells<'_>, checkout_place: Option<Name>) -> Option<Name> {
    let location = cells.value("location");
    if checkout_place.is_some() && location.is_some() && checkout_place != location {
        let message = "is not stored, since the asset is checked out to another place";
        cells.warn("location", message);
    }
    checkout_place.or(location)
}
