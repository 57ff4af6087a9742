//! The two decisions of HR that let a held hire happen. Each needs the org chart's lock, and the
//! caller saves the held hire.

use service_host::Unit;
use unit_of_work::{Error, Result, TenantScope, Tracked};

use super::{hire_new, recognition::joiner_id, save_applied, terms_for};
use crate::domain::{Employee, HeldHire};

/// It is that employee.
pub async fn confirm(unit: &Unit, held: &mut Tracked<HeldHire>) -> Result<()> {
    let event = held.waiting_hire()?.clone();
    let mut employee = unit.lock::<Employee>(held.employee_id).await?;
    let before = Employee::clone(&employee);
    let mut notes = vec!["HR confirmed a held hire."];
    let hire = terms_for(unit, employee.id, &event, held.hired_at_utc, &mut notes).await?;
    let applied = hire.confirm_for(&mut employee, unit.now(), unit.today())?;
    save_applied(unit, &mut employee, &before, applied, notes).await?;
    held.apply(HeldHire::confirm).map(drop)
}

/// It is somebody else.
pub async fn separate(unit: &Unit, held: &mut Tracked<HeldHire>) -> Result<()> {
    let mut event = held.waiting_hire()?.clone();
    event.employee_id = None;
    let id = joiner_id(unit, &event, false).await?;
    if unit.find::<Employee>(id).await?.is_some() {
        let message = "an earlier hire of this application made that employee; confirm this one, or decline it";
        return Err(Error::conflict("illegal_transition", message));
    }
    let notes = vec!["The hire was held, and HR said that it is not the employee whom it matched."];
    hire_new(unit, id, &event, held.hired_at_utc, notes).await?;
    held.apply(|held| held.separate(id)).map(drop)
}
