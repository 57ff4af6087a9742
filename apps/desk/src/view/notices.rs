//! Whole pages that only say something: about signing in, or about what went wrong.

use axum::{
    http::{HeaderValue, StatusCode, header},
    response::Response,
};
use maud::{Markup, html};
use serde_json::json;
use url::Url;

use crate::{
    context::PageRequest,
    error::PageError,
    header_limits,
    input::{RequestInput, link},
    response::{PageContent, render_with_status},
    words::{explain, sentence},
};

pub fn message_card(title: &str, body: Markup) -> Markup {
    html! {
        section.card.message {
            h1 { (title) }
            (body)
        }
    }
}

fn page(status: StatusCode, title: &str, body: Markup) -> Response {
    render_with_status(status, title, message_card(title, body))
}

/// Holds the fields of a form that could not be handled, so that nothing has to be typed twice.
fn resend_form(input: &RequestInput) -> Markup {
    html! {
        @if let Some(fields) = &input.form_fields {
            form method="post" action=(input.url()) {
                p { "What you typed is kept on this page." }
                @for (name, value) in fields.iter() {
                    input type="hidden" name=(name) value=(value);
                }
                button.primary { "Send it again" }
            }
        }
    }
}

fn sign_in_again(input: &RequestInput) -> Markup {
    html! {
        @if input.is_posted() {
            p {
                "Nothing was changed. "
                a href="/sign-in" target="_blank" { "Sign in again, in a new tab" }
                ", and then come back."
            }
            (resend_form(input))
        } @else {
            p {
                a.button.primary href=(link("/sign-in", &json!({ "next": input.url() }))) {
                    "Sign in again"
                }
            }
        }
    }
}

pub fn sign_in_has_ended(input: &RequestInput) -> Response {
    page(
        StatusCode::UNAUTHORIZED,
        "Your sign-in has ended",
        sign_in_again(input),
    )
}

pub fn sign_in_failed(cause: &str) -> Response {
    let body = html! {
        p { (sentence(cause)) }
        p {
            a.button.primary href="/sign-in" { "Try again" }
        }
    };
    page(StatusCode::FORBIDDEN, "The sign-in did not work", body)
}

pub fn sign_in_is_unconfigured(missing_settings: &[&str]) -> Response {
    let body = html! {
        p {
            "The desk signs people in at your company’s OpenID Connect provider. It still needs "
            "these settings:"
        }
        ul {
            @for setting in missing_settings {
                li {
                    code { (setting) }
                }
            }
        }
        p {
            "Register it as a client whose redirect URI is "
            code { "PUBLIC_URL/sign-in/callback" }
            ", and set "
            code { "OIDC_CLIENT_SECRET" }
            " if that client has one. The manual’s page on sign-in has the steps."
        }
        p {
            "To try it on a laptop with no sign-in, set "
            code { "AUTH_MODE=open" }
            " here and for the services."
        }
    };

    page(StatusCode::OK, "Sign-in is not set up", body)
}

/// The page leads on to the provider's `logout_url` by itself. The content security policy would
/// not let the sign-out form redirect there.
pub fn signed_out(logout_url: Option<Url>) -> Response {
    let title = "You are signed out";
    let Some(logout_url) = logout_url else {
        let body = html! {
            p {
                a.button.primary href="/sign-in" { "Sign in again" }
            }
        };
        return page(StatusCode::OK, title, body);
    };

    // The address holds an ID token, which may be too long for a header. It then goes into the
    // page.
    let refresh = format!("0; url={logout_url}");
    let refresh_header = HeaderValue::try_from(&refresh)
        .ok()
        .filter(|value| value.len() <= header_limits::LOGOUT_URL_BYTES);
    let body = html! {
        @if refresh_header.is_none() {
            meta http-equiv="refresh" content=(refresh);
        }
        p {
            a.button.primary href=(logout_url) { "Also sign out at your identity provider" }
        }
    };

    let mut response = page(StatusCode::OK, title, body);
    if let Some(value) = refresh_header {
        response.headers_mut().insert(header::REFRESH, value);
    }

    response
}

pub fn error_page(error: &PageError, request: Option<&PageRequest>) -> PageContent {
    let title = match error.status() {
        StatusCode::UNAUTHORIZED => "Your sign-in is not accepted",
        StatusCode::FORBIDDEN => "This is not open to you",
        StatusCode::NOT_FOUND => "Not found",
        StatusCode::SERVICE_UNAVAILABLE => "This cannot be done just now",
        _ => "That did not work",
    };

    let body = html! {
        p { (explain(error)) }
        (next_step(error.status(), request))
    };
    PageContent {
        title: title.into(),
        body: message_card(title, body),
    }
}

/// What an error page offers the user.
fn next_step(status: StatusCode, request: Option<&PageRequest>) -> Markup {
    let go_to_start = html! {
        p {
            a.button href="/" { "Go to the start" }
        }
    };

    let Some(PageRequest { context, input }) = request else {
        return go_to_start;
    };

    match status {
        StatusCode::UNAUTHORIZED if context.session.is_none() => html! {
            p {
                "The desk is in open mode and the services are not. Give all the same "
                code { "AUTH_MODE" }
                "."
            }
        },
        StatusCode::UNAUTHORIZED => sign_in_again(input),
        StatusCode::SERVICE_UNAVAILABLE if input.is_posted() => resend_form(input),
        StatusCode::SERVICE_UNAVAILABLE => html! {
            p {
                a.button href=(input.url()) { "Try again" }
            }
        },
        _ => go_to_start,
    }
}
