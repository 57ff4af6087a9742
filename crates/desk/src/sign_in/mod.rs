//! Signing in and out: OpenID Connect's code flow, with PKCE.

mod provider;
mod session;

use std::sync::Arc;

use axum::{
    Router,
    extract::{Query, State},
    http::HeaderMap,
    response::{IntoResponse, Response},
    routing::{get, post},
};
use serde::Deserialize;

use self::provider::Attempt;
pub use self::{
    provider::Provider,
    session::{Session, Sessions},
};
use crate::{
    cookies::add_to,
    outcome::go_to,
    state::{Desk, Door},
    view::notices,
};

pub const SESSION: &str = "session";
const ATTEMPT_SECONDS: i64 = 15 * 60;

pub fn routes() -> Router<Arc<Desk>> {
    Router::new()
        .route("/sign-in", get(begin))
        .route(provider::CALLBACK, get(come_back))
        .route("/sign-out", post(sign_out))
        .route("/signed-out", get(async || notices::signed_out(None)))
}

/// Each attempt has a cookie of its own, so that several tabs can sign in at once.
fn attempt_cookie(state: &str) -> String {
    format!("attempt_{}", state.chars().filter(char::is_ascii_alphanumeric).take(8).collect::<String>())
}

fn failed(error: &anyhow::Error) -> Response {
    tracing::warn!(error = format!("{error:#}"), "a sign-in failed");
    metrics::counter!("desk_failed_sign_ins_total").increment(1);
    notices::sign_in_failed(&format!("{error:#}"))
}

#[derive(Deserialize)]
struct Wish {
    next: Option<String>,
}

async fn begin(State(desk): State<Arc<Desk>>, Query(wish): Query<Wish>, headers: HeaderMap) -> Response {
    let Door::Guarded(provider) = &desk.door else { return go_to("/") };
    match provider.begin(wish.next.as_deref().unwrap_or("/")).await {
        Ok((url, attempt)) => {
            let cookie = desk.cookies.write(&headers, &attempt_cookie(&attempt.state), &attempt, Some(ATTEMPT_SECONDS));
            (cookie, go_to(url.as_str())).into_response()
        }
        Err(error) => failed(&error),
    }
}

#[derive(Deserialize)]
struct Answer {
    #[serde(default)]
    state: String,
    code: Option<String>,
    error: Option<String>,
}

async fn come_back(State(desk): State<Arc<Desk>>, Query(answer): Query<Answer>, headers: HeaderMap) -> Response {
    let Door::Guarded(provider) = &desk.door else { return go_to("/") };
    let name = attempt_cookie(&answer.state);
    let Some(attempt) = desk.cookies.read::<Attempt>(&headers, &name).filter(|attempt| attempt.state == answer.state)
    else {
        return notices::sign_in_failed("it did not begin in this browser, or began over 15 minutes ago");
    };
    let session = async {
        let refusal = || anyhow::anyhow!("the identity provider answered {:?}", answer.error.unwrap_or_default());
        Session::begin(&desk, provider.exchange(answer.code.ok_or_else(refusal)?, &attempt).await?).await
    };
    let mut response = match session.await {
        Ok(session) => (desk.cookies.write(&headers, SESSION, &session, None), go_to(&attempt.next)).into_response(),
        Err(error) => failed(&error),
    };
    add_to(response.headers_mut(), &desk.cookies.remove(&headers, &name));
    response
}

async fn sign_out(State(desk): State<Arc<Desk>>, headers: HeaderMap) -> Response {
    let (Door::Guarded(provider), Some(session)) = (&desk.door, desk.cookies.read::<Session>(&headers, SESSION)) else {
        return go_to("/signed-out");
    };
    let session = desk.sessions.end(session).await;
    let exit = provider.exit(&session.id_token, session.refresh_token.as_deref()).await.inspect_err(|error| {
        tracing::warn!(error = format!("{error:#}"), "a sign-out did not reach the identity provider");
    });
    (desk.cookies.remove(&headers, SESSION), notices::signed_out(exit.ok().flatten())).into_response()
}
