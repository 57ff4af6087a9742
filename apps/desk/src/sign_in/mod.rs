//! Signing in and out: OpenID Connect's code flow, with PKCE.

mod attempt;
mod discovery;
mod errors;
mod http;
mod identity;
mod provider;
mod session;
mod sessions;

use std::sync::Arc;

use anyhow::{Result, bail};
use axum::{
    Router,
    extract::{Query, State},
    http::HeaderMap,
    response::{IntoResponse, Response},
    routing::{get, post},
};
use serde::Deserialize;

use self::attempt::{Attempt, Scopes};
pub use self::{provider::Provider, session::Session, sessions::Sessions};
use crate::{
    cookies::add_to,
    outcome::go_to,
    state::{Desk, Door},
    view::notices,
};

pub const SESSION: &str = "session";

pub fn routes() -> Router<Arc<Desk>> {
    Router::new()
        .route("/sign-in", get(begin))
        .route(provider::CALLBACK, get(come_back))
        .route("/sign-out", post(sign_out))
        .route("/signed-out", get(async || notices::signed_out(None)))
}

fn failed(error: anyhow::Error) -> Response {
    tracing::warn!(error = format!("{error:#}"), "a sign-in failed");
    metrics::counter!("desk_failed_sign_ins_total").increment(1);
    notices::sign_in_failed(&format!("{error:#}"))
}

#[derive(Deserialize)]
struct Wish {
    next: Option<String>,
}

async fn begin(
    State(desk): State<Arc<Desk>>,
    Query(wish): Query<Wish>,
    headers: HeaderMap,
) -> Response {
    let Door::Guarded(provider) = &desk.door else {
        return go_to("/");
    };
    let next = wish.next.as_deref().unwrap_or("/");
    send_to_provider(&desk, provider, &headers, next, Scopes::All)
        .await
        .unwrap_or_else(failed)
}

async fn send_to_provider(
    desk: &Desk,
    provider: &Provider,
    headers: &HeaderMap,
    next: &str,
    scopes: Scopes,
) -> Result<Response> {
    let (url, attempt) = provider.begin(next, scopes).await?;
    Ok((attempt.keep(&desk.cookies, headers), go_to(url.as_str())).into_response())
}

#[derive(Deserialize)]
struct Answer {
    #[serde(default)]
    state: String,
    code: Option<String>,
    error: Option<String>,
    error_description: Option<String>,
}

impl Answer {
    /// Cognito says so in the description.
    fn refuses_a_scope(&self) -> bool {
        [&self.error, &self.error_description]
            .into_iter()
            .flatten()
            .any(|text| text == "invalid_scope")
    }
}

async fn come_back(
    State(desk): State<Arc<Desk>>,
    Query(answer): Query<Answer>,
    headers: HeaderMap,
) -> Response {
    let Door::Guarded(provider) = &desk.door else {
        return go_to("/");
    };
    let Some(attempt) = Attempt::find(&desk.cookies, &headers, &answer.state) else {
        return notices::sign_in_failed(
            "it did not begin in this browser, or began over 15 minutes ago",
        );
    };
    let mut response = conclude(&desk, provider, &headers, &attempt, &answer)
        .await
        .unwrap_or_else(failed);
    add_to(
        response.headers_mut(),
        &attempt.remove(&desk.cookies, &headers),
    );
    response
}

async fn conclude(
    desk: &Desk,
    provider: &Provider,
    headers: &HeaderMap,
    attempt: &Attempt,
    answer: &Answer,
) -> Result<Response> {
    if answer.refuses_a_scope() && provider.can_ask_for_less(attempt) {
        return send_to_provider(
            desk,
            provider,
            headers,
            &attempt.next,
            Scopes::WithoutProfile,
        )
        .await;
    }
    if let Some(error) = &answer.error {
        return Err(errors::refusal(
            error,
            answer.error_description.as_deref(),
            &[],
        ));
    }
    let Some(code) = &answer.code else {
        bail!("the identity provider sent no code")
    };
    let session = Session::begin(desk, provider.exchange(code, attempt).await?).await?;
    let session = desk
        .sessions
        .start(session, desk.cookies.read(headers, SESSION))
        .await;
    Ok((
        desk.cookies.write(SESSION, &session.for_cookie(), None),
        go_to(&attempt.next),
    )
        .into_response())
}

async fn sign_out(State(desk): State<Arc<Desk>>, headers: HeaderMap) -> Response {
    let (Door::Guarded(provider), Some(session)) =
        (&desk.door, desk.cookies.read::<Session>(&headers, SESSION))
    else {
        return go_to("/signed-out");
    };
    let mut session = desk.sessions.end(session).await;
    // Okta ends its own session only when it is shown an ID token, and the cookie may have had no
    // room for it.
    if session.id_token().is_none() {
        session = session.renewed(&desk, provider).await;
    }
    let exit = provider
        .exit(session.id_token(), session.refresh_token.as_deref())
        .await
        .inspect_err(|error| {
            tracing::warn!(
                error = format!("{error:#}"),
                "a sign-out did not reach the identity provider"
            );
        });
    (
        desk.cookies.remove(&headers, SESSION),
        notices::signed_out(exit.ok().flatten()),
    )
        .into_response()
}
