//! The body of every error answer: an RFC 9457 problem document.

use http::StatusCode;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::field_error::FieldError;

/// The `detail` of the 404 for a path that no route matches. That answer has the same code as the
/// one for a missing record, so this text is a part of the API, and must not be reworded.
const UNKNOWN_ROUTE: &str = "there is no such route; /docs lists them";

/// A refused request. It changed nothing and staged no event.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Problem {
    #[serde(rename = "type")]
    #[schema(example = "about:blank")]
    pub kind: String,

    pub title: String,

    pub status: u16,

    /// A stable name for the cause, such as `illegal_transition` or `duplicate_email`.
    pub code: String,

    /// The cause, for people.
    pub detail: String,

    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schema(required = false)]
    pub errors: Vec<FieldError>,

    /// For `invalid_rows`: how many errors the file has, since `errors` may list only the first ones.
    #[serde(rename = "errorCount", skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub error_count: Option<usize>,

    /// For `invalid_rows`: true where `skipInvalid` would keep most of the file and misread none of it.
    #[serde(
        default,
        rename = "skipIsSafe",
        skip_serializing_if = "std::ops::Not::not"
    )]
    #[schema(required = false)]
    pub skip_is_safe: bool,
}

impl Problem {
    pub fn new(status: StatusCode, code: &str, detail: impl Into<String>) -> Self {
        Self {
            kind: "about:blank".to_owned(),
            title: status.canonical_reason().unwrap_or_default().to_owned(),
            status: status.as_u16(),
            code: code.to_owned(),
            detail: detail.into(),
            errors: Vec::new(),
            error_count: None,
            skip_is_safe: false,
        }
    }

    /// The answer to a path that no route matches.
    pub fn unknown_route() -> Self {
        Self::new(StatusCode::NOT_FOUND, "not_found", UNKNOWN_ROUTE)
    }

    /// Whether the service lacks the route, and not merely the record.
    pub fn is_unknown_route(&self) -> bool {
        self.detail == UNKNOWN_ROUTE
    }
}
