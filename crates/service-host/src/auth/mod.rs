//! Who is calling.

mod jwks;
mod token;

use axum::http::{HeaderMap, StatusCode, header};

use self::token::Verifier;
use crate::{
    Problem, Tenant,
    settings::{AuthMode, Settings},
};

pub(crate) const OPERATOR: &str = "operator";

#[derive(Clone)]
pub(crate) struct Caller {
    pub user_id: String,
    tenant: Option<Tenant>,
    /// `None` is every role.
    roles: Option<Vec<String>>,
}

impl Caller {
    pub fn has(&self, role: &str) -> bool {
        self.roles.as_ref().is_none_or(|roles| roles.iter().any(|held| held == role))
    }

    pub fn require_any(&self, roles: &[&str]) -> Result<(), Problem> {
        if roles.iter().any(|role| self.has(role)) {
            return Ok(());
        }
        Err(Problem::new(StatusCode::FORBIDDEN, "forbidden", format!("this needs the role {}", roles.join(" or "))))
    }

    pub fn tenant(&self) -> Result<Tenant, Problem> {
        self.tenant.ok_or_else(|| Problem::new(StatusCode::FORBIDDEN, "no_tenant", "the token has no tenant_id"))
    }
}

pub(crate) enum Authenticator {
    Open,
    Jwt(Box<Verifier>),
}

impl Authenticator {
    pub fn new(settings: &Settings, client: reqwest::Client) -> anyhow::Result<Self> {
        if settings.auth_mode == AuthMode::Open {
            tracing::warn!("AUTH_MODE is open: every caller has every role in every tenant");
            return Ok(Self::Open);
        }
        Ok(Self::Jwt(Box::new(Verifier::new(settings, client)?)))
    }

    pub async fn caller(&self, headers: &HeaderMap) -> Result<Caller, Problem> {
        let Self::Jwt(verifier) = self else { return open_caller(headers) };
        let credentials = headers.get(header::AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
        match credentials {
            Some((scheme, token)) if scheme.eq_ignore_ascii_case("bearer") => verifier.caller(token.trim()).await,
            _ => Err(unauthorized("send a token in the header `Authorization: Bearer …`")),
        }
    }
}

fn unauthorized(detail: impl Into<String>) -> Problem {
    Problem::new(StatusCode::UNAUTHORIZED, "unauthorized", detail)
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
