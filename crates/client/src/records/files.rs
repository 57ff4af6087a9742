//! What an import answers.

use std::collections::BTreeMap;

use serde::Deserialize;
use uuid::Uuid;

pub const WORKBOOK_TYPE: &str = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet";
pub const MAX_FILE_BYTES: usize = 50 * 1024 * 1024;

/// The `Content-Type` under which a file is imported.
pub fn media_type(file: &[u8], charset: Option<&str>) -> String {
    match charset {
        _ if file.starts_with(b"PK\x03\x04") => WORKBOOK_TYPE.to_owned(),
        Some(charset) => format!("text/csv; charset={charset}"),
        None => "text/csv".to_owned(),
    }
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct FileOutline {
    pub headers: Vec<FileColumn>,
    pub columns: BTreeMap<String, String>,
    pub fields: Vec<String>,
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
    pub columns: BTreeMap<String, String>,
    pub errors: Vec<FieldError>,
    pub warnings: Vec<FieldError>,
    pub warning_count: u64,
    #[serde(default)]
    pub changes: Vec<FieldChange>,
    #[serde(default)]
    pub change_count: u64,
    #[serde(default)]
    pub records: BTreeMap<Uuid, String>,
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct FieldError {
    pub field: String,
    pub message: String,
    pub code: Option<String>,
    pub row: Option<u64>,
    pub column: Option<String>,
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct FieldChange {
    pub row: Option<u64>,
    pub id: Uuid,
    pub field: String,
    pub before: Option<String>,
    pub after: Option<String>,
}
