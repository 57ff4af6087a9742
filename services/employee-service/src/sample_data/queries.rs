//! The statement that empties this service's tables for one tenant. A new table belongs in it.

use unit_of_work::{TenantSql, tenant_sql};

pub const DELETE_RECORDS: TenantSql = tenant_sql!(
    "WITH employees AS (DELETE FROM employees WHERE tenant_id = $1),
          past_employments AS (DELETE FROM past_employments WHERE tenant_id = $1),
          plans AS (DELETE FROM plans WHERE tenant_id = $1),
          hires AS (DELETE FROM hires WHERE tenant_id = $1),
          held_hires AS (DELETE FROM held_hires WHERE tenant_id = $1),
          held_assets AS (DELETE FROM held_assets WHERE tenant_id = $1),
          clearance_news AS (DELETE FROM clearance_news WHERE tenant_id = $1),
          erased_departments AS (DELETE FROM erased_departments WHERE tenant_id = $1),
          erased_keys AS (DELETE FROM erased_keys WHERE tenant_id = $1),
          erasure_reports AS (DELETE FROM erasure_reports WHERE tenant_id = $1)
     SELECT"
);
