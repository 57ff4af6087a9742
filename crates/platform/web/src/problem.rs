//! The error that a route returns, and how a unit of work's errors become one.
//!
//! The caller gets an RFC 9457 problem document. A [`Problem`] also holds what only the middleware
//! may know, such as the database's own error, and passes that on in the response's extensions.

use std::borrow::Cow;

use api_types::{
    common::{FieldError, Problem as Document},
    imports::ImportReport,
};
use axum::{
    http::{HeaderValue, StatusCode, header},
    response::{IntoResponse, Response},
};
use shared_kernel::{BoxError, postgres::is_write_refusal};
use unit_of_work::Error;
use utoipa::{
    PartialSchema, ToSchema,
    openapi::{RefOr, Schema},
};

/// A refused request. It changed nothing and staged no event.
#[derive(Clone, Debug)]
pub struct Problem {
    document: Box<Document>,

    /// Whether the request names something that an event may still bring. The answer then has a
    /// `Retry-After`, as every 503 does.
    awaits_event: bool,

    contention: Option<Contention>,
    database_fault: Option<DatabaseFault>,
}

/// What a request waited for in vain.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Contention {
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

/// Why a caller got 401 or 403, for the log.
#[derive(Clone)]
pub(crate) struct Denial(pub String);

impl Problem {
    pub fn new(status: StatusCode, code: &str, detail: impl Into<String>) -> Self {
        Self {
            document: Box::new(Document::new(status, code, detail)),
            awaits_event: false,
            contention: None,
            database_fault: None,
        }
    }

    /// For work that got no lock or no permit in time. The caller is told to try again.
    pub fn busy(detail: impl Into<String>) -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, "busy", detail)
    }

    pub fn malformed(detail: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, "malformed", detail)
    }

    /// The cause, for people.
    pub fn detail(&self) -> &str {
        &self.document.detail
    }

    pub(crate) fn invalid(code: &str, errors: Vec<FieldError>) -> Self {
        let detail = match errors.as_slice() {
            [only] if only.row.is_none() => format!("{}: {}", only.field, only.message),
            _ => "nothing was changed; `errors` lists what is wrong".to_owned(),
        };

        let mut problem = Self::new(StatusCode::UNPROCESSABLE_ENTITY, code, detail);
        problem.awaits_event = errors
            .iter()
            .filter_map(|error| error.code.as_deref())
            .any(|code| code.starts_with("unknown_"));
        problem.document.errors = errors;
        problem
    }

    /// Refuses a whole file, with the errors of its report.
    pub(crate) fn invalid_rows(report: ImportReport) -> Self {
        let mut detail =
            "nothing was changed; `errors` lists what is wrong, the commonest cause first"
                .to_owned();
        if report.skip_is_safe {
            detail += ". Most rows are good, and `skipInvalid=true` takes those";
        }

        let mut problem = Self::invalid("invalid_rows", report.errors);
        problem.document.detail = detail;
        problem.document.error_count = Some(report.error_count);
        problem.document.skip_is_safe = report.skip_is_safe;
        problem
    }

    fn from_error(error: Error) -> Self {
        let detail = error.to_string();
        match error {
            Error::Invalid {
                code: Error::REQUIRED,
                field,
                message,
            } => Self::invalid("invalid_value", vec![FieldError::required(field, message)]),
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
                awaits_event: true,
                ..Self::invalid(code, vec![FieldError::new(field, message)])
            },
            Error::Conflict { code, .. } => Self::new(StatusCode::CONFLICT, code, detail),
            Error::Duplicate(value) => {
                Self::new(StatusCode::CONFLICT, &format!("duplicate_{value}"), detail)
            }
            Error::NotFound(_) => Self::new(StatusCode::NOT_FOUND, "not_found", detail),
            Error::Stale => Self::new(StatusCode::PRECONDITION_FAILED, "stale_version", detail),
            Error::Unavailable(cause) => Self::database_unavailable(&cause, detail),
            Error::Busy(_) => Self {
                contention: Some(Contention::Lock),
                ..Self::busy(detail)
            },
            Error::Internal(cause) => Self::internal(&cause),
        }
    }

    fn database_unavailable(cause: &BoxError, detail: String) -> Self {
        let is_pool_timeout = cause
            .downcast_ref()
            .is_some_and(shared_kernel::Error::is_pool_timeout);

        Self {
            contention: is_pool_timeout.then_some(Contention::NoConnection),
            database_fault: Some(DatabaseFault::of(cause)),
            ..Self::new(
                StatusCode::SERVICE_UNAVAILABLE,
                "database_unavailable",
                detail,
            )
        }
    }

    fn internal(cause: &BoxError) -> Self {
        tracing::error!(%cause, "a request failed");

        let fault = DatabaseFault::of(cause);
        let detail = "the service's log has the cause, under the X-Correlation-Id";
        Self {
            database_fault: fault.refuses_writes.then_some(fault),
            ..Self::new(StatusCode::INTERNAL_SERVER_ERROR, "internal", detail)
        }
    }
}

impl<E: Into<Error>> From<E> for Problem {
    fn from(error: E) -> Self {
        Self::from_error(error.into())
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let status = self.document.status;
        let is_denied = status == StatusCode::UNAUTHORIZED || status == StatusCode::FORBIDDEN;
        let denial = is_denied.then(|| Denial(self.document.detail.clone()));

        let mut response = (*self.document).into_response();
        if self.awaits_event {
            response
                .headers_mut()
                .insert(header::RETRY_AFTER, HeaderValue::from_static("1"));
        }

        let extensions = response.extensions_mut();
        if let Some(contention) = self.contention {
            extensions.insert(contention);
        }
        if let Some(fault) = self.database_fault {
            extensions.insert(fault);
        }
        if let Some(denial) = denial {
            extensions.insert(denial);
        }
        response
    }
}

impl PartialSchema for Problem {
    fn schema() -> RefOr<Schema> {
        Document::schema()
    }
}

impl ToSchema for Problem {
    fn name() -> Cow<'static, str> {
        Document::name()
    }

    fn schemas(schemas: &mut Vec<(String, RefOr<Schema>)>) {
        Document::schemas(schemas);
    }
}
