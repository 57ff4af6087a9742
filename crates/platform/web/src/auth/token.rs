//! Checks a bearer JWT against the shared secret or the identity provider's keys.

use anyhow::{Context, ensure};
use jsonwebtoken::{
    Algorithm, AlgorithmFamily, DecodingKey, Header, Validation,
    errors::{Error, ErrorKind},
};
use serde_json::Value;
use unit_of_work::Tenant;
use url::Url;

use super::{
    caller::{Caller, unauthorized},
    claims::ClaimRules,
    jwks::{KeySet, Source},
};
use crate::problem::Problem;

const CLOCK_SKEW_SECONDS: u64 = 5;

/// The `JWT_` settings.
pub struct TokenRules {
    pub secret: Option<String>,
    pub keys_url: Option<Url>,
    pub issuer: Option<String>,
    /// A token must have one of them, if there are any.
    pub audiences: Vec<String>,
    pub default_tenant: Option<Tenant>,
    pub claims: ClaimRules,
}

impl TokenRules {
    fn key_source(&self) -> anyhow::Result<Option<Source>> {
        let other_applications =
            "or the provider's tokens for any other application would be taken";
        match (&self.keys_url, &self.secret) {
            (Some(url), _) => {
                let is_narrowed = self.issuer.is_some() && !self.audiences.is_empty();
                ensure!(
                    is_narrowed,
                    "JWT_JWKS_URL needs JWT_ISSUER and JWT_AUDIENCE, {other_applications}"
                );
                Ok(Some(Source::Keys(url.clone())))
            }
            // Beside a secret, the issuer may be a mere name. One that is a URL is also asked for
            // its keys.
            (None, Some(_)) => {
                let discovery = self
                    .issuer
                    .as_deref()
                    .and_then(|issuer| Source::discovery(issuer).ok());
                if discovery.is_some() && self.audiences.is_empty() {
                    tracing::warn!(
                        "only JWT_SECRET is trusted: JWT_ISSUER needs JWT_AUDIENCE, {other_applications}"
                    );
                    return Ok(None);
                }
                Ok(discovery)
            }
            (None, None) => {
                let issuer = self.issuer.as_ref().context(
                    "AUTH_MODE is jwt, which needs JWT_SECRET or JWT_JWKS_URL, or JWT_ISSUER for OIDC discovery; on a laptop, set AUTH_MODE=open",
                )?;
                ensure!(
                    !self.audiences.is_empty(),
                    "JWT_ISSUER needs JWT_AUDIENCE, {other_applications}"
                );
                Source::discovery(issuer).map(Some)
            }
        }
    }
}

pub(super) struct Verifier {
    secret: Option<DecodingKey>,
    key_set: Option<KeySet>,
    validation: Validation,
    rules: TokenRules,
}

impl Verifier {
    pub fn new(mut rules: TokenRules, client: reqwest::Client) -> anyhow::Result<Self> {
        let source = rules.key_source()?;
        let secret = rules.secret.take();
        ensure!(
            secret.as_ref().is_none_or(|secret| secret.len() >= 32),
            "JWT_SECRET must have at least 32 bytes"
        );
        let mut validation = Validation::default();
        // The audience may be in another claim than `aud`, so it is checked with the claims.
        (
            validation.leeway,
            validation.validate_nbf,
            validation.validate_aud,
        ) = (CLOCK_SKEW_SECONDS, true, false);
        validation.iss = rules.issuer.clone().map(|issuer| [issuer].into());
        // Unless they are listed as required, a token without them passes.
        let required = ["sub"]
            .into_iter()
            .chain(rules.issuer.as_ref().map(|_| "iss"));
        validation
            .required_spec_claims
            .extend(required.map(String::from));
        Ok(Self {
            secret: secret
                .map(|secret| DecodingKey::from_secret(secret.as_bytes()))
                .transpose()?,
            key_set: source.map(|source| KeySet::new(source, client)),
            validation,
            rules,
        })
    }

    pub async fn caller(&self, token: &str) -> Result<Caller, Problem> {
        let header = jsonwebtoken::decode_header(token).map_err(refusal)?;
        let claims = self.claims(token, &header).await?;
        let rules = if header.alg == Algorithm::HS256 && self.key_set.is_some() {
            &self.rules.claims.for_own_token(&claims)
        } else {
            &self.rules.claims
        };
        if !self.rules.audiences.is_empty() {
            rules.require_audience(&claims, &self.rules.audiences)?;
        }
        rules.caller(&claims, self.rules.default_tenant)
    }

    async fn claims(&self, token: &str, header: &Header) -> Result<Value, Problem> {
        let key = match &self.key_set {
            _ if header.alg == Algorithm::HS256 => self.secret.clone(),
            Some(key_set) => key_set
                .key(header.kid.as_deref())
                .await?
                .filter(|key| key.family() != AlgorithmFamily::Hmac),
            None => None,
        };
        let key = key.ok_or_else(|| {
            unauthorized("the token is not signed with a key that this service knows")
        })?;
        let mut validation = self.validation.clone();
        validation.algorithms = vec![header.alg];
        Ok(jsonwebtoken::decode(token, &key, &validation)
            .map_err(refusal)?
            .claims)
    }
}

/// The library's own words may quote the token, and these go into the log.
fn refusal(error: Error) -> Problem {
    unauthorized(match error.kind() {
        ErrorKind::MissingRequiredClaim(claim) => format!("the token has no claim `{claim}`"),
        ErrorKind::InvalidClaimFormat(claim) => format!("the token's claim `{claim}` is of the wrong type"),
        ErrorKind::InvalidIssuer => "the token's claim `iss` is not JWT_ISSUER; a final `/` counts".to_owned(),
        ErrorKind::ExpiredSignature => "the token has expired".to_owned(),
        ErrorKind::ImmatureSignature => "the token is not valid yet".to_owned(),
        ErrorKind::Json(cause) if cause.to_string().contains("`ES512`") => {
            "the token is signed with ES512, which is not supported; have the provider use RS256, ES256 or ES384"
                .to_owned()
        }
        ErrorKind::InvalidToken | ErrorKind::Base64(_) | ErrorKind::Json(_) | ErrorKind::Utf8(_) => {
            "the token is not a signed JWT; a provider may issue an opaque one unless it is asked for this audience"
                .to_owned()
        }
        _ => "the token's signature is not valid".to_owned(),
    })
}
