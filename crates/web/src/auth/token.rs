//! Checks a bearer JWT against the shared secret or the identity provider's keys.

use anyhow::{Context, ensure};
use jsonwebtoken::{
    Algorithm, AlgorithmFamily, DecodingKey, Validation,
    errors::{Error, ErrorKind},
};
use serde_json::Value;
use unit_of_work::Tenant;
use url::Url;

use super::{
    caller::{Caller, unauthorized},
    claims::ClaimRules,
    jwks::{KeySet, Source, key_client},
};
use crate::problem::Problem;

const CLOCK_SKEW_SECONDS: u64 = 5;

/// The `JWT_` settings.
pub struct TokenRules {
    pub secret: Option<String>,
    pub keys_url: Option<Url>,
    pub issuer: Option<String>,
    pub audience: Option<String>,
    pub default_tenant: Option<Tenant>,
    pub claims: ClaimRules,
}

impl TokenRules {
    fn key_source(&self) -> anyhow::Result<Option<Source>> {
        let other_applications = "or the provider's tokens for any other application would be taken";
        match (&self.keys_url, &self.secret) {
            (Some(url), _) => {
                let is_narrowed = self.issuer.is_some() && self.audience.is_some();
                ensure!(is_narrowed, "JWT_JWKS_URL needs JWT_ISSUER and JWT_AUDIENCE, {other_applications}");
                Ok(Some(Source::Keys(url.clone())))
            }
            (None, Some(_)) => Ok(None),
            (None, None) => {
                let issuer = self.issuer.as_ref().context(
                    "AUTH_MODE is jwt, which needs JWT_SECRET or JWT_JWKS_URL, or JWT_ISSUER for OIDC discovery; on a laptop, set AUTH_MODE=open",
                )?;
                ensure!(self.audience.is_some(), "JWT_ISSUER needs JWT_AUDIENCE, {other_applications}");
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
        let (source, secret) = (rules.key_source()?, rules.secret.take());
        ensure!(secret.as_ref().is_none_or(|secret| secret.len() >= 32), "JWT_SECRET must have at least 32 bytes");
        let mut validation = Validation::default();
        // The audience may be in another claim than `aud`, so it is checked with the claims.
        (validation.leeway, validation.validate_nbf, validation.validate_aud) = (CLOCK_SKEW_SECONDS, true, false);
        validation.iss = rules.issuer.clone().map(|issuer| [issuer].into());
        // Unless they are listed as required, a token without them passes.
        let required = ["sub"].into_iter().chain(rules.issuer.as_ref().map(|_| "iss"));
        validation.required_spec_claims.extend(required.map(String::from));
        Ok(Self {
            secret: secret.map(|secret| DecodingKey::from_secret(secret.as_bytes())).transpose()?,
            key_set: source.map(|source| KeySet::new(source, client)),
            validation,
            rules,
        })
    }

    pub async fn caller(&self, token: &str) -> Result<Caller, Problem> {
        self.rules.claims.caller(&self.claims(token).await?, self.rules.default_tenant)
    }

    async fn claims(&self, token: &str) -> Result<Value, Problem> {
        let header = jsonwebtoken::decode_header(token).map_err(refusal)?;
        let key = match &self.key_set {
            _ if header.alg == Algorithm::HS256 => self.secret.clone(),
            Some(key_set) => {
                key_set.key(header.kid.as_deref()).await?.filter(|key| key.family() != AlgorithmFamily::Hmac)
            }
            None => None,
        };
        let key = key.ok_or_else(|| unauthorized("the token is not signed with a key that this service knows"))?;
        let mut validation = self.validation.clone();
        validation.algorithms = vec![header.alg];
        let claims: Value = jsonwebtoken::decode(token, &key, &validation).map_err(refusal)?.claims;
        self.rules.audience.iter().try_for_each(|audience| self.rules.claims.require_audience(&claims, audience))?;
        Ok(claims)
    }
}

/// Checks the ID tokens that a provider gives to one of its clients.
pub struct IdTokens(Verifier);

impl IdTokens {
    pub fn new(issuer: &str, client_id: &str) -> anyhow::Result<Self> {
        let (issuer, audience, claims) = (Some(issuer.to_owned()), Some(client_id.to_owned()), ClaimRules::default());
        let rules = TokenRules { secret: None, keys_url: None, issuer, audience, default_tenant: None, claims };
        Verifier::new(rules, key_client()?).map(Self)
    }

    /// Those of a token with the right signature, issuer and audience, which has not expired.
    pub async fn claims(&self, token: &str) -> anyhow::Result<Value> {
        let in_our_words = |problem: Problem| {
            let detail = problem.detail().replace("JWT_ISSUER", "OIDC_ISSUER");
            anyhow::Error::msg(detail.replace("JWT_AUDIENCE", "OIDC_CLIENT_ID"))
        };
        self.0.claims(token).await.map_err(in_our_words)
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
