//! What an import answers.

use std::collections::BTreeMap;

use chrono::NaiveDate;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

use crate::common::FieldError;

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ImportReport {
    pub created: usize,

    pub updated: usize,

    pub unchanged: usize,

    /// Rows with an error, and rows of people who were erased.
    pub skipped: usize,

    /// Those of them that are of people who were erased. They have a warning with the code `erased`, and no error.
    pub skipped_as_erased: usize,

    /// Plans that rows with an `effectiveOn` made. Those whose day has come are applied already.
    pub planned: usize,

    /// The rows above it were taken for a title.
    pub header_row: usize,

    /// A workbook's other sheets.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schema(required = false, example = json!([]))]
    pub ignored_sheets: Vec<String>,

    /// The header that each field was read from.
    #[schema(example = json!({"email": "Work Email"}))]
    pub columns: BTreeMap<String, String>,

    #[schema(example = json!(["Shoe size"]))]
    pub ignored_columns: Vec<String>,

    /// What is wrong with the skipped rows, the commonest cause first. The first 10,000.
    #[schema(example = json!([]))]
    pub errors: Vec<FieldError>,

    /// How many there are in all. The problem `invalid_rows` has it too.
    pub error_count: usize,

    /// True where there are errors, and skipping their rows keeps most of the file and misreads none of it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    #[schema(required = false)]
    pub skip_is_safe: bool,

    /// What deserves a look, though it refuses no file. The first 1,000.
    #[schema(example = json!([]))]
    pub warnings: Vec<FieldError>,

    pub warning_count: usize,

    /// With `sync`: the people who have not left and whom the file lacks. They are left alone. The first 10,000.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false, example = json!([]))]
    pub missing: Option<Vec<MissingEmployee>>,

    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub missing_count: Option<usize>,

    /// In a dry run: what would change in stored records. The first 1,000; with `sync`, statuses and last days go on to 10,000.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false, example = json!([]))]
    pub changes: Option<Vec<FieldChange>>,

    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub change_count: Option<usize>,

    /// In a dry run: the number or tag and the present name of each record in `changes`, by its id.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    #[schema(required = false, value_type = BTreeMap<String, String>, example = json!({}))]
    pub records: BTreeMap<Uuid, String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct MissingEmployee {
    pub id: Uuid,
    pub employee_number: String,
    pub name: String,
}

/// Its values are as an export writes them.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct FieldChange {
    /// Null for someone who is not in the file, but whose manager leaves or comes back in it.
    #[schema(required)]
    pub row: Option<usize>,

    pub id: Uuid,

    pub field: String,

    #[schema(required)]
    pub before: Option<String>,

    #[schema(required)]
    pub after: Option<String>,

    /// The day of the plan that makes this change, if one does.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub effective_on: Option<NaiveDate>,
}
