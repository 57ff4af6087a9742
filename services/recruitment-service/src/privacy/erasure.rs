//! Carrying an erasure out, for each of its causes.

use chrono::{DateTime, Utc};
use contracts::{employee::EmployeeState, recruitment};
use shared_kernel::Republished;
use unit_of_work::{Result, TenantScope, Tracked, Unit};

use super::{
    model::EmployeeErasure,
    rules::{NAMING_FIELDS, Person, Progress, Trigger},
};
use crate::{
    applications::{
        model::EmployeeId,
        queries::records::{candidates_of, of_candidate},
    },
    candidates::model::{Candidate, CandidateId},
    hiring::queries::lock_employee,
};

const ANNOUNCED_AGAIN: &str = "Announced again.";

/// Asking again changes nothing, unless only a new announcement can complete the proof.
pub async fn erase_on_request(
    unit: &Unit,
    id: CandidateId,
    reason: &str,
) -> Result<Tracked<Candidate>> {
    let mut person = lock_person(unit, id).await?;
    if !person.candidate.erased {
        for application in &person.applications {
            application.require_ended()?;
        }
        let reason = unit.without_names(reason, id, NAMING_FIELDS).await?;
        erase(unit, &mut person, &reason).await?;
    } else if is_proof_stuck(unit, id).await? {
        erase(unit, &mut person, ANNOUNCED_AGAIN).await?;
    }
    Ok(person.candidate)
}

/// Erases a candidate who has been idle since then, and tells whether it did.
pub async fn erase_if_idle(unit: &Unit, id: CandidateId, since: DateTime<Utc>) -> Result<bool> {
    let mut person = lock_person(unit, id).await?;
    if !person.is_idle_since(since) {
        return Ok(false);
    }

    let reason = "Idle for longer than CANDIDATE_RETENTION.";
    erase(unit, &mut person, reason).await?;
    Ok(true)
}

/// For an erasure that a rewind took. No rule can refuse it.
pub async fn erase_again(unit: &Unit, id: CandidateId) -> Result<()> {
    let mut person = lock_person(unit, id).await?;
    let reason = "Erased again, since a rewind had undone it.";
    erase(unit, &mut person, reason).await
}

/// For a consumer that has lost the erasure, or never handled it. The proof stays as it is.
pub async fn announce_again(unit: &Unit, id: CandidateId, reason: Republished) -> Result<()> {
    let mut person = lock_person(unit, id).await?;
    let change = person.erasure();
    person.candidate.restate(change, Some(reason))?;
    unit.save(&mut person.candidate).await
}

/// For any event that brings an erased employee's state.
pub async fn follow_erased_state(
    unit: &Unit,
    state: &EmployeeState,
    trigger: Trigger,
) -> Result<()> {
    let employee_id = EmployeeId::from_uuid(state.employee_id);
    let was_hired_here =
        state.application_id.is_some() || !candidates_of(unit, employee_id).await?.is_empty();

    if was_hired_here {
        // An earlier, redacted event may link one more application. So nothing is reported before
        // the employee service has asked.
        let has_been_asked = trigger == Trigger::Request
            || unit.find::<EmployeeErasure>(employee_id).await?.is_some();
        if has_been_asked {
            erase_candidates_of(unit, employee_id, trigger).await?;
        }
    }
    unit.redact(&[state.employee_id], &state.redaction()).await
}

/// Erases whoever became this erased employee and has no live application, and reports the
/// progress.
pub async fn erase_candidates_of(
    unit: &Unit,
    employee_id: EmployeeId,
    trigger: Trigger,
) -> Result<()> {
    lock_employee(unit, employee_id).await?;
    let stored = unit.try_lock::<EmployeeErasure>(employee_id).await?;

    let mut progress = Progress::default();
    for id in candidates_of(unit, employee_id).await? {
        let mut person = lock_person(unit, id).await?;
        if person.candidate.erased {
            if trigger == Trigger::Request && is_proof_stuck(unit, id).await? {
                erase(unit, &mut person, ANNOUNCED_AGAIN).await?;
            }
        } else if person.has_live_application() {
            progress.waits_for_application = true;
        } else {
            let reason = "The employee whom they became was erased.";
            erase(unit, &mut person, reason).await?;
        }
        progress.proofs.extend(unit.proof(id).await?);
    }

    let mut erasure = EmployeeErasure::report(stored, employee_id, progress, trigger)?;
    unit.save(&mut erasure).await
}

async fn lock_person(unit: &Unit, id: CandidateId) -> Result<Person> {
    let candidate = unit.lock(id).await?;
    let applications = unit.lock_all(of_candidate(unit, id)).await?;
    Ok(Person {
        candidate,
        applications,
    })
}

/// Whether the proof is missing, or cannot become complete without a new announcement.
async fn is_proof_stuck(unit: &Unit, id: CandidateId) -> Result<bool> {
    let proof = unit.proof(id).await?;
    Ok(proof.is_none_or(|proof| proof.is_stuck()))
}

/// Erases the person from their rows, from the history and from the stored events, and starts the
/// proof.
async fn erase(unit: &Unit, person: &mut Person, reason: &str) -> Result<()> {
    person.erase()?;
    person.candidate.note(Some(reason));
    unit.save_all(&mut person.applications).await?;
    unit.save(&mut person.candidate).await?;

    let applications = person.applications.iter().map(|application| &**application);
    unit.forget(applications).await?;
    unit.forget([&*person.candidate]).await?;

    let id = person.candidate.id.uuid();
    let mut aggregate_ids = person.application_ids();
    aggregate_ids.push(id);
    unit.await_proof(id, person.candidate.version, aggregate_ids.clone())
        .await?;
    unit.redact(&aggregate_ids, &recruitment::redaction(id))
        .await
}
