//! The tables that hold sample data.

use unit_of_work::{Result, Unit, tenant_sql};

pub async fn remove_sample_data(unit: &Unit) -> Result<()> {
    let delete_records = tenant_sql!(
        "WITH holders AS (DELETE FROM holders WHERE tenant_id = $1),
              assets AS (DELETE FROM assets WHERE tenant_id = $1),
              asset_requests AS (DELETE FROM asset_requests WHERE tenant_id = $1),
              starter_kits AS (DELETE FROM starter_kits WHERE tenant_id = $1),
              unlisted_holders AS (DELETE FROM unlisted_holders WHERE tenant_id = $1)
         SELECT"
    );
    unit.remove_sample_data(delete_records).await
}
