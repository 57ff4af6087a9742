//! Checks a bearer JWT against the shared secret or the identity provider's keys.

use anyhow::{bail, ensure};
use jsonwebtoken::{Algorithm, AlgorithmFamily, DecodingKey, Validation};
use serde::Deserialize;
use serde_json::Value;
use unit_of_work::Tenant;
use url::Url;

use super::{
    caller::{Caller, unauthorized},
    jwks::KeySet,
};
use crate::problem::Problem;

const CLOCK_SKEW_SECONDS: u64 = 5;

#[derive(Deserialize)]
struct Claims {
    sub: String,
    #[serde(default)]
    tenant_id: Value,
    #[serde(default)]
    roles: Value,
}

/// The `JWT_` settings.
pub struct TokenRules {
    pub secret: Option<String>,
    pub keys_url: Option<Url>,
    pub issuer: Option<String>,
    pub audience: Option<String>,
    pub default_tenant: Option<Tenant>,
}

pub(super) struct Verifier {
    secret: Option<DecodingKey>,
    key_set: Option<KeySet>,
    validation: Validation,
    default_tenant: Option<Tenant>,
}

impl Verifier {
    pub fn new(rules: TokenRules, client: reqwest::Client) -> anyhow::Result<Self> {
        let TokenRules { secret, keys_url, issuer, audience, default_tenant } = rules;
        if secret.is_none() && keys_url.is_none() {
            bail!("AUTH_MODE is jwt, which needs JWT_SECRET or JWT_JWKS_URL; on a laptop, set AUTH_MODE=open");
        }
        ensure!(secret.as_ref().is_none_or(|secret| secret.len() >= 32), "JWT_SECRET must have at least 32 bytes");
        ensure!(
            keys_url.is_none() || (issuer.is_some() && audience.is_some()),
            "JWT_JWKS_URL needs JWT_ISSUER and JWT_AUDIENCE, or the provider's tokens for any other application would be taken"
        );

        let mut validation = Validation::default();
        (validation.leeway, validation.validate_nbf) = (CLOCK_SKEW_SECONDS, true);
        validation.validate_aud = audience.is_some();
        validation.iss = issuer.map(|issuer| [issuer].into());
        validation.aud = audience.map(|audience| [audience].into());
        // Unless they are listed as required, a token without them passes.
        let required = [("sub", true), ("iss", validation.iss.is_some()), ("aud", validation.aud.is_some())];
        validation.required_spec_claims.extend(required.iter().filter(|claim| claim.1).map(|claim| claim.0.to_owned()));
        Ok(Self {
            secret: secret.map(|secret| DecodingKey::from_secret(secret.as_bytes())).transpose()?,
            key_set: keys_url.map(|url| KeySet::new(url, client)),
            validation,
            default_tenant,
        })
    }

    pub async fn caller(&self, token: &str) -> Result<Caller, Problem> {
        let invalid = |error: jsonwebtoken::errors::Error| unauthorized(format!("the token is not valid: {error}"));
        let header = jsonwebtoken::decode_header(token).map_err(invalid)?;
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
        let claims: Claims = jsonwebtoken::decode(token, &key, &validation).map_err(invalid)?.claims;

        if claims.sub.is_empty() || claims.sub.len() > 255 || claims.sub.contains('\0') {
            return Err(unauthorized("the token's sub must have 1 to 255 bytes"));
        }
        // Many providers can only issue custom claims as text, and a single role without its list.
        let tenant = match &claims.tenant_id {
            Value::Null => self.default_tenant,
            claim => {
                let number = claim.as_i64().or_else(|| claim.as_str()?.parse().ok()).filter(|tenant| *tenant > 0);
                Some(Tenant(number.ok_or_else(|| unauthorized("the token's tenant_id must be a positive integer"))?))
            }
        };
        let roles = claims.roles.as_array().map_or(std::slice::from_ref(&claims.roles), Vec::as_slice);
        let roles = roles.iter().filter_map(Value::as_str).map(String::from).collect();
        Ok(Caller { user_id: claims.sub, tenant, roles: Some(roles) })
    }
}
