//! What a handler returns.
//!
//! A handler does not render a whole page. It puts a [`PageContent`], a [`Flash`] or a
//! [`PageError`] into the extensions of an empty response. `middleware::layout` takes that out, and
//! renders the page or sets the cookie.

use axum::{
    Extension,
    http::StatusCode,
    response::{IntoResponse, Redirect, Response},
};
use maud::Markup;
use serde::{Deserialize, Serialize};

use crate::error::PageError;

/// The part of a page that is inside the layout.
#[derive(Clone)]
pub struct PageContent {
    pub title: String,
    pub body: Markup,
}

/// A message about a change, which the next page shows once.
#[derive(Clone, Serialize, Deserialize)]
pub struct Flash {
    pub text: String,
    pub is_warning: bool,
}

/// Lets `?` end a handler early: with an error page, or with a form that is to be filled in.
pub enum EarlyResponse {
    Error(PageError),
    Ready(Box<Response>),
}

pub type PageResult = Result<Response, EarlyResponse>;

pub fn render(title: impl Into<String>, body: Markup) -> Response {
    let content = PageContent {
        title: title.into(),
        body,
    };
    Extension(content).into_response()
}

pub fn render_with_status(status: StatusCode, title: &str, body: Markup) -> Response {
    (status, render(title, body)).into_response()
}

pub fn redirect(path: &str) -> Response {
    Redirect::to(path).into_response()
}

pub fn redirect_with_success(path: &str, text: impl Into<String>) -> Response {
    let flash = Flash {
        text: text.into(),
        is_warning: false,
    };
    (Extension(flash), redirect(path)).into_response()
}

/// For a change that was not made, or only in part.
pub fn redirect_with_warning(path: &str, text: impl Into<String>) -> Response {
    let flash = Flash {
        text: text.into(),
        is_warning: true,
    };
    (Extension(flash), redirect(path)).into_response()
}

impl From<PageError> for EarlyResponse {
    fn from(error: PageError) -> Self {
        Self::Error(error)
    }
}

impl From<Response> for EarlyResponse {
    fn from(response: Response) -> Self {
        Self::Ready(Box::new(response))
    }
}

impl IntoResponse for PageError {
    fn into_response(self) -> Response {
        (self.status(), Extension(self)).into_response()
    }
}

impl IntoResponse for EarlyResponse {
    fn into_response(self) -> Response {
        match self {
            Self::Error(error) => error.into_response(),
            Self::Ready(response) => *response,
        }
    }
}
