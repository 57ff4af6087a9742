//! The tables that hold sample data.

use unit_of_work::{Result, Unit, tenant_sql};

pub async fn remove_sample_data(unit: &Unit) -> Result<()> {
    let delete_records = tenant_sql!(
        "WITH openings AS (DELETE FROM openings WHERE tenant_id = $1),
              candidates AS (DELETE FROM candidates WHERE tenant_id = $1),
              applications AS (DELETE FROM applications WHERE tenant_id = $1),
              employments AS (DELETE FROM employments WHERE tenant_id = $1),
              employee_erasures AS (DELETE FROM employee_erasures WHERE tenant_id = $1)
         SELECT"
    );
    unit.remove_sample_data(delete_records).await
}
