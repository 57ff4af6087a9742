//! Sample data lives in a tenant of its own, beside each real one, so that it can be removed whole.

use crate::{
    error::{Error, Result},
    rows::Tenant,
    scope::TenantScope,
    sql::{TenantSql, tenant_sql},
    unit::Unit,
};

/// A sample tenant's number is its real tenant's plus this. The sum is below 2⁵³, so JavaScript
/// reads it exactly.
const OFFSET: i64 = 7_310_000_000_000_000;
const MAX_REAL_TENANT: i64 = 999_999_999_999;

impl Tenant {
    /// The tenant that holds this one's sample data. A tenant whose number has over twelve digits
    /// has none.
    pub fn sample(self) -> Option<Self> {
        if self.is_sample() {
            return Some(self);
        }
        (self.0 <= MAX_REAL_TENANT).then(|| Self(self.0 + OFFSET))
    }

    pub fn is_sample(self) -> bool {
        (OFFSET + 1..=OFFSET + MAX_REAL_TENANT).contains(&self.0)
    }
}

impl Unit {
    /// Deletes a sample tenant's history and stored answers, and with `records` all that the
    /// service keeps of it.
    pub async fn remove_sample_data(&self, records: TenantSql) -> Result<()> {
        if !self.tenant().is_sample() {
            let message = "only sample data can be removed; send the header `X-Sample-Data: true`";
            return Err(Error::conflict("not_sample_data", message));
        }

        let history = tenant_sql!("DELETE FROM history WHERE tenant_id = $1");
        let stored_answers = tenant_sql!("DELETE FROM idempotency_keys WHERE tenant_id = $1");
        for sql in [records, history, stored_answers] {
            self.run(sql, []).await?;
        }
        Ok(())
    }
}
