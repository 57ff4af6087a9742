//! What a file has in it, for someone who is about to choose its `map`.

use std::collections::BTreeMap;

use serde::Serialize;
use sheet::Outline;
use utoipa::ToSchema;

#[derive(Serialize, ToSchema)]
pub struct FileOutline {
    /// In the file's order, each header once. The first 200.
    headers: Vec<FileColumn>,
    /// The header that each field is read from if there is no `map`.
    #[schema(example = json!({"email": "Work Email"}))]
    columns: BTreeMap<String, String>,
    /// Every field that `map` can name, besides `custom.NAME`.
    #[schema(example = json!(["email"]))]
    fields: Vec<String>,
    /// A workbook's sheets, in their order. CSV has none.
    #[schema(example = json!(["Notes", "Staff"]))]
    sheets: Vec<String>,
    /// The sheet that was read.
    #[schema(example = "Staff")]
    sheet: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub struct FileColumn {
    #[schema(example = "Work Email")]
    header: String,
    /// Its first filled cell, cut short.
    example: Option<String>,
}

impl From<Outline> for FileOutline {
    fn from(
        Outline {
            headers,
            columns,
            fields,
            sheets,
            sheet,
        }: Outline,
    ) -> Self {
        Self {
            headers: headers
                .into_iter()
                .map(|(header, example)| FileColumn { header, example })
                .collect(),
            columns,
            fields,
            sheets,
            sheet,
        }
    }
}
