//! `JWT_ROLE_MAP` and `JWT_TENANT_MAP`: what an identity provider's values stand for here.

use std::str::FromStr;

use http_server::list_entries;
use unit_of_work::Tenant;
use uuid::Uuid;

/// A provider's values, each with its meanings: `People Team=hr,viewer;IT=it`.
#[derive(Clone)]
pub struct ClaimMap<T>(Vec<Mapping<T>>);

#[derive(Clone)]
struct Mapping<T> {
    value: String,
    meaning: T,
}

impl<T> ClaimMap<T> {
    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// What a claim's values stand for, in the order of the map.
    pub(super) fn meanings<'a>(&'a self, values: &'a [String]) -> impl Iterator<Item = &'a T> {
        self.0
            .iter()
            .filter(|mapping| values.iter().any(|value| is_same(&mapping.value, value)))
            .map(|mapping| &mapping.meaning)
    }

    fn parse(
        text: &str,
        example: &str,
        parse_meanings: fn(&str) -> Option<Vec<T>>,
    ) -> Result<Self, String> {
        let mut mappings = Vec::new();
        for entry in list_entries(text, ';') {
            let invalid = || format!("`{entry}` is not like `{example}`; put `;` between entries");

            // The last `=` divides an entry, since a directory's name for a group has others.
            let (value, meanings) = entry.rsplit_once('=').ok_or_else(invalid)?;
            let value = value.trim();
            if value.is_empty() {
                return Err(invalid());
            }

            for meaning in parse_meanings(meanings).ok_or_else(invalid)? {
                mappings.push(Mapping {
                    value: value.to_owned(),
                    meaning,
                });
            }
        }
        Ok(Self(mappings))
    }
}

/// A GUID is the same in any letter case.
fn is_same(known: &str, value: &str) -> bool {
    known == value || (known.eq_ignore_ascii_case(value) && Uuid::try_parse(value).is_ok())
}

impl<T> Default for ClaimMap<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl FromStr for ClaimMap<String> {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        Self::parse(text, "People Team=hr,viewer", |roles| {
            roles.split(',').map(parse_role).collect()
        })
    }
}

impl FromStr for ClaimMap<Tenant> {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let map = Self::parse(text, "acme=1", |number| {
            let tenant = parse_tenant(number.trim())?;
            Some(vec![tenant])
        })?;

        // `acme=1,zeta=2` would otherwise map the one value `acme=1,zeta`.
        for Mapping { value, .. } in &map.0 {
            if value.contains('=') && value.contains(',') {
                return Err(format!(
                    "`{value}` holds several entries; put `;` between them"
                ));
            }
        }
        Ok(map)
    }
}

fn parse_role(text: &str) -> Option<String> {
    let role = text.trim();
    let is_one_word = !role.is_empty() && !role.contains(char::is_whitespace);
    is_one_word.then(|| role.to_owned())
}

/// A token cannot name a sample tenant, whose data the users of another tenant read and remove.
pub(super) fn parse_tenant(text: &str) -> Option<Tenant> {
    let tenant = Tenant(text.parse().ok()?);
    (tenant.0 > 0 && !tenant.is_sample()).then_some(tenant)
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
