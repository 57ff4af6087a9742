//! Why a call failed.

use api_types::common::Problem;
use reqwest::StatusCode;
use serde::Deserialize;
use serde_json::Value;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// The service gave no answer, or said that it cannot work now.
    Unreachable,

    /// A lock or an import slot was not free in time. The same call may succeed later.
    Busy,

    /// The service has the route, but not the record.
    NotFound,

    /// The service lacks the route, or something other than a service answered with a 404.
    UnknownRoute,

    /// The service answered with any other error status.
    Refused,

    /// The call succeeded, but its answer cannot be read.
    InvalidAnswer,
}

/// An answer with an error status.
#[derive(Debug)]
pub struct ErrorResponse {
    pub status: StatusCode,

    /// The body as it came, or null if it is not JSON.
    pub body: Value,

    /// `None` if the body is no problem document, as when a proxy has answered.
    pub problem: Option<Problem>,
}

impl ErrorResponse {
    pub(crate) fn new(status: StatusCode, body: Value) -> Self {
        Self {
            status,
            problem: Problem::deserialize(&body).ok(),
            body,
        }
    }

    fn kind(&self) -> ErrorKind {
        match (self.status, &self.problem) {
            (StatusCode::SERVICE_UNAVAILABLE, Some(problem)) if problem.code == "busy" => {
                ErrorKind::Busy
            }
            (
                StatusCode::BAD_GATEWAY
                | StatusCode::SERVICE_UNAVAILABLE
                | StatusCode::GATEWAY_TIMEOUT,
                _,
            ) => ErrorKind::Unreachable,
            (StatusCode::NOT_FOUND, Some(problem)) if !problem.is_unknown_route() => {
                ErrorKind::NotFound
            }
            (StatusCode::NOT_FOUND, _) => ErrorKind::UnknownRoute,
            _ => ErrorKind::Refused,
        }
    }
}

/// A call that failed. Its message names the service.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    kind: ErrorKind,
    message: String,
    response: Option<Box<ErrorResponse>>,
    source: Option<Box<dyn std::error::Error + Send + Sync>>,
}

impl Error {
    /// The cause loses its URL, which may hold a password or a person's data.
    pub(crate) fn unreachable(message: String, cause: reqwest::Error) -> Self {
        Self {
            kind: ErrorKind::Unreachable,
            message,
            response: None,
            source: Some(cause.without_url().into()),
        }
    }

    pub(crate) fn invalid_answer(service: &str, cause: serde_json::Error) -> Self {
        let fault = if cause.is_data() {
            "is not the one expected"
        } else {
            "is not JSON"
        };
        Self {
            kind: ErrorKind::InvalidAnswer,
            message: format!("the answer of {service} {fault}"),
            response: None,
            source: Some(cause.into()),
        }
    }

    pub(crate) fn from_response(message: String, response: ErrorResponse) -> Self {
        Self {
            kind: response.kind(),
            message,
            response: Some(Box::new(response)),
            source: None,
        }
    }

    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// Whether the answer was a 404, for a record or for a route.
    pub fn is_not_found(&self) -> bool {
        matches!(self.kind, ErrorKind::NotFound | ErrorKind::UnknownRoute)
    }

    /// The answer, if the service refused the call. An outage is no refusal, even if it is
    /// answered.
    pub fn refusal(&self) -> Option<&ErrorResponse> {
        match self.kind {
            ErrorKind::Unreachable => None,
            _ => self.response.as_deref(),
        }
    }
}

#[cfg(test)]
mod tests {
    use api_types::common::Problem;
    use reqwest::StatusCode;
    use serde_json::{Value, json};

    use super::{ErrorKind, ErrorResponse};

    fn kind_of(problem: Problem) -> ErrorKind {
        let status = StatusCode::from_u16(problem.status).unwrap();
        ErrorResponse::new(status, json!(problem)).kind()
    }

    #[test]
    fn a_missing_record_is_told_from_a_missing_route() {
        let no_record = Problem::new(StatusCode::NOT_FOUND, "not_found", "no such employee");
        assert_eq!(kind_of(no_record), ErrorKind::NotFound);
        assert_eq!(kind_of(Problem::unknown_route()), ErrorKind::UnknownRoute);

        let from_a_proxy = ErrorResponse::new(StatusCode::NOT_FOUND, Value::Null);
        assert_eq!(from_a_proxy.kind(), ErrorKind::UnknownRoute);
    }

    #[test]
    fn a_busy_service_is_told_from_one_that_cannot_work() {
        let unavailable = |code| Problem::new(StatusCode::SERVICE_UNAVAILABLE, code, "");
        assert_eq!(kind_of(unavailable("busy")), ErrorKind::Busy);
        assert_eq!(kind_of(unavailable("stopping")), ErrorKind::Unreachable);
    }
}
