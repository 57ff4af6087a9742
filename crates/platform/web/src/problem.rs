//! Errors as RFC 9457 problem documents.

use axum::{
    Json,
    http::{HeaderValue, StatusCode, header},
    response::{IntoResponse, Response},
};
use serde::Serialize;
use shared_kernel::{BoxError, postgres::is_write_refusal};
use unit_of_work::{Error, FieldError};
use utoipa::ToSchema;

/// A refused request. It changed nothing and staged no event.
#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Problem {
    #[serde(rename = "type")]
    #[schema(example = "about:blank")]
    kind: &'static str,
    title: &'static str,
    status: u16,
    /// A stable name for the cause, such as `illegal_transition` or `duplicate_email`.
    code: Box<str>,
    /// The cause, for people.
    detail: Box<str>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schema(required = false)]
    errors: Vec<FieldError>,
    /// For `invalid_rows`: how many errors the file has, since `errors` may list only the first ones.
    #[serde(rename = "errorCount", skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    error_count: Option<usize>,
    /// For `invalid_rows`: true where `skipInvalid` would keep most of the file and misread none of it.
    #[serde(rename = "skipIsSafe", skip_serializing_if = "std::ops::Not::not")]
    #[schema(required = false)]
    skip_is_safe: bool,
    #[serde(skip)]
    may_pass: bool,
    #[serde(skip)]
    trouble: Option<Trouble>,
    #[serde(skip)]
    database_fault: Option<Box<DatabaseFault>>,
}

/// What an answer tells the middleware about why its request could not be done now.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Trouble {
    Lock,
    NoConnection,
}

/// Why the database failed a request. The caller is not told, since the cause may name hosts and
/// files.
#[derive(Clone, Debug)]
pub(crate) struct DatabaseFault {
    pub cause: String,
    pub refuses_writes: bool,
}

impl DatabaseFault {
    fn of(cause: &BoxError) -> Self {
        Self {
            cause: cause.to_string(),
            refuses_writes: is_write_refusal(cause.as_ref()),
        }
    }
}

/// Why a caller was turned away, for the log.
#[derive(Clone)]
pub(crate) struct Denial(pub Box<str>);

impl Problem {
    pub fn new(status: StatusCode, code: &str, detail: impl Into<String>) -> Self {
        Self {
            kind: "about:blank",
            title: status.canonical_reason().unwrap_or_default(),
            status: status.as_u16(),
            code: code.into(),
            detail: detail.into().into(),
            errors: Vec::new(),
            error_count: None,
            skip_is_safe: false,
            may_pass: status == StatusCode::SERVICE_UNAVAILABLE,
            trouble: None,
            database_fault: None,
        }
    }

    /// For work that got no turn. The caller is told to try again.
    pub fn busy(detail: impl Into<String>) -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, "busy", detail)
    }

    pub fn malformed(detail: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, "malformed", detail)
    }

    /// The cause, for people.
    pub fn detail(&self) -> &str {
        &self.detail
    }

    pub(crate) fn invalid(code: &str, errors: Vec<FieldError>) -> Self {
        let detail = match errors.as_slice() {
            [
                FieldError {
                    row: None,
                    field,
                    message,
                    ..
                },
            ] => format!("{field}: {message}"),
            _ => "nothing was changed; `errors` lists what is wrong".to_owned(),
        };
        let may_pass = errors
            .iter()
            .any(|error| error.code.is_some_and(|code| code.starts_with("unknown_")));
        Self {
            errors,
            may_pass,
            ..Self::new(StatusCode::UNPROCESSABLE_ENTITY, code, detail)
        }
    }

    pub(crate) fn invalid_rows(
        errors: Vec<FieldError>,
        error_count: usize,
        skip_is_safe: bool,
    ) -> Self {
        let mut detail =
            "nothing was changed; `errors` lists what is wrong, the commonest cause first"
                .to_owned();
        if skip_is_safe {
            detail += ". Most rows are good, and `skipInvalid=true` takes those";
        }
        let problem = Self::invalid("invalid_rows", errors);
        Self {
            error_count: Some(error_count),
            skip_is_safe,
            detail: detail.into(),
            ..problem
        }
    }
}

impl<E: Into<Error>> From<E> for Problem {
    fn from(error: E) -> Self {
        let error = error.into();
        let detail = error.to_string();
        match error {
            Error::Invalid {
                code,
                field,
                message,
            } => Self::invalid(code, vec![FieldError::new(field, message)]),
            Error::NotHeardOf {
                code,
                field,
                message,
            } => Self {
                may_pass: true,
                ..Self::invalid(code, vec![FieldError::new(field, message)])
            },
            Error::Conflict { code, .. } => Self::new(StatusCode::CONFLICT, code, detail),
            Error::Duplicate(value) => {
                Self::new(StatusCode::CONFLICT, &format!("duplicate_{value}"), detail)
            }
            Error::NotFound(_) => Self::new(StatusCode::NOT_FOUND, "not_found", detail),
            Error::Stale => Self::new(StatusCode::PRECONDITION_FAILED, "stale_version", detail),
            Error::Unavailable(cause) => {
                let trouble = cause
                    .downcast_ref()
                    .is_some_and(shared_kernel::Error::is_pool_timeout)
                    .then_some(Trouble::NoConnection);
                let database_fault = Some(Box::new(DatabaseFault::of(&cause)));
                Self {
                    trouble,
                    database_fault,
                    ..Self::new(
                        StatusCode::SERVICE_UNAVAILABLE,
                        "database_unavailable",
                        detail,
                    )
                }
            }
            Error::Busy(_) => Self {
                trouble: Some(Trouble::Lock),
                ..Self::busy(detail)
            },
            Error::Internal(cause) => {
                tracing::error!(%cause, "a request failed");
                let database_fault =
                    Some(Box::new(DatabaseFault::of(&cause))).filter(|fault| fault.refuses_writes);
                let detail = "the service's log has the cause, under the X-Correlation-Id";
                Self {
                    database_fault,
                    ..Self::new(StatusCode::INTERNAL_SERVER_ERROR, "internal", detail)
                }
            }
        }
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let status = StatusCode::from_u16(self.status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
        let mut response = (
            status,
            [(header::CONTENT_TYPE, "application/problem+json")],
            Json(&self),
        )
            .into_response();
        if self.may_pass {
            response
                .headers_mut()
                .insert(header::RETRY_AFTER, HeaderValue::from_static("1"));
        }
        if let Some(trouble) = self.trouble {
            response.extensions_mut().insert(trouble);
        }
        if let Some(fault) = self.database_fault {
            response.extensions_mut().insert(*fault);
        }
        if status == StatusCode::REQUEST_TIMEOUT {
            response
                .headers_mut()
                .insert(header::CONNECTION, HeaderValue::from_static("close"));
        }
        if matches!(status, StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN) {
            response.extensions_mut().insert(Denial(self.detail));
        }
        if status == StatusCode::UNAUTHORIZED {
            response
                .headers_mut()
                .insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        }
        response
    }
}
