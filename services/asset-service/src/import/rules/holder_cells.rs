//! The cells of a row that say who has its asset.
//!
//! A file may name the holder in several columns, such as an email and a number. It may also check
//! the asset out to a place instead, or have no column for the holder at all.

use std::mem;

use api_types::{common::FieldError, values::Name};
use sheet::{Cells, is_placeholder, plain, shown};
use unit_of_work::Error;

use super::headers::{HOLDER, HOLDER_FIELDS, is_owner_ignored};
use crate::holders::model::EmployeeId;

// These limits on the search for hints keep a wide file from costing more.
const MAX_UNREAD_CELLS: usize = 100;
const MAX_HINTS: usize = 6;
const MAX_HINT_BYTES: usize = 80;

/// What a row's cells turn out to say, once the people are looked up.
pub enum NamedHolder {
    /// `field` is the one that names them.
    Known { field: &'static str, id: EmployeeId },

    /// The cells for the holder are blank.
    Nobody,

    /// The file has no column for the holder, or one that may mean something else. `hint` is set if
    /// the row seems to name someone all the same.
    NotStated { hint: Option<Error> },

    /// The cells name someone unknown, or several people.
    MatchError(Error),
}

impl NamedHolder {
    pub fn id(&self) -> Option<EmployeeId> {
        match self {
            Self::Known { id, .. } => Some(*id),
            _ => None,
        }
    }
}

#[derive(Clone)]
pub struct HolderCell {
    pub field: &'static str,
    pub text: String,
}

/// The filled cells that name the holder, the most exact first.
pub fn read_holders(cells: &Cells<'_>) -> Box<[HolderCell]> {
    let mut holders = Vec::new();
    let mut add = |field, text: String| holders.push(HolderCell { field, text });

    for &field in HOLDER_FIELDS {
        let is_owner = field == "owner";
        if is_owner && is_owner_ignored(cells.header()) {
            continue;
        }

        let text = cells.text(field);
        if let Some(text) = text {
            add(field, text.to_owned());
        }

        // Other columns for the same field must agree with this one. They also stand in for a blank
        // email, which Intune leaves where there is no mailbox.
        if !is_owner && (text.is_some() || field == "holderEmail") {
            for rival in cells.alternatives(field) {
                add(field, rival.to_owned());
            }
        }
    }

    if let Some((field, full_name)) = HOLDER.pair_in(cells) {
        add(field, full_name);
    }
    holders.into()
}

/// What a row's asset is checked out to.
pub enum Checkout {
    PersonOrNobody,

    /// A location or another asset, with its name if that is valid.
    Place(Option<Name>),
}

/// If the asset is checked out to a place, the holder's cells name that place, so this takes them.
pub fn read_checkout(cells: &mut Cells<'_>, holders: &mut Box<[HolderCell]>) -> Checkout {
    let has_location = cells.text("checkoutLocation").is_some();
    let is_to_a_place = match read_checkout_type(cells) {
        CheckoutType::PersonOrBlank => holders.is_empty() && has_location,
        CheckoutType::Place => !holders.is_empty() || has_location,
        CheckoutType::Unknown => false,
    };

    if !is_to_a_place {
        if has_location {
            let message = "is not stored, since the row names a holder";
            cells.warn("checkoutLocation", message);
        }
        return Checkout::PersonOrNobody;
    }

    let first_holder_cell = mem::take(holders).into_iter().next();
    let mut name = cells.value("checkoutLocation");
    if name.is_none()
        && let Some(cell) = first_holder_cell
    {
        name = cells.checked(cell.field, &cell.text);
    }
    Checkout::Place(name)
}

enum CheckoutType {
    PersonOrBlank,
    Place,
    Unknown,
}

/// An unknown type is reported as an error of the row.
fn read_checkout_type(cells: &mut Cells<'_>) -> CheckoutType {
    let Some(written) = cells.text("checkoutType") else {
        return CheckoutType::PersonOrBlank;
    };

    // Snipe-IT writes a class name, such as `App\Models\User`.
    match plain(written).trim_start_matches("appmodels") {
        "user" | "employee" | "person" => CheckoutType::PersonOrBlank,
        "location" | "asset" => CheckoutType::Place,
        _ => {
            cells.add_error(unknown_checkout_type(&shown(written)));
            CheckoutType::Unknown
        }
    }
}

fn unknown_checkout_type(written: &str) -> FieldError {
    let message = format!(
        "`{written}` is none of user, location and asset; \
         read it as one of them with `mapValue=checkoutType:{written}:TYPE`"
    );
    let remedies = ["user", "location", "asset"]
        .map(|known| format!("mapValue=checkoutType:{written}:{known}"));
    FieldError::new("checkoutType", message)
        .with_code("unknown_word")
        .with_remedies(remedies)
}

/// In a file with no column for the holder: signs that a column which is not read has one.
#[derive(Clone, Default)]
pub struct Hints {
    /// The cells that look like a name or an email.
    pub cells: Box<[Box<str>]>,

    /// Whether a filled cell stands under a header that speaks of a person.
    pub has_person_header: bool,
}

pub fn read_hints(cells: &Cells<'_>) -> Hints {
    if HOLDER_FIELDS.iter().any(|field| cells.has(field)) || HOLDER.reads_pair(cells.header()) {
        return Hints::default();
    }

    let unread = || {
        cells
            .unread()
            .take(MAX_UNREAD_CELLS)
            .filter(|(_, cell)| !is_placeholder(cell))
    };
    Hints {
        cells: unread()
            .map(|(_, cell)| cell)
            .filter(|cell| may_be_a_person(cell))
            .take(MAX_HINTS)
            .map(Into::into)
            .collect(),
        has_person_header: unread().any(|(header, _)| speaks_of_a_person(header)),
    }
}

fn may_be_a_person(cell: &str) -> bool {
    cell.len() <= MAX_HINT_BYTES
        && cell.contains(['@', ' '])
        && cell.starts_with(char::is_alphabetic)
}

fn speaks_of_a_person(header: &str) -> bool {
    let header = plain(&shown(header));
    HOLDER.header_words.iter().any(|word| header.contains(word))
}
