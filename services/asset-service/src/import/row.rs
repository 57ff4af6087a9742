//! What one row of an asset file says.

use chrono::NaiveDate;
use service_host::sheet::{Cells, is_placeholder, plain, shown};
use sheet::Header;
use unit_of_work::{CustomFieldsPatch, FieldError, text, values::Name};

use super::{
    headers::{HOLDER, HOLDER_FIELDS, NAME_FIELDS},
    status::{self, Said},
};
use crate::{db::asset::Status, domain::AssetPatch};

/// So many of a row's unread cells are looked at for a person, so that a wide file costs no more.
const MOST_HINTS: usize = 6;

#[derive(Clone)]
pub struct Row {
    pub tag_key: String,
    pub details: AssetPatch,
    /// It stands in for a new asset's blank name.
    other_name: Option<Name>,
    pub status: Option<Said>,
    /// The cells that name the holder, each after its field.
    pub holders: Box<[(&'static str, String)]>,
    /// In a file with no column for the holder: cells that may name one all the same.
    pub hints: Box<[Box<str>]>,
    /// Whether one of those stands under a header that speaks of a person.
    pub hints_at_a_person: bool,
    pub assigned_on: Option<NaiveDate>,
    pub due_on: Option<NaiveDate>,
    /// From an export: the day agreed, if any, where `due_on` may be the holder's last day instead.
    pub agreed_due_on: Option<Option<NaiveDate>>,
}

impl Row {
    pub fn read(cells: &mut Cells<'_>) -> Self {
        let mut name_fields: Vec<_> = NAME_FIELDS
            .iter()
            .filter(|field| cells.has(field))
            .collect();
        name_fields.reverse();
        let name: Option<Name> = name_fields.pop().and_then(|field| cells.value(field));
        let other_name = name_fields
            .iter()
            .rev()
            .filter(|_| name.is_none())
            .find_map(|field| cells.value(field));
        let mut holders = holder_cells(cells);
        let mut status = status::read(cells);
        let place = checkout_place(cells, &mut holders);
        if place.is_some()
            && status.is_none_or(|said| {
                !matches!(
                    said.status,
                    Status::Lost | Status::Damaged | Status::Retired
                )
            })
        {
            if status.is_some_and(|said| said.status != Status::Unavailable) {
                cells.warn(
                    "status",
                    "becomes Unavailable, since the asset is checked out to a place and not to a person",
                );
            }
            status = Some(Said {
                status: Status::Unavailable,
                ends_custody: true,
            });
        }
        let (hints, hints_at_a_person) = hints(cells);
        // Tools keep the last checkout's date on what has come back.
        let reads_checkout_date = !holders.is_empty() || !cells.has("tag");
        if !reads_checkout_date
            && cells
                .text("assignedOn")
                .is_some_and(|cell| !is_placeholder(cell))
        {
            cells.warn("assignedOn", "is not stored, since the row names no holder");
        }
        let place = place.flatten();
        let location = cells.value("location");
        if place.is_some() && location.is_some() && place != location {
            cells.warn(
                "location",
                "is not stored, since the asset is checked out to another place",
            );
        }
        Self {
            tag_key: text::key(cells.text("tag").unwrap_or_default().trim()),
            details: AssetPatch {
                tag: cells.identifier("tag"),
                name,
                category: cells.value("category"),
                serial: cells.identifier("serial").map(Some),
                purchase_date: cells.date("purchaseDate").map(Some),
                location: place.or(location).map(Some),
                custom_fields: cells.custom_fields().map(Some),
                due_on: None,
            },
            other_name,
            status,
            hints,
            hints_at_a_person,
            assigned_on: reads_checkout_date
                .then(|| cells.date("assignedOn"))
                .flatten()
                .map(Into::into),
            holders,
            due_on: cells.end_date("dueOn").map(Into::into),
            agreed_due_on: cells
                .has("agreedDueOn")
                .then(|| cells.date("agreedDueOn").map(Into::into)),
        }
    }

    /// For a new asset.
    pub fn filled_from(self, defaults: &Self) -> Self {
        let row = self;
        let default = defaults.clone();
        let custom = default.details.custom_fields.flatten();
        Self {
            details: AssetPatch {
                name: row.details.name.or(row.other_name).or(default.details.name),
                category: row.details.category.or(default.details.category),
                serial: row.details.serial.or(default.details.serial),
                purchase_date: row.details.purchase_date.or(default.details.purchase_date),
                location: row.details.location.or(default.details.location),
                custom_fields: CustomFieldsPatch::over(
                    row.details.custom_fields.flatten(),
                    custom.as_ref(),
                )
                .map(Some),
                ..row.details
            },
            other_name: None,
            status: row.status.or(default.status),
            holders: if row.holders.is_empty() {
                default.holders
            } else {
                row.holders
            },
            assigned_on: row.assigned_on.or(default.assigned_on),
            due_on: row.due_on.or(default.due_on),
            ..row
        }
    }
}

/// Beside any other column for the holder, `Owner` is whoever paid for it.
pub fn is_owner_unread(header: &Header) -> bool {
    HOLDER_FIELDS
        .iter()
        .any(|field| *field != "owner" && header.has(field))
        || HOLDER.reads_pair(header)
}

fn holder_cells(cells: &Cells<'_>) -> Box<[(&'static str, String)]> {
    let fields = HOLDER_FIELDS
        .iter()
        .filter(|field| **field != "owner" || !is_owner_unread(cells.header()));
    let under = |field: &&'static str| {
        // Intune leaves the email blank where there is no mailbox.
        let is_checked = cells.text(field).is_some() || *field == "holderEmail";
        let texts = cells.text(field).into_iter().chain(
            cells
                .rivals(field)
                .filter(|_| is_checked && *field != "owner"),
        );
        texts
            .map(|cell| (*field, cell.to_owned()))
            .collect::<Vec<_>>()
    };
    fields
        .flat_map(under)
        .chain(HOLDER.pair_in(cells))
        .collect()
}

/// Where an asset is checked out to a location or to another asset, the holder's cells name that.
fn checkout_place(
    cells: &mut Cells<'_>,
    holders: &mut Box<[(&'static str, String)]>,
) -> Option<Option<Name>> {
    let kind = cells.text("checkoutType");
    let is_to_a_place = match kind
        .map(plain)
        .as_deref()
        .map(|kind| kind.trim_start_matches("appmodels"))
    {
        None | Some("user" | "employee" | "person") => {
            holders.is_empty() && cells.text("checkoutLocation").is_some()
        }
        Some("location" | "asset") => {
            !holders.is_empty() || cells.text("checkoutLocation").is_some()
        }
        Some(_) => {
            let kind = shown(kind?);
            let way = format!("read it as one of them with `mapValue=checkoutType:{kind}:TYPE`");
            let error = FieldError::new(
                "checkoutType",
                format!("`{kind}` is none of user, location and asset; {way}"),
            );
            let remedies = ["user", "location", "asset"]
                .map(|known| format!("mapValue=checkoutType:{kind}:{known}"));
            cells.add_error(error.with_code("unknown_word").with_remedies(remedies));
            false
        }
    };
    if !is_to_a_place && cells.text("checkoutLocation").is_some() {
        cells.warn(
            "checkoutLocation",
            "is not stored, since the row names a holder",
        );
    }
    is_to_a_place.then(|| {
        let named = std::mem::take(holders).into_iter().next();
        cells
            .value("checkoutLocation")
            .or_else(|| named.and_then(|(field, cell)| cells.checked(field, &cell)))
    })
}

fn hints(cells: &Cells<'_>) -> (Box<[Box<str>]>, bool) {
    if HOLDER_FIELDS.iter().any(|field| cells.has(field)) || HOLDER.reads_pair(cells.header()) {
        return Default::default();
    }
    let unread = || {
        cells
            .unread()
            .take(100)
            .filter(|(_, cell)| !is_placeholder(cell))
    };
    let speaks_of_a_person = |header: &str| {
        let word = plain(&shown(header));
        HOLDER.header_words.iter().any(|known| word.contains(known))
    };
    let may_be_a_person = |cell: &&str| {
        cell.len() <= 80 && cell.contains(['@', ' ']) && cell.starts_with(char::is_alphabetic)
    };
    let hints = unread()
        .map(|(_, cell)| cell)
        .filter(may_be_a_person)
        .take(MOST_HINTS)
        .map(Into::into)
        .collect();
    (
        hints,
        unread().any(|(header, _)| speaks_of_a_person(header)),
    )
}
