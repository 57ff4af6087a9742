//! The numbers and addresses of erased people. Only their keyed digests are stored.

use std::collections::{HashMap, HashSet};

use sea_orm::FromQueryResult;
use unit_of_work::{Result, TenantScope, Unit, tenant_sql};

use crate::{employees::model::Employee, erasure::model::PersonalKey};

/// Keeps each number and address that someone has had. Call it before their history is cleared.
pub async fn remember(unit: &Unit, employee: &Employee) -> Result<()> {
    let mut keys = PersonalKey::all_of(employee);
    for number in unit.past_values(employee.id, &["employeeNumber"]).await? {
        keys.insert(PersonalKey::number(&number));
    }
    let address_fields = ["email", "personalEmail"];
    for address in unit.past_values(employee.id, &address_fields).await? {
        keys.insert(PersonalKey::address(&address));
    }

    let digests = keys
        .iter()
        .map(|key| unit.digest(key.as_str()))
        .collect::<Result<Vec<_>>>()?;
    let sql = tenant_sql!(
        "INSERT INTO erased_keys (tenant_id, digest)
         SELECT $1, unnest($2::bytea[])
         ON CONFLICT DO NOTHING"
    );
    unit.run(sql, [digests.into()]).await?;
    Ok(())
}

/// Tells which keys were an erased person's. Use it with the org chart locked, since that keeps
/// erasures out meanwhile.
#[derive(Clone, Copy)]
pub struct ErasedKeys {
    tenant_has_any: bool,
}

impl ErasedKeys {
    pub async fn of(unit: &Unit) -> Result<Self> {
        let sql = tenant_sql!(
            "SELECT
             FROM erased_keys
             WHERE tenant_id = $1
             LIMIT 1"
        );
        Ok(Self {
            tenant_has_any: unit.run(sql, []).await? > 0,
        })
    }

    /// Returns those of the keys that are erased. In a tenant that has erased nobody, `keys` is not
    /// even called.
    pub async fn among(
        self,
        unit: &Unit,
        keys: impl FnOnce() -> Vec<PersonalKey>,
    ) -> Result<HashSet<PersonalKey>> {
        #[derive(FromQueryResult)]
        struct Erased {
            digest: Vec<u8>,
        }

        if !self.tenant_has_any {
            return Ok(HashSet::new());
        }
        let mut by_digest = HashMap::new();
        for key in keys() {
            by_digest.insert(unit.digest(key.as_str())?, key);
        }
        if by_digest.is_empty() {
            return Ok(HashSet::new());
        }

        let sql = tenant_sql!(
            "SELECT digest
             FROM erased_keys
             WHERE tenant_id = $1 AND digest = ANY ($2)"
        );
        let digests: Vec<Vec<u8>> = by_digest.keys().cloned().collect();
        let found: Vec<Erased> = unit.query(sql, [digests.into()]).await?;

        let mut erased = HashSet::new();
        for Erased { digest } in found {
            erased.extend(by_digest.remove(&digest));
        }
        Ok(erased)
    }
}
