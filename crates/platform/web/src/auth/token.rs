//! Checks a bearer JWT against the shared secret or the identity provider's keys.

use anyhow::{bail, ensure};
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
    jwks::{KeySet, KeySource},
};
use crate::problem::Problem;

const CLOCK_SKEW_SECONDS: u64 = 5;
const MIN_SECRET_BYTES: usize = 32;

/// Why a provider's keys are not trusted without an audience.
const WITHOUT_AUDIENCE: &str = "or the provider's tokens for any other application would be taken";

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
    /// Where the provider's keys are, or `None` if only the secret is trusted.
    fn key_source(&self) -> anyhow::Result<Option<KeySource>> {
        let has_audience = !self.audiences.is_empty();

        if let Some(url) = &self.keys_url {
            ensure!(
                self.issuer.is_some() && has_audience,
                "JWT_JWKS_URL needs JWT_ISSUER and JWT_AUDIENCE, {WITHOUT_AUDIENCE}"
            );
            return Ok(Some(KeySource::Url(url.clone())));
        }
        if self.secret.is_some() {
            return Ok(self.discovery_beside_secret());
        }

        let Some(issuer) = &self.issuer else {
            bail!(
                "AUTH_MODE is jwt, which needs JWT_SECRET or JWT_JWKS_URL, or JWT_ISSUER for OIDC \
                 discovery; on a laptop, set AUTH_MODE=open"
            );
        };
        ensure!(
            has_audience,
            "JWT_ISSUER needs JWT_AUDIENCE, {WITHOUT_AUDIENCE}"
        );
        KeySource::discovery(issuer).map(Some)
    }

    /// Beside a secret, the issuer may be a mere name. One that is a URL is also asked for its
    /// keys.
    fn discovery_beside_secret(&self) -> Option<KeySource> {
        let discovery = KeySource::discovery(self.issuer.as_ref()?).ok()?;
        if self.audiences.is_empty() {
            tracing::warn!(
                "only JWT_SECRET is trusted: JWT_ISSUER needs JWT_AUDIENCE, {WITHOUT_AUDIENCE}"
            );
            return None;
        }
        Some(discovery)
    }

    fn validation(&self) -> Validation {
        let mut validation = Validation {
            leeway: CLOCK_SKEW_SECONDS,
            validate_nbf: true,
            // The audience may be in another claim than `aud`, so `ClaimRules` checks it.
            validate_aud: false,
            ..Validation::default()
        };

        // A token that lacks a claim passes its check, unless the claim is listed as required.
        validation.required_spec_claims.insert("sub".to_owned());
        if let Some(issuer) = &self.issuer {
            validation.required_spec_claims.insert("iss".to_owned());
            validation.iss = Some([issuer.clone()].into());
        }
        validation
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
        let key_source = rules.key_source()?;
        let secret = match rules.secret.take() {
            Some(secret) => Some(secret_key(&secret)?),
            None => None,
        };

        Ok(Self {
            secret,
            key_set: key_source.map(|source| KeySet::new(source, client)),
            validation: rules.validation(),
            rules,
        })
    }

    pub async fn caller(&self, token: &str) -> Result<Caller, Problem> {
        let header = jsonwebtoken::decode_header(token).map_err(refusal)?;
        let claims = self.verified_claims(token, &header).await?;

        let is_own_token = header.alg == Algorithm::HS256 && self.key_set.is_some();
        let rules = if is_own_token {
            &self.rules.claims.for_own_token(&claims)
        } else {
            &self.rules.claims
        };
        if !self.rules.audiences.is_empty() {
            rules.require_audience(&claims, &self.rules.audiences)?;
        }
        rules.caller(&claims, self.rules.default_tenant)
    }

    async fn verified_claims(&self, token: &str, header: &Header) -> Result<Value, Problem> {
        let Some(key) = self.key_for(header).await? else {
            return Err(unauthorized(
                "the token is not signed with a key that this service knows",
            ));
        };

        let mut validation = self.validation.clone();
        validation.algorithms = vec![header.alg];
        let decoded = jsonwebtoken::decode(token, &key, &validation).map_err(refusal)?;
        Ok(decoded.claims)
    }

    async fn key_for(&self, header: &Header) -> Result<Option<DecodingKey>, Problem> {
        if header.alg == Algorithm::HS256 {
            return Ok(self.secret.clone());
        }
        let Some(key_set) = &self.key_set else {
            return Ok(None);
        };

        // A provider's keys are public, so anyone could sign with a symmetric one.
        let key = key_set.key(header.kid.as_deref()).await?;
        Ok(key.filter(|key| key.family() != AlgorithmFamily::Hmac))
    }
}

fn secret_key(secret: &str) -> anyhow::Result<DecodingKey> {
    ensure!(
        secret.len() >= MIN_SECRET_BYTES,
        "JWT_SECRET must have at least {MIN_SECRET_BYTES} bytes"
    );
    Ok(DecodingKey::from_secret(secret.as_bytes())?)
}

/// The answer is logged, and the library's own message may quote the token, so it is not used.
fn refusal(error: Error) -> Problem {
    match error.kind() {
        ErrorKind::MissingRequiredClaim(claim) => {
            unauthorized(format!("the token has no claim `{claim}`"))
        }
        ErrorKind::InvalidClaimFormat(claim) => {
            unauthorized(format!("the token's claim `{claim}` is of the wrong type"))
        }
        ErrorKind::InvalidIssuer => {
            unauthorized("the token's claim `iss` is not JWT_ISSUER; a final `/` counts")
        }
        ErrorKind::ExpiredSignature => unauthorized("the token has expired"),
        ErrorKind::ImmatureSignature => unauthorized("the token is not valid yet"),
        // The library knows no ES512, and only its parser's message shows that this was the cause.
        ErrorKind::Json(cause) if cause.to_string().contains("`ES512`") => unauthorized(
            "the token is signed with ES512, which is not supported; \
             have the provider use RS256, ES256 or ES384",
        ),
        ErrorKind::InvalidToken
        | ErrorKind::Base64(_)
        | ErrorKind::Json(_)
        | ErrorKind::Utf8(_) => unauthorized(
            "the token is not a signed JWT; \
             a provider may issue an opaque one unless it is asked for this audience",
        ),
        _ => unauthorized("the token's signature is not valid"),
    }
}
