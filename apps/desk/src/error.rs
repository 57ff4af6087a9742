//! Why a page, or a part of it, cannot be shown.

use api_types::common::FieldError;
use axum::http::StatusCode;

use crate::{permission::Permission, services::ServiceKind};

/// A service's problem document, or a refusal of the desk's own.
#[derive(Clone)]
pub struct Refusal {
    pub status: StatusCode,

    /// It is empty in the desk's own refusals.
    pub code: String,

    pub detail: String,
    pub errors: Vec<FieldError>,
}

#[derive(Clone)]
pub enum PageError {
    /// The service gave no answer that can be read. It may have made the change all the same.
    Unavailable(ServiceKind),

    Refused(Box<Refusal>),
    MissingPermission(Permission),
}

impl PageError {
    /// A refusal by the desk itself.
    pub fn refusal(status: StatusCode, detail: impl Into<String>) -> Self {
        Self::Refused(Box::new(Refusal {
            status,
            code: String::new(),
            detail: detail.into(),
            errors: Vec::new(),
        }))
    }

    pub fn not_found() -> Self {
        Self::refusal(StatusCode::NOT_FOUND, "there is no such page")
    }

    /// A handler has panicked.
    pub fn internal() -> Self {
        Self::refusal(
            StatusCode::INTERNAL_SERVER_ERROR,
            "the desk’s log has the cause",
        )
    }

    pub fn status(&self) -> StatusCode {
        match self {
            Self::Unavailable(_) => StatusCode::SERVICE_UNAVAILABLE,
            Self::Refused(refusal) => refusal.status,
            Self::MissingPermission(_) => StatusCode::FORBIDDEN,
        }
    }

    /// Whether a service refused the call with this problem code.
    pub fn has_code(&self, code: &str) -> bool {
        matches!(self, Self::Refused(refusal) if refusal.code == code)
    }
}
