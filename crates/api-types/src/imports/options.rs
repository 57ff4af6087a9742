//! The query string of an import.

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, IntoParams)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct ImportOptions {
    /// Give the answer with `changes`, and change nothing.
    #[serde(default)]
    pub dry_run: bool,

    /// Import the good rows and list the bad ones, instead of refusing the file.
    #[serde(default)]
    pub skip_invalid: bool,

    /// For employees: the file is the truth about employment. A blank last day cancels a termination, a later start
    /// rehires, and Inactive terminates. People whom the file lacks are listed in `missing`, and are left alone.
    #[serde(default)]
    pub sync: bool,

    /// Let a sync terminate, or reinstate, more than five people and over a tenth of the staff.
    #[serde(default)]
    pub force: bool,

    /// Needed only where no date in the file shows whether the day, the month or the year comes first.
    #[param(inline)]
    pub date_order: Option<DateOrder>,
}

/// Whether the day, the month or the year comes first in dates such as 03/04/26.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum DateOrder {
    Dmy,
    Mdy,
    Ymd,
}

// A list is a parameter that is repeated, which serde cannot read from a query string.
/// Where in a file each field is.
#[derive(Clone, Debug, Default, IntoParams)]
#[into_params(parameter_in = Query, rename_all = "camelCase")]
pub struct LayoutOptions {
    /// `FIELD:HEADER` reads a field from that column, and `FIELD:` from none. `custom.NAME` is a custom field.
    #[param(required = false, explode, example = json!(["custom.Cost centre:Kostenstelle"]))]
    pub map: Vec<String>,

    /// `FIELD:VALUE` is for new records with no such cell.
    #[param(required = false, explode, example = json!(["custom.Source:March file"]))]
    pub default: Vec<String>,

    /// `FIELD:FROM:TO` reads a word in that field's columns as another, whatever its letter case. With no `TO`, the
    /// cell is blank.
    #[param(required = false, explode, example = json!(["custom.Site:HQ:Head office"]))]
    pub map_value: Vec<String>,

    /// A workbook's sheet. Without it, the first that is visible is read.
    pub sheet: Option<String>,
}

/// Which part of a workbook is meant.
#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct SheetOption {
    /// Without it, the first sheet that is visible is read.
    pub sheet: Option<String>,
}
