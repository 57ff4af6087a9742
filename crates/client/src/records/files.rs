//! What an import answers.

use std::collections::BTreeMap;

use chrono::NaiveDate;
use serde::Deserialize;
use uuid::Uuid;

pub const WORKBOOK_TYPE: &str = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet";
pub const MAX_FILE_BYTES: usize = 50 * 1024 * 1024;

pub fn is_workbook(file: &[u8]) -> bool {
    file.starts_with(b"PK\x03\x04")
}

/// The `Content-Type` under which a file is imported.
pub fn media_type(file: &[u8], charset: Option<&str>) -> String {
    match charset {
        _ if is_workbook(file) => WORKBOOK_TYPE.to_owned(),
        Some(charset) => format!("text/csv; charset={charset}"),
        None => "text/csv".to_owned(),
    }
}

#[derive(Clone, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct FileOutline {
    pub headers: Vec<FileColumn>,
    pub columns: BTreeMap<String, String>,
    pub fields: Vec<String>,
    /// A workbook's sheets.
    #[serde(default)]
    pub sheets: Vec<String>,
    /// The one that was read.
    pub sheet: Option<String>,
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct FileColumn {
    pub header: String,
    pub example: Option<String>,
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ImportProgress {
    pub correlation_id: Option<String>,
    pub rows: u64,
    pub done: u64,
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ImportReport {
    pub created: u64,
    pub updated: u64,
    pub unchanged: u64,
    pub skipped: u64,
    pub skipped_as_erased: u64,
    /// Whether skipping the rows with errors would keep most rows, and misread none.
    #[serde(default)]
    pub skip_is_safe: bool,
    /// How many plans the file makes.
    #[serde(default)]
    pub planned: u64,
    pub header_row: Option<u64>,
    #[serde(default)]
    pub ignored_sheets: Vec<String>,
    pub columns: BTreeMap<String, String>,
    pub errors: Vec<FieldError>,
    pub error_count: u64,
    pub warnings: Vec<FieldError>,
    pub warning_count: u64,
    #[serde(default)]
    pub changes: Vec<FieldChange>,
    #[serde(default)]
    pub change_count: u64,
    #[serde(default)]
    pub records: BTreeMap<Uuid, String>,
    /// In a sync: the people whom the file lacks.
    #[serde(default)]
    pub missing: Vec<MissingPerson>,
    #[serde(default)]
    pub missing_count: u64,
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct MissingPerson {
    pub id: Uuid,
    pub employee_number: Option<String>,
    pub name: String,
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct FieldError {
    pub field: String,
    pub message: String,
    pub code: Option<String>,
    pub row: Option<u64>,
    pub column: Option<String>,
    /// How many rows have this same message, if several do.
    pub count: Option<u64>,
    #[serde(default)]
    pub rows: Vec<u64>,
    /// Options that may mend it, of which the user chooses one.
    /// [`ImportOption`](crate::ImportOption) reads them.
    #[serde(default)]
    pub remedies: Vec<String>,
}

impl FieldError {
    /// How many equal messages this entry stands for.
    pub fn times(&self) -> u64 {
        self.count.unwrap_or(1)
    }
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct FieldChange {
    pub row: Option<u64>,
    pub id: Uuid,
    pub field: String,
    pub before: Option<String>,
    pub after: Option<String>,
    /// The day that it is planned for.
    pub effective_on: Option<NaiveDate>,
}
