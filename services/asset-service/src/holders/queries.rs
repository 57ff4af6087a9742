//! Reading and locking holders.

use unit_of_work::{Result, TenantScope, Tracked, Unit};

use super::model::{EmployeeId, Entity, Holder, ID};

pub async fn by_ids(scope: &impl TenantScope, ids: Vec<EmployeeId>) -> Result<Vec<Holder>> {
    scope.rows(Entity).filter(ID.is_any_of(ids)).all().await
}

/// Locks someone who is about to be given equipment. It refuses a stranger and a leaver.
pub async fn lock_recipient(unit: &Unit, employee_id: EmployeeId) -> Result<Tracked<Holder>> {
    let Some(holder) = unit.try_lock::<Holder>(employee_id).await? else {
        return Err(Holder::unknown("employeeId"));
    };
    holder.require_employed()?;
    Ok(holder)
}
