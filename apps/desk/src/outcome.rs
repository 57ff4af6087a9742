//! What a route answers. The gate puts the frame around it.

use axum::{
    Extension,
    extract::{FromRequestParts, Path},
    http::{StatusCode, request::Parts},
    response::{IntoResponse, Redirect, Response},
};
use maud::Markup;
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::trouble::Trouble;

#[derive(Clone)]
pub struct Screen {
    pub title: String,
    pub body: Markup,
}

/// What the next page tells of a change.
#[derive(Clone, Serialize, Deserialize)]
pub struct News {
    pub text: String,
    pub is_warning: bool,
}

/// An answer that ends a route early.
pub enum Stop {
    Trouble(Trouble),
    With(Box<Response>),
}

pub type Outcome = Result<Response, Stop>;

pub fn screen(title: impl Into<String>, body: Markup) -> Response {
    Extension(Screen {
        title: title.into(),
        body,
    })
    .into_response()
}

pub fn screen_with(status: StatusCode, title: &str, body: Markup) -> Response {
    (status, screen(title, body)).into_response()
}

pub fn go_to(path: &str) -> Response {
    Redirect::to(path).into_response()
}

pub fn done(path: &str, text: impl Into<String>) -> Response {
    (
        Extension(News {
            text: text.into(),
            is_warning: false,
        }),
        go_to(path),
    )
        .into_response()
}

/// For a change of which only a part was made.
pub fn half_done(path: &str, text: String) -> Response {
    (
        Extension(News {
            text,
            is_warning: true,
        }),
        go_to(path),
    )
        .into_response()
}

impl From<Trouble> for Stop {
    fn from(trouble: Trouble) -> Self {
        Self::Trouble(trouble)
    }
}

impl From<Response> for Stop {
    fn from(response: Response) -> Self {
        Self::With(Box::new(response))
    }
}

impl IntoResponse for Stop {
    fn into_response(self) -> Response {
        match self {
            Self::Trouble(trouble) => (trouble.status(), Extension(trouble)).into_response(),
            Self::With(response) => *response,
        }
    }
}

/// A path's parameters. One that does not read is a page that does not exist.
pub struct At<T>(pub T);

impl<S: Send + Sync, T: DeserializeOwned + Send> FromRequestParts<S> for At<T> {
    type Rejection = Stop;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, Stop> {
        Ok(Self(
            Path::from_request_parts(parts, state)
                .await
                .map_err(|_| Trouble::not_found())?
                .0,
        ))
    }
}
