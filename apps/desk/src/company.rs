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
    /// A file or a webhook is real, and would be lost with the sample data, so those pages are
    /// always the user's own.
    pub fn of_page(self, path: &str) -> Self {
        let section = path.split('/').nth(1).unwrap_or_default();
        if ["import", "webhooks"].contains(&section) {
            Self::Own
        } else {
            self
        }
    }

    /// As a form has it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Own => "own",
            Self::Sample => "sample",
        }
    }

    /// Makes this the company of the user's next pages.
    pub fn chosen_with(self, response: Response) -> Response {
        (Extension(self), response).into_response()
    }
}
