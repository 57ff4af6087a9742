//! Reads the user, the tenant and the roles from a token whose signature is valid.

use std::collections::BTreeSet;

use serde_json::Value;
use unit_of_work::Tenant;

use super::{
    caller::{Caller, no_tenant, unauthorized},
    claim_map::{ClaimMap, parse_tenant},
    user_id,
};
use crate::problem::Problem;

/// Where a provider's tokens say what. Each claim is given by its name, or by a JSON pointer such
/// as `/realm_access/roles`.
#[derive(Clone)]
pub struct ClaimRules {
    /// Its value is the user id as it stands. Without it, the user id comes from `sub`.
    pub user: Option<String>,

    pub roles: String,
    pub tenant: String,
    pub audience: String,
    pub role_map: ClaimMap<String>,
    pub tenant_map: ClaimMap<Tenant>,
}

impl Default for ClaimRules {
    fn default() -> Self {
        Self {
            user: None,
            roles: "roles".to_owned(),
            tenant: "tenant_id".to_owned(),
            audience: "aud".to_owned(),
            role_map: ClaimMap::default(),
            tenant_map: ClaimMap::default(),
        }
    }
}

impl ClaimRules {
    /// The rules for a token that is signed with the secret, where the settings describe a
    /// provider's tokens. `staffctl token` writes the default claims, with this system's own roles
    /// and tenants, so each claim that the token lacks falls back to the default.
    pub(super) fn for_own_token(&self, claims: &Value) -> Self {
        let has = |claim: &str| values(claims, claim).is_some();
        let defaults = Self::default();
        let mut rules = self.clone();

        if !has(&self.roles) && has(&defaults.roles) {
            rules.roles = defaults.roles;
            rules.role_map = defaults.role_map;
        }
        if !has(&self.tenant) && has(&defaults.tenant) {
            rules.tenant = defaults.tenant;
            rules.tenant_map = defaults.tenant_map;
        }
        if !has(&self.audience) && has(&defaults.audience) {
            rules.audience = defaults.audience;
        }
        rules.user.take_if(|claim| !has(claim));
        rules
    }

    pub(super) fn require_audience(
        &self,
        claims: &Value,
        audiences: &[String],
    ) -> Result<(), Problem> {
        let claim = &self.audience;
        let Some(given) = values(claims, claim) else {
            return Err(unauthorized(missing_claim(claim, "JWT_AUDIENCE_CLAIM")));
        };

        if given.iter().any(|named| audiences.contains(named)) {
            return Ok(());
        }
        Err(unauthorized(format!(
            "the token's claim `{claim}` is not JWT_AUDIENCE"
        )))
    }

    pub(super) fn caller(
        &self,
        claims: &Value,
        default_tenant: Option<Tenant>,
    ) -> Result<Caller, Problem> {
        let user_id = self.user_id(claims)?;

        // A token that names an unknown tenant is refused outright. It must neither fall back to
        // the default tenant, nor keep an operator's role, which needs no tenant.
        let tenant = match values(claims, &self.tenant) {
            Some(named) if self.tenant_map.is_empty() => Ok(self.numbered_tenant(&named)?),
            Some(named) => Ok(self.mapped_tenant(&named)?),
            None => default_tenant.ok_or_else(|| missing_claim(&self.tenant, "JWT_TENANT_CLAIM")),
        };

        Ok(Caller {
            user_id,
            tenant,
            roles: Some(self.roles_in(claims)),
        })
    }

    fn user_id(&self, claims: &Value) -> Result<String, Problem> {
        let Some(claim) = &self.user else {
            return match claims["sub"].as_str() {
                Some(subject) if user_id::is_storable(subject) => {
                    Ok(user_id::from_subject(subject, claims))
                }
                _ => Err(unauthorized("the token's sub must have 1 to 255 bytes")),
            };
        };

        match values(claims, claim).as_deref() {
            Some([only]) if user_id::is_storable(only) => Ok(only.clone()),
            Some(_) => Err(unauthorized(format!(
                "the token's claim `{claim}` must be one value of 1 to 255 bytes"
            ))),
            None => Err(unauthorized(missing_claim(claim, "JWT_USER_CLAIM"))),
        }
    }

    fn numbered_tenant(&self, named: &[String]) -> Result<Tenant, Problem> {
        if let [only] = named
            && let Some(tenant) = parse_tenant(only)
        {
            return Ok(tenant);
        }
        Err(unauthorized(format!(
            "the token's claim `{}` must be a positive integer that is not reserved for sample \
             data, or be in JWT_TENANT_MAP",
            self.tenant
        )))
    }

    fn mapped_tenant(&self, named: &[String]) -> Result<Tenant, Problem> {
        let claim = &self.tenant;
        let numbers: BTreeSet<i64> = self
            .tenant_map
            .meanings(named)
            .map(|tenant| tenant.0)
            .collect();

        match numbers.first() {
            Some(&number) if numbers.len() == 1 => Ok(Tenant(number)),
            Some(_) => Err(no_tenant(format!(
                "the token's claim `{claim}` names several tenants"
            ))),
            None => Err(no_tenant(format!(
                "the token's claim `{claim}` has no value that is in JWT_TENANT_MAP"
            ))),
        }
    }

    /// The error says why there are none.
    fn roles_in(&self, claims: &Value) -> Result<Vec<String>, String> {
        let claim = &self.roles;
        let named = values(claims, claim).ok_or_else(|| missing_claim(claim, "JWT_ROLES_CLAIM"))?;
        if self.role_map.is_empty() {
            return Ok(named);
        }

        let roles: Vec<String> = self.role_map.meanings(&named).cloned().collect();
        if roles.is_empty() {
            return Err(format!(
                "the token's claim `{claim}` has no value that is in JWT_ROLE_MAP"
            ));
        }
        Ok(roles)
    }
}

/// A claim as a list of texts, since many providers give a number as text, and a single value
/// without its list. `None` if the token lacks the claim.
fn values(claims: &Value, claim: &str) -> Option<Vec<String>> {
    let items = match claims.get(claim).or_else(|| claims.pointer(claim))? {
        Value::Null => return None,
        Value::Array(items) => items.as_slice(),
        single => std::slice::from_ref(single),
    };
    Some(items.iter().filter_map(as_text).collect())
}

fn as_text(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        other => other.as_i64().map(|number| number.to_string()),
    }
}

fn missing_claim(claim: &str, setting: &str) -> String {
    format!("the token has no claim `{claim}` ({setting})")
}
