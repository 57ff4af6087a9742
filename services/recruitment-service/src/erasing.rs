//! Erasing a candidate: on request, after their employee, by retention, and again after a rewind.

use chrono::{DateTime, Utc};
use contracts::recruitment;
use shared_kernel::Republished;
use unit_of_work::{Result, TenantScope, Tracked, Unit};
use uuid::Uuid;

use crate::{
    db::{
        Context,
        application::{CANDIDATE, Entity},
        candidates_of,
    },
    domain::{Application, Candidate, CandidateId, EmployeeErasure, EmployeeId, Progress, Status},
};

const AGAIN: &str = "Announced again.";

/// A candidate with all their applications, locked.
struct Person {
    candidate: Tracked<Candidate>,
    applications: Vec<Tracked<Application>>,
}

impl Person {
    async fn lock(unit: &Unit, id: CandidateId) -> Result<Self> {
        let candidate = unit.lock(id).await?;
        Ok(Self {
            candidate,
            applications: unit
                .lock_all(unit.rows(Entity).filter(CANDIDATE.is(id)))
                .await?,
        })
    }

    fn has_live_application(&self) -> bool {
        self.applications
            .iter()
            .any(|application| application.is_live())
    }

    async fn is_stuck(&self, unit: &Unit) -> Result<bool> {
        Ok(unit
            .proof(self.candidate.id)
            .await?
            .is_none_or(|proof| proof.is_stuck()))
    }

    async fn erase(&mut self, unit: &Unit, reason: &str) -> Result<()> {
        let Self {
            candidate,
            applications,
        } = self;
        Candidate::erase(candidate, applications)?;
        candidate.note(Some(reason));
        unit.save_all(applications).await?;
        unit.save(candidate).await?;
        unit.forget(applications.iter().map(|application| &**application))
            .await?;
        unit.forget([&**candidate]).await?;
        let id = candidate.id.uuid();
        let theirs: Vec<Uuid> = applications
            .iter()
            .map(|application| application.id.uuid())
            .chain([id])
            .collect();
        unit.await_proof(id, candidate.version, theirs.clone())
            .await?;
        unit.redact(&theirs, &recruitment::redaction(id)).await
    }
}

/// Asking again changes nothing, unless only a new announcement can complete the proof.
pub async fn on_request(unit: &Unit, id: CandidateId, reason: &str) -> Result<Tracked<Candidate>> {
    let mut person = Person::lock(unit, id).await?;
    if !person.candidate.erased {
        person
            .applications
            .iter()
            .try_for_each(|application| application.require_ended())?;
        person
            .erase(
                unit,
                &unit.without_names(reason, id, Candidate::NAMES).await?,
            )
            .await?;
    } else if person.is_stuck(unit).await? {
        person.erase(unit, AGAIN).await?;
    }
    Ok(person.candidate)
}

/// For an erasure that a rewind took. No rule can refuse it.
pub async fn again(unit: &Unit, id: CandidateId) -> Result<()> {
    Person::lock(unit, id)
        .await?
        .erase(unit, "Erased again, since a rewind had undone it.")
        .await
}

/// For a consumer whose database has gone back to before the erasure. The proof stays as it is.
pub async fn announce_again(unit: &Unit, id: CandidateId, reason: Republished) -> Result<()> {
    let Person {
        mut candidate,
        applications,
    } = Person::lock(unit, id).await?;
    candidate.restate(Candidate::erasure_of(&applications), Some(reason))?;
    unit.save(&mut candidate).await
}

/// Tells whether they were erased, having never been hired and being idle since then.
pub async fn if_idle(unit: &Unit, id: CandidateId, since: DateTime<Utc>) -> Result<bool> {
    let mut person = Person::lock(unit, id).await?;
    let keeps_them = |application: &Tracked<Application>| {
        let was_hired = application.status == Status::Hired || application.hire.is_some();
        was_hired || application.is_live() || application.updated_at_utc >= since
    };
    if person.candidate.erased
        || person.candidate.updated_at_utc >= since
        || person.applications.iter().any(keeps_them)
    {
        return Ok(false);
    }
    person
        .erase(unit, "Idle for longer than CANDIDATE_RETENTION.")
        .await
        .map(|()| true)
}

/// Erases whoever became this erased employee and has no live application, and reports how that
/// stands. If the employee service `asks`, it is answered even with no news, and a proof that is
/// stuck is announced again.
pub async fn after_employee(unit: &Unit, employee_id: EmployeeId, asks: bool) -> Result<()> {
    Context(unit).lock_news_of(employee_id).await?;
    let known = unit.try_lock::<EmployeeErasure>(employee_id).await?;
    let mut progress = Progress::default();
    for id in candidates_of(unit, employee_id).await? {
        let mut person = Person::lock(unit, id).await?;
        match person.candidate.erased {
            false if person.has_live_application() => progress.waits_for_application = true,
            false => {
                person
                    .erase(unit, "The employee whom they became was erased.")
                    .await?
            }
            true if asks && person.is_stuck(unit).await? => person.erase(unit, AGAIN).await?,
            true => {}
        }
        progress.proofs.extend(unit.proof(id).await?);
    }
    unit.save(&mut EmployeeErasure::report(
        known,
        employee_id,
        progress,
        asks,
    )?)
    .await
}
