//! Whose records a page shows: the user's own company's, or the sample data.

use axum::{
    Extension,
    response::{IntoResponse, Response},
};

/// The cookie that is set while the user looks at the sample data.
pub const COOKIE: &str = "sample";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Company {
    Own,
    Sample,
}

impl Company {
    /// The company that the page at `path` is about. An imported file or a webhook is real, and
    /// would be lost with the sample data, so those pages are always about the user's own.
    pub fn of_page(self, path: &str) -> Self {
        match path.split('/').nth(1) {
            Some("import" | "webhooks") => Self::Own,
            _ => self,
        }
    }

    /// The value of a form's hidden field `company`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Own => "own",
            Self::Sample => "sample",
        }
    }

    /// Makes this the company of the user's next pages. The middleware sets the cookie.
    pub fn select_with(self, response: Response) -> Response {
        (Extension(self), response).into_response()
    }
}
