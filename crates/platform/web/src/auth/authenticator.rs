//! Turns a request's headers into its caller.

use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use unit_of_work::Tenant;

use super::{
    caller::{Caller, unauthorized},
    token::{TokenRules, Verifier},
};
use crate::{cors::Origins, problem::Problem};

pub struct Authenticator {
    /// `None` in open mode.
    verifier: Option<Verifier>,

    trusted_origins: Origins,
}

impl Authenticator {
    pub fn open() -> Self {
        tracing::warn!("AUTH_MODE is open: every caller has every role in every tenant");
        Self {
            verifier: None,
            trusted_origins: Origins::default(),
        }
    }

    pub fn jwt(rules: TokenRules, client: reqwest::Client) -> anyhow::Result<Self> {
        Ok(Self {
            verifier: Some(Verifier::new(rules, client)?),
            trusted_origins: Origins::default(),
        })
    }

    /// Lets these sites' pages call in open mode too.
    #[must_use]
    pub fn trusting(self, trusted_origins: Origins) -> Self {
        Self {
            trusted_origins,
            ..self
        }
    }

    pub(crate) async fn caller(&self, headers: &HeaderMap) -> Result<Caller, Problem> {
        let caller = match &self.verifier {
            Some(verifier) => verifier.caller(bearer_token(headers)?).await?,
            None => self.open_caller(headers)?,
        };

        match headers.get("x-sample-data").map(HeaderValue::as_bytes) {
            None | Some(b"false") => Ok(caller),
            Some(b"true") => Ok(caller.in_sample_tenant()),
            // A mistyped header must not lead to the real records.
            Some(_) => Err(Problem::malformed("X-Sample-Data must be true or false")),
        }
    }

    fn open_caller(&self, headers: &HeaderMap) -> Result<Caller, Problem> {
        // Open mode asks for no token, so any page that the user visits could otherwise call a
        // service on their laptop.
        if self.is_from_untrusted_site(headers) {
            let detail = "open mode refuses requests from the pages of sites \
                          that are not in CORS_ORIGINS";
            return Err(Problem::new(StatusCode::FORBIDDEN, "cross_site", detail));
        }

        let tenant = match header_text(headers, "x-tenant-id").unwrap_or("1").parse() {
            Ok(number @ 1..) => Tenant(number),
            _ => return Err(Problem::malformed("X-Tenant-Id must be a positive integer")),
        };
        Ok(Caller {
            user_id: "anonymous".into(),
            tenant: Ok(tenant),
            roles: None,
        })
    }

    fn is_from_untrusted_site(&self, headers: &HeaderMap) -> bool {
        let origin = header_text(headers, "origin");
        if origin.is_some_and(|origin| self.trusted_origins.has(origin)) {
            return false;
        }
        if let Some(site) = header_text(headers, "sec-fetch-site") {
            return !matches!(site, "same-origin" | "none");
        }

        // An older browser sends only `Origin`, and a program sends neither.
        let Some(origin) = origin else {
            return false;
        };
        let authority = origin.split_once("://").map(|(_, authority)| authority);
        authority != header_text(headers, "host")
    }
}

fn bearer_token(headers: &HeaderMap) -> Result<&str, Problem> {
    let credentials = header_text(headers, header::AUTHORIZATION.as_str()).unwrap_or_default();
    match credentials.split_once(' ') {
        Some((scheme, token)) if scheme.eq_ignore_ascii_case("bearer") => Ok(token.trim()),
        _ => Err(unauthorized(
            "send a token in the header `Authorization: Bearer …`",
        )),
    }
}

/// A header that is not ASCII counts as present and empty.
fn header_text<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    let value = headers.get(name)?;
    Some(value.to_str().unwrap_or_default())
}
