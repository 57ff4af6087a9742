//! Who is calling.

mod caller;
mod jwks;
mod token;

use axum::http::{HeaderMap, StatusCode, header};
use unit_of_work::Tenant;

use self::{caller::unauthorized, token::Verifier};
pub use self::{
    caller::{Caller, OPERATOR},
    token::TokenRules,
};
use crate::problem::Problem;

/// With no verifier, every caller has every role.
pub struct Authenticator(Option<Verifier>);

impl Authenticator {
    pub fn open() -> Self {
        tracing::warn!("AUTH_MODE is open: every caller has every role in every tenant");
        Self(None)
    }

    pub fn jwt(rules: TokenRules, client: reqwest::Client) -> anyhow::Result<Self> {
        Verifier::new(rules, client).map(Some).map(Self)
    }

    pub(crate) async fn caller(&self, headers: &HeaderMap) -> Result<Caller, Problem> {
        let Some(verifier) = &self.0 else { return open_caller(headers) };
        let credentials = headers.get(header::AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
        match credentials {
            Some((scheme, token)) if scheme.eq_ignore_ascii_case("bearer") => verifier.caller(token.trim()).await,
            _ => Err(unauthorized("send a token in the header `Authorization: Bearer …`")),
        }
    }
}

/// With no token to lack, any page that the user visits could otherwise call a service on their laptop.
fn open_caller(headers: &HeaderMap) -> Result<Caller, Problem> {
    let text = |name: &str| headers.get(name).map(|value| value.to_str().unwrap_or_default());
    let is_cross_site = match (text("sec-fetch-site"), text("origin")) {
        (Some(site), _) => !matches!(site, "same-origin" | "none"),
        (None, Some(origin)) => origin.split_once("://").map(|(_, authority)| authority) != text("host"),
        (None, None) => false,
    };
    if is_cross_site {
        return Err(Problem::new(
            StatusCode::FORBIDDEN,
            "cross_site",
            "open mode refuses requests from other sites' pages",
        ));
    }
    let tenant = text("x-tenant-id").unwrap_or("1").parse().ok().filter(|tenant| *tenant > 0);
    let tenant = tenant.ok_or_else(|| Problem::malformed("X-Tenant-Id must be a positive integer"))?;
    Ok(Caller { user_id: "anonymous".into(), tenant: Some(Tenant(tenant)), roles: None })
}
