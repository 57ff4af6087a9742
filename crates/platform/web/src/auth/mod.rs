//! Who is calling.

mod caller;
mod claims;
mod jwks;
mod token;
mod user_id;

use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
pub use http_server::{AllowedHosts, identity_provider_client as key_client};
use unit_of_work::Tenant;

use self::{caller::unauthorized, token::Verifier};
pub use self::{
    caller::{Caller, DIRECTORY, OPERATOR, PRIVACY},
    claims::{ClaimMap, ClaimRules},
    token::TokenRules,
};
use crate::{cors::Origins, problem::Problem};

/// With no verifier, every caller has every role.
pub struct Authenticator(Option<Verifier>, Origins);

impl Authenticator {
    pub fn open() -> Self {
        tracing::warn!("AUTH_MODE is open: every caller has every role in every tenant");
        Self(None, Origins::default())
    }

    pub fn jwt(rules: TokenRules, client: reqwest::Client) -> anyhow::Result<Self> {
        Ok(Self(
            Some(Verifier::new(rules, client)?),
            Origins::default(),
        ))
    }

    /// Lets these sites' pages call in open mode too.
    #[must_use]
    pub fn trusting(self, origins: Origins) -> Self {
        Self(self.0, origins)
    }

    pub(crate) async fn caller(&self, headers: &HeaderMap) -> Result<Caller, Problem> {
        let caller = self.identify(headers).await?;
        match headers.get("x-sample-data").map(HeaderValue::as_bytes) {
            None | Some(b"false") => Ok(caller),
            Some(b"true") => Ok(caller.in_sample_tenant()),
            // A mistyped header must not lead to the real records.
            Some(_) => Err(Problem::malformed("X-Sample-Data must be true or false")),
        }
    }

    async fn identify(&self, headers: &HeaderMap) -> Result<Caller, Problem> {
        let Some(verifier) = &self.0 else {
            return open_caller(headers, &self.1);
        };
        let credentials = headers
            .get(header::AUTHORIZATION)
            .and_then(|value| value.to_str().ok()?.split_once(' '));
        match credentials {
            Some((scheme, token)) if scheme.eq_ignore_ascii_case("bearer") => {
                verifier.caller(token.trim()).await
            }
            _ => Err(unauthorized(
                "send a token in the header `Authorization: Bearer …`",
            )),
        }
    }
}

/// With no token to lack, any page that the user visits could otherwise call a service on their
/// laptop.
fn open_caller(headers: &HeaderMap, trusted: &Origins) -> Result<Caller, Problem> {
    let text = |name: &str| {
        headers
            .get(name)
            .map(|value| value.to_str().unwrap_or_default())
    };
    let is_cross_site = match (text("sec-fetch-site"), text("origin")) {
        (_, Some(origin)) if trusted.has(origin) => false,
        (Some(site), _) => !matches!(site, "same-origin" | "none"),
        (None, Some(origin)) => {
            origin.split_once("://").map(|(_, authority)| authority) != text("host")
        }
        (None, None) => false,
    };
    if is_cross_site {
        return Err(Problem::new(
            StatusCode::FORBIDDEN,
            "cross_site",
            "open mode refuses requests from the pages of sites that are not in CORS_ORIGINS",
        ));
    }
    let tenant = text("x-tenant-id")
        .unwrap_or("1")
        .parse()
        .ok()
        .filter(|tenant| *tenant > 0);
    let tenant =
        tenant.ok_or_else(|| Problem::malformed("X-Tenant-Id must be a positive integer"))?;
    Ok(Caller {
        user_id: "anonymous".into(),
        tenant: Ok(Tenant(tenant)),
        roles: None,
    })
}
