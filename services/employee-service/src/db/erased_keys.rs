//! The numbers and addresses of erased people. Only their keyed digests are stored.

use std::collections::{HashMap, HashSet};

use sea_orm::FromQueryResult;
use unit_of_work::{Result, TenantScope, Unit, tenant_sql, text};

use crate::domain::Employee;

/// A number or an address, in the form that is digested. Stored digests depend on that form, so it
/// must not change.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct PersonalKey(String);

impl PersonalKey {
    /// Leading zeros do not count, since a spreadsheet drops them.
    pub fn number(number: &str) -> Self {
        let key = text::key(number);
        let is_numeric = key.bytes().all(|byte| byte.is_ascii_digit());
        Self(format!(
            "number:{}",
            if is_numeric {
                key.trim_start_matches('0')
            } else {
                &key
            }
        ))
    }

    /// A file may have a work address as a personal one, so the two are not told apart.
    pub fn address(address: &str) -> Self {
        Self(format!("email:{}", text::key(address)))
    }

    pub fn all_of(employee: &Employee) -> HashSet<Self> {
        let addresses = employee
            .email
            .iter()
            .chain(&employee.personal_email)
            .map(|address| Self::address(address));
        addresses
            .chain([Self::number(&employee.employee_number)])
            .collect()
    }
}

/// Keeps each number and address that someone has had. Call it before their history is cleared.
pub async fn remember(unit: &Unit, employee: &Employee) -> Result<()> {
    let mut keys = PersonalKey::all_of(employee);
    let numbers = unit.past_values(employee.id, &["employeeNumber"]).await?;
    keys.extend(numbers.iter().map(|number| PersonalKey::number(number)));
    let addresses = unit
        .past_values(employee.id, &["email", "personalEmail"])
        .await?;
    keys.extend(
        addresses
            .iter()
            .map(|address| PersonalKey::address(address)),
    );
    let digests = keys
        .iter()
        .map(|key| unit.digest(&key.0))
        .collect::<Result<Vec<_>>>()?;
    let sql = tenant_sql!(
        "INSERT INTO erased_keys (tenant_id, digest) SELECT $1, unnest($2::bytea[]) ON CONFLICT DO NOTHING"
    );
    unit.run(sql, [digests.into()]).await.map(drop)
}

/// Tells which keys were an erased person's. Use it with the org chart locked, as an erasure has
/// it.
#[derive(Clone, Copy)]
pub struct ErasedKeys {
    are_any: bool,
}

impl ErasedKeys {
    pub async fn of(unit: &Unit) -> Result<Self> {
        let found = unit
            .run(
                tenant_sql!("SELECT FROM erased_keys WHERE tenant_id = $1 LIMIT 1"),
                [],
            )
            .await?;
        Ok(Self { are_any: found > 0 })
    }

    /// `keys` is not read in a tenant that has erased nobody.
    pub async fn among(
        self,
        unit: &Unit,
        keys: impl FnOnce() -> Vec<PersonalKey>,
    ) -> Result<HashSet<PersonalKey>> {
        #[derive(FromQueryResult)]
        struct Erased {
            digest: Vec<u8>,
        }
        let mut by_digest = HashMap::new();
        for key in if self.are_any { keys() } else { Vec::new() } {
            by_digest.insert(unit.digest(&key.0)?, key);
        }
        if by_digest.is_empty() {
            return Ok(HashSet::new());
        }
        let sql = tenant_sql!(
            "SELECT digest FROM erased_keys WHERE tenant_id = $1 AND digest = ANY ($2)"
        );
        let erased: Vec<Erased> = unit
            .query(sql, [Vec::from_iter(by_digest.keys().cloned()).into()])
            .await?;
        Ok(erased
            .iter()
            .filter_map(|erased| by_digest.remove(&erased.digest))
            .collect())
    }
}
