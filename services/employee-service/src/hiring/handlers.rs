//! Recruitment's events about hires. They may come in any order, and more than once.

use chrono::{DateTime, Utc};
use contracts::recruitment::{CandidateHired, HireRescinded};
use service_host::Unit;
use shared_kernel::{Envelope, Republished};
use unit_of_work::{Result, TenantScope, Tracked};

use super::{
    applying,
    notes::Notes,
    recognition::{self, Recognised},
    rescinding,
};
use crate::{
    employees::{
        model::{ApplicationId, Employee, EmployeeId},
        queries::org_chart,
        rules::Change,
    },
    erasure::erasing,
    hires::{
        self,
        model::{HeldHire, HireRecord, HoldReason},
    },
};

pub async fn candidate_hired(unit: Unit, envelope: Envelope<CandidateHired>) -> Result<()> {
    let event = &envelope.data;
    let application_id = ApplicationId::from_uuid(event.application_id);
    let hired_at = event.hired_at_utc.unwrap_or(envelope.occurred_at_utc);
    org_chart::lock(&unit).await?;

    if event.erased {
        return erasing::candidate(&unit, event.candidate_id, &[event.application_id]).await;
    }
    if unit.is_redacted(event.candidate_id).await? {
        return Ok(());
    }

    if let Some(record) = hires::queries::find_record(&unit, application_id).await? {
        match record.rescinded_at_utc {
            None if is_after_a_rewind(&envelope) => return Ok(()),
            None => return answer_again(&unit, &record, hired_at).await,
            Some(rescinded_at) if rescinded_at >= hired_at => return Ok(()),
            // The application was reopened, or recruitment has forgotten both, and it was hired
            // anew.
            Some(_) => {}
        }
    }

    let held = hires::queries::lock_held(&unit, application_id).await?;
    if let Some(held) = &held
        && held.hired_at_utc >= hired_at
    {
        return Ok(());
    }

    let joiner_id = joiner_id(&unit, &envelope).await?;
    let lost_erasures = unit.lost_erasures(&[joiner_id.uuid()]).await?;
    if !lost_erasures.is_empty() {
        erasing::again(&unit, joiner_id).await?;
    }
    hold_or_apply(&unit, event, hired_at, joiner_id, held).await
}

/// A hire that is sent in place of a discarded one is republished too. But it has never been
/// handled, so it counts as a first one.
fn is_after_a_rewind(envelope: &Envelope<CandidateHired>) -> bool {
    envelope.republished == Some(Republished::Rewind)
}

/// The id that a new employee would get. A joiner whom a rewind took comes back under the id that
/// the other services know.
async fn joiner_id(unit: &Unit, envelope: &Envelope<CandidateHired>) -> Result<EmployeeId> {
    let event = &envelope.data;
    if let Some(linked) = event.employee_id.map(EmployeeId::from_uuid)
        && (is_after_a_rewind(envelope) || unit.has_lost(linked).await?)
    {
        return Ok(linked);
    }
    Ok(recognition::derived_joiner_id(unit, event))
}

/// `earlier` is the held hire from an earlier hire of the same application.
async fn hold_or_apply(
    unit: &Unit,
    event: &CandidateHired,
    hired_at: DateTime<Utc>,
    joiner_id: EmployeeId,
    earlier: Option<Tracked<HeldHire>>,
) -> Result<()> {
    let mut notes = Notes::default();
    let recognised = recognition::recognise(unit, event, joiner_id, &mut notes).await?;

    if let Some(Recognised { employee, likeness }) = &recognised
        && employee.is_changeable()
        && let Some(reason) = HoldReason::of(event, employee, *likeness)
    {
        let tenant = unit.tenant();
        let mut held = HeldHire::hold(earlier, tenant, event, hired_at, employee.id, reason)?;
        return unit.save(&mut held).await;
    }

    if let Some(earlier) = earlier {
        release(unit, earlier).await?;
    }
    match recognised {
        Some(known) => applying::hire_known(unit, known.employee, event, hired_at, notes).await,
        None => applying::hire_new(unit, joiner_id, event, hired_at, notes).await,
    }
}

/// An application that is hired a second time comes from a recruitment service that has forgotten
/// the first answer.
async fn answer_again(unit: &Unit, record: &HireRecord, hired_at: DateTime<Utc>) -> Result<()> {
    let Some(id) = record.employee_id else {
        return Ok(());
    };

    let mut employee = unit.lock::<Employee>(id).await?;
    if employee.last_hired_at_utc < Some(hired_at) {
        let note = "The application was hired a second time, which changed nothing.";
        employee.restate(Change::HireAnswered(record.application_id), None)?;
        employee.note(Some(note));
    }
    unit.save(&mut employee).await
}

/// A rescind is recorded even if its hire has not arrived, so that the hire then does nothing.
pub async fn hire_rescinded(unit: Unit, envelope: Envelope<HireRescinded>) -> Result<()> {
    let event = &envelope.data;
    let application_id = ApplicationId::from_uuid(event.application_id);
    let decided_at = event.rescinded_at_utc.unwrap_or(envelope.occurred_at_utc);
    org_chart::lock(&unit).await?;

    if event.erased {
        erasing::candidate(&unit, event.candidate_id, &[event.application_id]).await?;
    }

    let stored = hires::queries::find_record(&unit, application_id).await?;
    let mut record = stored.unwrap_or(HireRecord {
        application_id,
        ..HireRecord::default()
    });
    let held = hires::queries::lock_held(&unit, application_id).await?;

    // The application may have been reopened and hired again, and that hire have arrived first.
    let held_at = held.as_ref().map(|held| held.hired_at_utc);
    if record.hired_at_utc.max(held_at) > Some(decided_at) {
        return Ok(());
    }

    if let Some(held) = held {
        release(&unit, held).await?;
    }
    if !record.is_rescinded()
        && let Some(employee_id) = record.employee_id
    {
        rescinding::undo(&unit, &record, employee_id, decided_at).await?;
    }

    record.rescinded_at_utc = record.rescinded_at_utc.max(Some(decided_at));
    hires::queries::save_record(&unit, &record).await
}

async fn release(unit: &Unit, mut held: Tracked<HeldHire>) -> Result<()> {
    held.apply(|held| Ok(held.release()))?;
    unit.save(&mut held).await
}
