//! How a file is sent to an import.

use api_types::imports::WORKBOOK_TYPE;

/// An xlsx workbook is a zip archive.
const ZIP_SIGNATURE: &[u8] = b"PK\x03\x04";

pub fn is_workbook(file: &[u8]) -> bool {
    file.starts_with(ZIP_SIGNATURE)
}

/// The `Content-Type` under which a file is imported.
pub fn media_type(file: &[u8], charset: Option<&str>) -> String {
    if is_workbook(file) {
        return WORKBOOK_TYPE.to_owned();
    }
    match charset {
        Some(charset) => format!("text/csv; charset={charset}"),
        None => "text/csv".to_owned(),
    }
}
