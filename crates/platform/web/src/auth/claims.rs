//! Where an identity provider's tokens say who may do what, and in which words.

use std::{collections::BTreeSet, str::FromStr};

use serde_json::Value;
use unit_of_work::Tenant;
use uuid::Uuid;

use super::{
    caller::{Caller, no_tenant, unauthorized},
    user_id,
};
use crate::problem::Problem;

/// A provider's values, each with what it stands for here: `People Team=hr,viewer;IT=it`.
#[derive(Clone)]
pub struct ClaimMap<T>(Vec<(String, T)>);

impl<T> ClaimMap<T> {
    /// The last `=` divides an entry, since a directory's name for a group has others.
    fn read(
        text: &str,
        example: &str,
        meaning: impl Fn(&str) -> Option<Vec<T>>,
    ) -> Result<Self, String> {
        let mut pairs = Vec::new();
        for entry in text
            .split(';')
            .map(str::trim)
            .filter(|entry| !entry.is_empty())
        {
            let parts = entry
                .rsplit_once('=')
                .filter(|(value, _)| !value.trim().is_empty());
            let parts = parts.and_then(|(value, meant)| Some((value.trim(), meaning(meant)?)));
            let (value, meant) = parts.ok_or_else(|| {
                format!("`{entry}` is not like `{example}`; put `;` between entries")
            })?;
            pairs.extend(meant.into_iter().map(|meant| (value.to_owned(), meant)));
        }
        Ok(Self(pairs))
    }

    /// A GUID is the same in any letter case.
    fn meanings<'a>(&'a self, values: &'a [String]) -> impl Iterator<Item = &'a T> {
        let is_same = |known: &str, value: &str| {
            known == value || (known.eq_ignore_ascii_case(value) && Uuid::try_parse(value).is_ok())
        };
        self.0
            .iter()
            .filter(move |(known, _)| values.iter().any(|value| is_same(known, value)))
            .map(|(_, meant)| meant)
    }
}

impl<T> Default for ClaimMap<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl FromStr for ClaimMap<String> {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let is_role = |role: &&str| !role.is_empty() && !role.contains(char::is_whitespace);
        let roles = |meant: &str| {
            meant
                .split(',')
                .map(|role| Some(role.trim()).filter(is_role).map(String::from))
                .collect()
        };
        Self::read(text, "People Team=hr,viewer", roles)
    }
}

impl FromStr for ClaimMap<Tenant> {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let map = Self::read(text, "acme=1", |meant| Some(vec![positive(meant.trim())?]))?;
        match map
            .0
            .iter()
            .find(|(value, _)| value.contains('=') && value.contains(','))
        {
            Some((value, _)) => Err(format!(
                "`{value}` holds several entries; put `;` between them"
            )),
            None => Ok(map),
        }
    }
}

/// A token cannot name a sample tenant, whose data the users of another tenant read and remove.
fn positive(text: &str) -> Option<Tenant> {
    text.parse()
        .ok()
        .map(Tenant)
        .filter(|tenant| tenant.0 > 0 && !tenant.is_sample())
}

/// Each claim is given by its name, or by a JSON pointer such as `/realm_access/roles`.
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
        let [roles, tenant, audience] = ["roles", "tenant_id", "aud"].map(String::from);
        Self {
            user: None,
            roles,
            tenant,
            audience,
            role_map: ClaimMap::default(),
            tenant_map: ClaimMap::default(),
        }
    }
}

/// Many providers give a number as text, and a single value without its list.
fn values(claims: &Value, claim: &str) -> Option<Vec<String>> {
    let found = claims
        .get(claim)
        .or_else(|| claims.pointer(claim))
        .filter(|value| !value.is_null())?;
    let text = |value: &Value| {
        value
            .as_str()
            .map(String::from)
            .or_else(|| Some(value.as_i64()?.to_string()))
    };
    Some(
        found
            .as_array()
            .map_or(std::slice::from_ref(found), Vec::as_slice)
            .iter()
            .filter_map(text)
            .collect(),
    )
}

fn lacks(claim: &str, setting: &str) -> String {
    format!("the token has no claim `{claim}` ({setting})")
}

impl ClaimRules {
    /// For a token that is signed with the secret, where the settings describe a provider's tokens.
    /// `staffctl token` writes the default claims, with this system's own roles and tenants.
    pub(super) fn for_own_token(&self, claims: &Value) -> Self {
        let mut rules = self.clone();
        let usual = Self::default();
        let has = |claim: &str| values(claims, claim).is_some();
        if !has(&self.roles) && has(&usual.roles) {
            (rules.roles, rules.role_map) = (usual.roles, usual.role_map);
        }
        if !has(&self.tenant) && has(&usual.tenant) {
            (rules.tenant, rules.tenant_map) = (usual.tenant, usual.tenant_map);
        }
        if !has(&self.audience) && has(&usual.audience) {
            rules.audience = usual.audience;
        }
        rules.user.take_if(|claim| !has(claim));
        rules
    }

    pub(super) fn require_audience(
        &self,
        claims: &Value,
        audiences: &[String],
    ) -> Result<(), Problem> {
        let named = values(claims, &self.audience)
            .ok_or_else(|| unauthorized(lacks(&self.audience, "JWT_AUDIENCE_CLAIM")))?;
        let other = || {
            unauthorized(format!(
                "the token's claim `{}` is not JWT_AUDIENCE",
                self.audience
            ))
        };
        named
            .iter()
            .any(|named| audiences.contains(named))
            .then_some(())
            .ok_or_else(other)
    }

    fn user_id(&self, claims: &Value) -> Result<String, Problem> {
        let is_storable = |id: &str| (1..=255).contains(&id.len()) && !id.contains('\0');
        let Some(claim) = &self.user else {
            let subject = claims["sub"]
                .as_str()
                .filter(|subject| is_storable(subject));
            let subject =
                subject.ok_or_else(|| unauthorized("the token's sub must have 1 to 255 bytes"))?;
            return Ok(user_id::from_subject(subject, claims));
        };
        match values(claims, claim).as_deref() {
            Some([only]) if is_storable(only) => Ok(only.clone()),
            Some(_) => Err(unauthorized(format!(
                "the token's claim `{claim}` must be one value of 1 to 255 bytes"
            ))),
            None => Err(unauthorized(lacks(claim, "JWT_USER_CLAIM"))),
        }
    }

    pub(super) fn caller(
        &self,
        claims: &Value,
        default_tenant: Option<Tenant>,
    ) -> Result<Caller, Problem> {
        let user_id = self.user_id(claims)?;
        let tenant = match values(claims, &self.tenant) {
            Some(named) => Ok(self.tenant_among(&named)?),
            None => default_tenant.ok_or_else(|| lacks(&self.tenant, "JWT_TENANT_CLAIM")),
        };
        Ok(Caller {
            user_id,
            tenant,
            roles: Some(self.roles_in(claims)),
        })
    }

    /// A stranger's tenant must not fall to the default one, nor be left with an operator's role.
    fn tenant_among(&self, named: &[String]) -> Result<Tenant, Problem> {
        let claim = &self.tenant;
        if self.tenant_map.0.is_empty() {
            let only = if let [only] = named {
                positive(only)
            } else {
                None
            };
            let way = "must be a positive integer that is not reserved for sample data, or be in JWT_TENANT_MAP";
            return only.ok_or_else(|| unauthorized(format!("the token's claim `{claim}` {way}")));
        }
        let mut tenants = self
            .tenant_map
            .meanings(named)
            .map(|tenant| tenant.0)
            .collect::<BTreeSet<_>>()
            .into_iter();
        match (tenants.next(), tenants.next()) {
            (Some(tenant), None) => Ok(Tenant(tenant)),
            (None, _) => Err(no_tenant(format!(
                "the token's claim `{claim}` has no value that is in JWT_TENANT_MAP"
            ))),
            _ => Err(no_tenant(format!(
                "the token's claim `{claim}` names several tenants"
            ))),
        }
    }

    /// The error says why there are none.
    fn roles_in(&self, claims: &Value) -> Result<Vec<String>, String> {
        let named =
            values(claims, &self.roles).ok_or_else(|| lacks(&self.roles, "JWT_ROLES_CLAIM"))?;
        if self.role_map.0.is_empty() {
            return Ok(named);
        }
        let roles: Vec<String> = self.role_map.meanings(&named).cloned().collect();
        let unmapped = || {
            format!(
                "the token's claim `{}` has no value that is in JWT_ROLE_MAP",
                self.roles
            )
        };
        Some(roles)
            .filter(|roles| !roles.is_empty())
            .ok_or_else(unmapped)
    }
}

#[cfg(test)]
mod tests {
    use unit_of_work::Tenant;

    use super::ClaimMap;

    #[test]
    fn a_groups_name_may_hold_spaces_commas_and_equals_signs() {
        let map: ClaimMap<String> = " People Team = hr, viewer ;CN=IT,OU=Groups=it;"
            .parse()
            .unwrap();
        let roles = |group: &str| {
            map.meanings(&[group.to_owned()])
                .cloned()
                .collect::<Vec<_>>()
                .join(" ")
        };
        assert_eq!(
            ["People Team", "CN=IT,OU=Groups", "people team", "hr"].map(roles),
            ["hr viewer", "it", "", ""]
        );
    }

    #[test]
    fn a_map_that_cannot_be_meant_is_refused() {
        for bad in ["hr", "=hr", "Team=", "Team=hr,", "Team=hr viewer"] {
            assert!(bad.parse::<ClaimMap<String>>().is_err(), "{bad}");
        }
        for bad in ["acme", "acme=0", "acme=one", "acme=1,2", "acme=1,zeta=2"] {
            assert!(bad.parse::<ClaimMap<Tenant>>().is_err(), "{bad}");
        }
    }
}
