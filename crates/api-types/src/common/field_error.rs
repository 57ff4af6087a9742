//! An error or a warning about one field of a request, or about one cell of a file.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// What is wrong with one field.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct FieldError {
    /// In an import: the row's number, as a spreadsheet shows it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub row: Option<usize>,

    /// In an import: the column's header, as the file has it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub column: Option<String>,

    pub field: String,

    pub message: String,

    /// In an import: a stable name for the cause, where a client may act on it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub code: Option<Cow<'static, str>>,

    /// In an import: how many rows have this same message, if several do. `row` is the first of them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub count: Option<usize>,

    /// In an import: the numbers of those rows. One answer lists at most 100,000.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schema(required = false, example = json!([2, 3]))]
    pub rows: Vec<usize>,

    /// In an import: options that may mend it, each as `NAME=VALUE` with no URL encoding. Choose one.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schema(required = false, example = json!(["dateOrder=dmy", "dateOrder=mdy"]))]
    pub remedies: Vec<String>,

    // Whether the field is required and has no value. An import then looks for the field's column.
    // It is not sent.
    #[serde(skip)]
    pub is_missing: bool,
}

impl FieldError {
    pub fn new(field: impl Into<String>, message: impl Into<String>) -> Self {
        Self {
            field: field.into(),
            message: message.into(),
            ..Self::default()
        }
    }

    /// For a value that is needed and was not given.
    pub fn required(field: impl Into<String>, message: impl Into<String>) -> Self {
        Self {
            is_missing: true,
            ..Self::new(field, message)
        }
    }

    pub fn with_code(self, code: &'static str) -> Self {
        Self {
            code: Some(code.into()),
            ..self
        }
    }

    pub fn with_remedies(self, remedies: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self {
            remedies: remedies.into_iter().map(Into::into).collect(),
            ..self
        }
    }

    pub fn has_code(&self, code: &str) -> bool {
        self.code.as_deref() == Some(code)
    }

    /// How many equal messages this entry stands for.
    pub fn times(&self) -> usize {
        self.count.unwrap_or(1)
    }
}
