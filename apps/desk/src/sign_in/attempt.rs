//! What a browser keeps while it is at the provider.

use axum::http::HeaderMap;
use openidconnect::Nonce;
use serde::{Deserialize, Serialize};

use crate::{
    cookies::{Cookies, add_to},
    header_limits,
};

const COOKIE_START: &str = "attempt_";
const LIFE_SECONDS: i64 = 15 * 60;

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Scopes {
    All,
    /// After the provider has refused the default ones.
    WithoutProfile,
}

#[derive(Serialize, Deserialize)]
pub struct Attempt {
    pub state: String,
    pub nonce: Nonce,
    pub verifier: String,
    pub scopes: Scopes,
    /// The page to go on to.
    pub next: String,
    /// In Unix milliseconds.
    pub began: i64,
}

/// Each attempt has a cookie of its own, so that several tabs can sign in at once.
fn cookie_name(state: &str) -> String {
    format!(
        "{COOKIE_START}{}",
        state
            .chars()
            .filter(char::is_ascii_alphanumeric)
            .take(8)
            .collect::<String>()
    )
}

impl Attempt {
    pub fn find(cookies: &Cookies, request: &HeaderMap, state: &str) -> Option<Self> {
        cookies
            .read::<Self>(request, &cookie_name(state))
            .filter(|attempt| attempt.state == state)
    }

    /// The headers that keep this attempt, and drop the oldest ones if the browser has too many.
    pub fn keep(&self, cookies: &Cookies, request: &HeaderMap) -> HeaderMap {
        let mut headers = cookies.write(&cookie_name(&self.state), self, Some(LIFE_SECONDS));
        let mut others = cookies.read_all::<Self>(request, COOKIE_START);
        others.sort_by_key(|attempt| attempt.began);
        for old in others.iter().rev().skip(header_limits::ATTEMPTS - 1) {
            add_to(&mut headers, &old.remove(cookies, request));
        }
        headers
    }

    pub fn remove(&self, cookies: &Cookies, request: &HeaderMap) -> HeaderMap {
        cookies.remove(request, &cookie_name(&self.state))
    }
}
