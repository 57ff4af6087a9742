//! The two decisions of HR that let a held hire happen. Each needs the org chart's lock, and the
//! caller saves the held hire.

use unit_of_work::{Error, Result, TenantScope, Tracked, Unit};

use super::{applying, notes::Notes, recognition};
use crate::{employees::model::Employee, hires::model::HeldHire};

/// The candidate is the employee whom they were matched with.
pub async fn confirm(unit: &Unit, held: &mut Tracked<HeldHire>) -> Result<()> {
    let event = held.waiting_hire()?;
    let mut employee = unit.lock::<Employee>(held.employee_id).await?;
    let before = Employee::clone(&employee);

    let mut notes = Notes::default();
    notes.add("HR confirmed a held hire.");
    let hire = applying::prepare(unit, employee.id, event, held.hired_at_utc, &mut notes).await?;
    let applied = hire.confirm_for(&mut employee, unit.now(), unit.today())?;
    applying::save(unit, &mut employee, &before, applied, notes).await?;

    held.apply(HeldHire::confirm)?;
    Ok(())
}

/// The candidate is somebody else.
pub async fn separate(unit: &Unit, held: &mut Tracked<HeldHire>) -> Result<()> {
    let event = held.waiting_hire()?;
    let id = recognition::derived_joiner_id(unit, event);
    if unit.find::<Employee>(id).await?.is_some() {
        let message = "an earlier hire of this application made that employee; \
                       confirm this one, or decline it";
        return Err(Error::conflict("illegal_transition", message));
    }

    let mut notes = Notes::default();
    notes.add("The hire was held, and HR said that it is not the employee whom it matched.");
    applying::hire_new(unit, id, event, held.hired_at_utc, notes).await?;

    held.apply(|held| held.separate(id))?;
    Ok(())
}
