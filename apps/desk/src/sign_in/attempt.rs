//! A sign-in that is under way: what the browser keeps while it is at the provider.

use axum::http::HeaderMap;
use openidconnect::Nonce;
use serde::{Deserialize, Serialize};

use crate::{
    cookies::{Cookies, append_cookies},
    header_limits,
};

const COOKIE_PREFIX: &str = "attempt_";
const COOKIE_SECONDS: i64 = 15 * 60;

/// How much of an attempt's `state` is in its cookie's name.
const NAME_CHARACTERS: usize = 8;

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Scopes {
    All,

    /// For a second attempt, after the provider has refused the default scopes.
    WithoutProfile,
}

#[derive(Serialize, Deserialize)]
pub struct Attempt {
    pub state: String,
    pub nonce: Nonce,

    /// The PKCE code verifier.
    pub verifier: String,

    pub scopes: Scopes,

    /// The page to go to afterwards.
    pub next: String,

    /// When it began, in Unix milliseconds.
    pub began: i64,
}

/// Each attempt has a cookie of its own, so that several tabs can sign in at once.
fn cookie_name(state: &str) -> String {
    let suffix: String = state
        .chars()
        .filter(char::is_ascii_alphanumeric)
        .take(NAME_CHARACTERS)
        .collect();
    format!("{COOKIE_PREFIX}{suffix}")
}

impl Attempt {
    pub fn find(cookies: &Cookies, request: &HeaderMap, state: &str) -> Option<Self> {
        cookies
            .read::<Self>(request, &cookie_name(state))
            .filter(|attempt| attempt.state == state)
    }

    pub fn remove(&self, cookies: &Cookies, request: &HeaderMap) -> HeaderMap {
        cookies.remove(request, &cookie_name(&self.state))
    }

    /// The headers that set this attempt's cookie, and remove the oldest ones if the browser has
    /// too many.
    pub fn save(&self, cookies: &Cookies, request: &HeaderMap) -> HeaderMap {
        let mut headers = cookies.write(&cookie_name(&self.state), self, Some(COOKIE_SECONDS));

        let mut others = cookies.read_all::<Self>(request, COOKIE_PREFIX);
        others.sort_by_key(|attempt| attempt.began);
        for old in others.iter().rev().skip(header_limits::MAX_ATTEMPTS - 1) {
            append_cookies(&mut headers, &old.remove(cookies, request));
        }
        headers
    }
}
