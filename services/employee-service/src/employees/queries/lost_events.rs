//! What the kernel knows of the events about employees that a rewind took.

use unit_of_work::{Result, Unit, tenant_sql};

use crate::employees::model::EmployeeId;

/// Whether someone who lost events is still to be announced again, or voided.
pub async fn is_healing(unit: &Unit, id: EmployeeId) -> Result<bool> {
    let sql = tenant_sql!(
        "SELECT
         FROM outbox_lost_events_of($1)
         WHERE aggregate_id = $2 AND is_unhealed"
    );
    Ok(unit.run(sql, [id.into()]).await? > 0)
}

/// Whether a rewind took a rehire or a reinstatement of theirs.
pub async fn has_lost_a_return(unit: &Unit, id: EmployeeId) -> Result<bool> {
    let sql = tenant_sql!(
        "SELECT
         FROM outbox_lost_events_of($1)
         WHERE aggregate_id = $2
           AND event_type IN ('EmployeeRehired', 'EmployeeTerminationCancelled')
           AND is_unhealed
         LIMIT 1"
    );
    Ok(unit.run(sql, [id.into()]).await? > 0)
}
