//! Whole pages that only say something: about sign-in, or about what went wrong.

use axum::{
    http::{HeaderValue, StatusCode, header},
    response::Response,
};
use maud::{Markup, html};
use serde_json::json;
use url::Url;

use super::words::{explain, sentence};
use crate::{
    entry::{Entry, link},
    header_limits,
    outcome::{Screen, screen_with},
    trouble::Trouble,
    visit::Visit,
};

pub fn message(title: &str, body: Markup) -> Markup {
    html! { section.card.message { h1 { (title) } (body) } }
}

fn page(status: StatusCode, title: &str, body: Markup) -> Response {
    screen_with(status, title, message(title, body))
}

/// Holds a form that could not be dealt with, so that nothing has to be typed twice.
fn send_again(entry: &Entry) -> Markup {
    html! {
        @if let Some(fields) = &entry.posted {
            form method="post" action=(entry.here()) {
                p { "What you typed is kept on this page." }
                @for (name, value) in fields.iter() { input type="hidden" name=(name) value=(value); }
                button.primary { "Send it again" }
            }
        }
    }
}

fn sign_in_again(entry: &Entry) -> Markup {
    html! {
        @if entry.posted.is_some() {
            p {
                "Nothing was changed. " a href="/sign-in" target="_blank" { "Sign in again, in a new tab" }
                ", and then come back."
            }
            (send_again(entry))
        } @else {
            p { a.button.primary href=(link("/sign-in", &json!({ "next": entry.here() }))) { "Sign in again" } }
        }
    }
}

pub fn sign_in_has_ended(entry: &Entry) -> Response {
    page(
        StatusCode::UNAUTHORIZED,
        "Your sign-in has ended",
        sign_in_again(entry),
    )
}

pub fn sign_in_failed(cause: &str) -> Response {
    let body =
        html! { p { (sentence(cause)) } p { a.button.primary href="/sign-in" { "Try again" } } };
    page(StatusCode::FORBIDDEN, "The sign-in did not work", body)
}

pub fn sign_in_is_unset(lacking: &[&str]) -> Response {
    let body = html! {
        p { "The desk signs people in at your company’s OpenID Connect provider. It still needs these settings:" }
        ul { @for setting in lacking { li { code { (setting) } } } }
        p {
            "Register it as a client whose redirect URI is " code { "PUBLIC_URL/sign-in/callback" } ", and set "
            code { "OIDC_CLIENT_SECRET" } " if that client has one. The manual’s page on sign-in has the steps."
        }
        p { "To try it on a laptop with no sign-in, set " code { "AUTH_MODE=open" } " here and for the services." }
    };
    page(StatusCode::OK, "Sign-in is not set up", body)
}

/// It leads on to the provider's `exit` by itself. A redirect could not, under the content security
/// policy.
pub fn signed_out(exit: Option<Url>) -> Response {
    let title = "You are signed out";
    let Some(exit) = exit else {
        return page(
            StatusCode::OK,
            title,
            html! { p { a.button.primary href="/sign-in" { "Sign in again" } } },
        );
    };
    // The address holds an ID token, which may be too long for a header.
    let onward = format!("0; url={exit}");
    let in_header = HeaderValue::try_from(&onward)
        .ok()
        .filter(|value| value.len() <= header_limits::EXIT_BYTES);
    let body = html! {
        @if in_header.is_none() { meta http-equiv="refresh" content=(onward); }
        p { a.button.primary href=(exit) { "Also sign out at your identity provider" } }
    };
    let mut response = page(StatusCode::OK, title, body);
    response
        .headers_mut()
        .extend(in_header.map(|onward| (header::REFRESH, onward)));
    response
}

pub fn troubled(trouble: &Trouble, visitor: Option<&(Visit, Entry)>) -> Screen {
    let title = match trouble.status() {
        StatusCode::UNAUTHORIZED => "Your sign-in is not accepted",
        StatusCode::FORBIDDEN => "This is not open to you",
        StatusCode::NOT_FOUND => "Not found",
        StatusCode::SERVICE_UNAVAILABLE => "This cannot be done just now",
        _ => "That did not work",
    };
    let body = html! {
        p { (explain(trouble)) }
        @match (trouble.status(), visitor) {
            (StatusCode::UNAUTHORIZED, Some((visit, _))) if visit.session.is_none() => {
                p { "The desk is in open mode and the services are not. Give all the same " code { "AUTH_MODE" } "." }
            }
            (StatusCode::UNAUTHORIZED, Some((_, entry))) => (sign_in_again(entry)),
            (StatusCode::SERVICE_UNAVAILABLE, Some((_, entry))) if entry.posted.is_some() => (send_again(entry)),
            (StatusCode::SERVICE_UNAVAILABLE, Some((_, entry))) => p { a.button href=(entry.here()) { "Try again" } },
            _ => p { a.button href="/" { "Go to the start" } },
        }
    };
    Screen {
        title: title.into(),
        body: message(title, body),
    }
}
