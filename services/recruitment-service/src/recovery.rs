//! Announcing hires and rescissions again, for an employee service that has lost them after their
//! events were purged, or that never handled them because they were discarded. An erasure that this
//! service has lost is done again first, and one that a consumer may have lost is announced again.

use std::collections::BTreeSet;

use chrono::{DateTime, Utc};
use contracts::recruitment::{CandidateErased, CandidateHired, ErasureReported, HireRescinded};
use sea_orm::FromQueryResult;
use service_host::Recovery;
use shared_kernel::{Envelope, Event, Republished};
use unit_of_work::{Result, TenantScope, Tracked, Unit, any_of, tenant_sql};
use uuid::Uuid;

use crate::{
    db::{application::Entity, candidate},
    domain::{Application, ApplicationId, Candidate, CandidateId, EmployeeId, Opening, Status},
    erasing,
};

pub fn recovery() -> Recovery {
    Recovery::of("applications", |unit, ids, reason| {
        Box::pin(restate(unit, ids, reason))
    })
    .replacing(|unit, discarded| Box::pin(replace(unit, discarded)))
}

/// The other events tell of what no service keeps, so no present state stands for them.
async fn replace(unit: &Unit, discarded: Envelope) -> Result<()> {
    let asked: Option<CandidateHired> = match discarded.event_type.as_str() {
        CandidateHired::NAME => Some(serde_json::from_value(discarded.data)?),
        HireRescinded::NAME => None,
        CandidateErased::NAME => {
            let id = CandidateId::from_uuid(discarded.aggregate_id);
            return erasing::announce_again(unit, id, Republished::Operator).await;
        }
        ErasureReported::NAME => {
            let report: ErasureReported = serde_json::from_value(discarded.data)?;
            return erasing::after_employee(unit, EmployeeId::from_uuid(report.employee_id), true)
                .await
                .map(drop);
        }
        _ => return Ok(()),
    };
    let application = unit
        .try_lock::<Application>(ApplicationId::from_uuid(discarded.aggregate_id))
        .await?;
    let has_a_hire = |application: &Tracked<Application>| {
        application.status == Status::Hired || application.has_outcome()
    };
    let Some(mut application) = application.filter(has_a_hire) else {
        return Ok(());
    };
    restate_outcome(unit, &mut application, asked, Republished::Operator).await?;
    unit.save(&mut application).await
}

/// The work email and the employee that the recruiter named are kept only in the hire's event,
/// which is `asked`.
async fn restate_outcome(
    unit: &Unit,
    application: &mut Tracked<Application>,
    asked: Option<CandidateHired>,
    reason: Republished,
) -> Result<()> {
    let change = if application.status == Status::Hired {
        let candidate = unit.get::<Candidate>(application.candidate_id).await?;
        let opening = unit.get::<Opening>(application.opening_id).await?;
        application.hired_again(candidate, &opening, asked)?
    } else {
        Application::rescinded_again(rescinded_at(unit, application.id).await?)
    };
    application.restate(change, Some(reason))
}

async fn rescinded_at(unit: &Unit, id: ApplicationId) -> Result<Option<DateTime<Utc>>> {
    #[derive(FromQueryResult)]
    struct Entry {
        at_utc: DateTime<Utc>,
    }
    let sql = tenant_sql!(
        "SELECT at_utc FROM history WHERE tenant_id = $1 AND aggregate_id = $2 AND changes -> 'status' ->> 'to' = 'Withdrawn'"
    );
    let entries: Vec<Entry> = unit.query(sql, [id.uuid().into()]).await?;
    Ok(entries.into_iter().map(|entry| entry.at_utc).max())
}

/// A hire that this service has lost is not taken back: the employee may be at work already.
async fn restate(unit: &Unit, ids: Vec<Uuid>, reason: Republished) -> Result<Vec<Uuid>> {
    // A hire that is announced again shows its candidate's erasure itself.
    let known = unit
        .rows(Entity)
        .filter(any_of("id", ids.clone()))
        .all()
        .await?;
    let unhired = known
        .iter()
        .filter(|application| application.erased && !application.has_outcome());
    for id in BTreeSet::from_iter(unhired.map(|application| application.candidate_id)) {
        erasing::announce_again(unit, id, reason).await?;
    }
    erase_again(unit, &ids, &known).await?;
    let mut applications = unit
        .lock_all::<Application>(unit.rows(Entity).filter(any_of("id", ids)))
        .await?;
    for application in applications
        .iter_mut()
        .filter(|application| application.has_outcome())
    {
        restate_outcome(unit, application, None, reason).await?;
    }
    unit.save_all(&mut applications).await.map(|()| Vec::new())
}

/// Each id is a candidate's or an application's. The news of either may be all that is left of the
/// erasure.
async fn erase_again(unit: &Unit, ids: &[Uuid], applications: &[Application]) -> Result<()> {
    let candidates = applications
        .iter()
        .map(|application| application.candidate_id.uuid());
    let mut lost = unit
        .lost_erasures(&Vec::from_iter(candidates.chain(ids.iter().copied())))
        .await?;
    let through_theirs = applications
        .iter()
        .filter(|application| lost.contains(&application.id.uuid()));
    lost.extend(
        through_theirs
            .map(|application| application.candidate_id.uuid())
            .collect::<Vec<_>>(),
    );
    for id in unit
        .rows(candidate::Entity)
        .filter(any_of("id", lost))
        .ids()
        .await?
    {
        erasing::again(unit, id).await?;
    }
    Ok(())
}
