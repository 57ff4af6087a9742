//! What a file has in it, for someone who is about to choose its `map`.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct FileOutline {
    /// In the file's order, each header once. The first 200.
    pub headers: Vec<FileColumn>,

    /// The header that each field is read from if there is no `map`.
    #[schema(example = json!({"email": "Work Email"}))]
    pub columns: BTreeMap<String, String>,

    /// Every field that `map` can name, besides `custom.NAME`.
    #[schema(example = json!(["email"]))]
    pub fields: Vec<String>,

    /// A workbook's sheets, in their order. CSV has none.
    #[schema(example = json!(["Notes", "Staff"]))]
    pub sheets: Vec<String>,

    /// The sheet that was read.
    #[schema(example = "Staff")]
    pub sheet: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct FileColumn {
    #[schema(example = "Work Email")]
    pub header: String,

    /// Its first filled cell, cut short.
    pub example: Option<String>,
}
