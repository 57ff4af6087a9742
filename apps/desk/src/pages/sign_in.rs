//! Signing in and out. These are the only pages that need no session.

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

use crate::{
    cookies::append_cookies,
    response::redirect,
    sign_in::{
        Attempt, CALLBACK_PATH, Provider, SESSION_COOKIE, Scopes, Session, provider_refusal,
    },
    state::AppState,
    view::notices,
};

pub fn routes() -> Router<Arc<AppState>> {
    Router::new()
        .route("/sign-in", get(begin))
        .route(CALLBACK_PATH, get(callback))
        .route("/sign-out", post(sign_out))
        .route("/signed-out", get(async || notices::signed_out(None)))
}

fn report_failure(error: anyhow::Error) -> Response {
    tracing::warn!(error = format!("{error:#}"), "a sign-in failed");
    metrics::counter!("desk_failed_sign_ins_total").increment(1);
    notices::sign_in_failed(&format!("{error:#}"))
}

#[derive(Deserialize)]
struct SignInQuery {
    /// The page to go to afterwards.
    next: Option<String>,
}

async fn begin(
    State(app): State<Arc<AppState>>,
    Query(query): Query<SignInQuery>,
    headers: HeaderMap,
) -> Response {
    let Some(provider) = app.provider() else {
        return redirect("/");
    };

    let next = query.next.as_deref().unwrap_or("/");
    send_to_provider(&app, provider, &headers, next, Scopes::All)
        .await
        .unwrap_or_else(report_failure)
}

async fn send_to_provider(
    app: &AppState,
    provider: &Provider,
    headers: &HeaderMap,
    next: &str,
    scopes: Scopes,
) -> Result<Response> {
    let (url, attempt) = provider.begin(next, scopes).await?;
    let cookies = attempt.save(&app.cookies, headers);
    Ok((cookies, redirect(url.as_str())).into_response())
}

/// What the provider sends the browser back with.
#[derive(Deserialize)]
struct CallbackQuery {
    #[serde(default)]
    state: String,
    code: Option<String>,
    error: Option<String>,
    error_description: Option<String>,
}

impl CallbackQuery {
    /// Cognito puts the error's code into the description.
    fn refuses_a_scope(&self) -> bool {
        self.error.as_deref() == Some("invalid_scope")
            || self.error_description.as_deref() == Some("invalid_scope")
    }
}

async fn callback(
    State(app): State<Arc<AppState>>,
    Query(query): Query<CallbackQuery>,
    headers: HeaderMap,
) -> Response {
    let Some(provider) = app.provider() else {
        return redirect("/");
    };
    let Some(attempt) = Attempt::find(&app.cookies, &headers, &query.state) else {
        return notices::sign_in_failed(
            "it did not begin in this browser, or began over 15 minutes ago",
        );
    };

    let mut response = complete(&app, provider, &headers, &attempt, &query)
        .await
        .unwrap_or_else(report_failure);
    let removal = attempt.remove(&app.cookies, &headers);
    append_cookies(response.headers_mut(), &removal);
    response
}

async fn complete(
    app: &AppState,
    provider: &Provider,
    headers: &HeaderMap,
    attempt: &Attempt,
    query: &CallbackQuery,
) -> Result<Response> {
    if query.refuses_a_scope() && provider.can_retry_without_profile(attempt) {
        let scopes = Scopes::WithoutProfile;
        return send_to_provider(app, provider, headers, &attempt.next, scopes).await;
    }

    if let Some(error) = &query.error {
        let description = query.error_description.as_deref();
        return Err(provider_refusal(error, description, &[]));
    }

    let Some(code) = &query.code else {
        bail!("the identity provider sent no code")
    };

    let tokens = provider.exchange(code, attempt).await?;
    let session = Session::begin(&app.services, tokens).await?;
    let previous = app.cookies.read(headers, SESSION_COOKIE);
    let session = app.sessions.start(session, previous).await;

    let cookie = app
        .cookies
        .write(SESSION_COOKIE, &session.for_cookie(), None);
    Ok((cookie, redirect(&attempt.next)).into_response())
}

async fn sign_out(State(app): State<Arc<AppState>>, headers: HeaderMap) -> Response {
    let Some(provider) = app.provider() else {
        return redirect("/signed-out");
    };
    let Some(cookie) = app.cookies.read::<Session>(&headers, SESSION_COOKIE) else {
        return redirect("/signed-out");
    };

    let mut session = app.sessions.end(cookie).await;

    // Okta ends its own session only when it is shown an ID token, and the cookie may have had no
    // room for that.
    if session.id_token().is_none() {
        session = session.renewed(&app.services, provider).await;
    }

    let signing_out = provider.sign_out(session.id_token(), session.refresh_token());
    let logout_url = match signing_out.await {
        Ok(url) => url,
        Err(error) => {
            tracing::warn!(
                error = format!("{error:#}"),
                "a sign-out did not reach the identity provider"
            );
            None
        }
    };

    let removal = app.cookies.remove(&headers, SESSION_COOKIE);
    (removal, notices::signed_out(logout_url)).into_response()
}
