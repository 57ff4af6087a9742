//! What the host calls after a restore, and for a discarded event.

use std::collections::BTreeSet;

use contracts::recruitment::{CandidateErased, CandidateHired, ErasureReported, HireRescinded};
use service_host::Recovery;
use shared_kernel::{Envelope, Event, Republished};
use unit_of_work::{Result, TenantScope, Tracked, Unit};
use uuid::Uuid;

use super::queries::rescinded_at;
use crate::{
    applications::{
        model::{Application, ApplicationId, ApplicationStatus, EmployeeId},
        queries::records,
        rules::events::Change,
    },
    candidates::{
        self,
        model::{Candidate, CandidateId},
    },
    openings::model::Opening,
    privacy::{erasure, rules::Trigger},
};

pub fn recovery() -> Recovery {
    Recovery::of("applications", |unit, ids, reason| {
        Box::pin(restate(unit, ids, reason))
    })
    .replacing(|unit, discarded| Box::pin(replace(unit, discarded)))
}

/// Announces the present state of these aggregates. Each id is a candidate's or an application's.
async fn restate(unit: &Unit, ids: Vec<Uuid>, reason: Republished) -> Result<Vec<Uuid>> {
    let unlocked = records::with_ids(unit, ids.clone()).all().await?;
    announce_erasures(unit, &unlocked, reason).await?;
    redo_lost_erasures(unit, &ids, &unlocked).await?;

    let mut applications = unit
        .lock_all::<Application>(records::with_ids(unit, ids))
        .await?;
    for application in &mut applications {
        if application.has_outcome() {
            restate_hire(unit, application, None, reason).await?;
        }
    }
    unit.save_all(&mut applications).await?;
    Ok(Vec::new())
}

/// A hire that is announced again shows its candidate's erasure itself, so only the other erased
/// applications need this.
async fn announce_erasures(
    unit: &Unit,
    applications: &[Application],
    reason: Republished,
) -> Result<()> {
    let candidate_ids: BTreeSet<CandidateId> = applications
        .iter()
        .filter(|application| application.erased && !application.has_outcome())
        .map(|application| application.candidate_id)
        .collect();

    for id in candidate_ids {
        erasure::announce_again(unit, id, reason).await?;
    }
    Ok(())
}

/// A lost event of either the candidate or one of their applications may be all that is left of an
/// erasure.
async fn redo_lost_erasures(unit: &Unit, ids: &[Uuid], applications: &[Application]) -> Result<()> {
    let mut aggregate_ids: Vec<Uuid> = applications
        .iter()
        .map(|application| application.candidate_id.uuid())
        .collect();
    aggregate_ids.extend(ids);

    let mut erased_ids = unit.lost_erasures(&aggregate_ids).await?;
    for application in applications {
        if erased_ids.contains(&application.id.uuid()) {
            erased_ids.push(application.candidate_id.uuid());
        }
    }

    let erased_candidates = candidates::queries::with_ids(unit, erased_ids);
    for id in erased_candidates.ids().await? {
        erasure::erase_again(unit, id).await?;
    }
    Ok(())
}

/// Announces the present state in the place of a discarded event.
async fn replace(unit: &Unit, discarded: Envelope) -> Result<()> {
    let aggregate_id = discarded.aggregate_id;
    match discarded.event_type.as_str() {
        CandidateHired::NAME => {
            let event = serde_json::from_value(discarded.data)?;
            replace_hire(unit, ApplicationId::from_uuid(aggregate_id), Some(event)).await
        }
        HireRescinded::NAME => {
            replace_hire(unit, ApplicationId::from_uuid(aggregate_id), None).await
        }
        CandidateErased::NAME => {
            let id = CandidateId::from_uuid(aggregate_id);
            erasure::announce_again(unit, id, Republished::Operator).await
        }
        ErasureReported::NAME => {
            let report: ErasureReported = serde_json::from_value(discarded.data)?;
            let employee_id = EmployeeId::from_uuid(report.employee_id);
            erasure::erase_candidates_of(unit, employee_id, Trigger::Request).await
        }
        // No service keeps what the other events tell, so nothing needs correcting.
        _ => Ok(()),
    }
}

async fn replace_hire(
    unit: &Unit,
    id: ApplicationId,
    first_event: Option<CandidateHired>,
) -> Result<()> {
    let Some(mut application) = unit.try_lock::<Application>(id).await? else {
        return Ok(());
    };
    if application.status != ApplicationStatus::Hired && !application.has_outcome() {
        return Ok(());
    }

    restate_hire(unit, &mut application, first_event, Republished::Operator).await?;
    unit.save(&mut application).await
}

/// Announces the hire again, or that it was rescinded.
async fn restate_hire(
    unit: &Unit,
    application: &mut Tracked<Application>,
    first_event: Option<CandidateHired>,
    reason: Republished,
) -> Result<()> {
    let change = if application.status == ApplicationStatus::Hired {
        let candidate = unit.get::<Candidate>(application.candidate_id).await?;
        let opening = unit.get::<Opening>(application.opening_id).await?;
        application.hired_again(candidate, &opening, first_event)?
    } else {
        let at = rescinded_at(unit, application.id).await?;
        Change::Rescinded { at }
    };
    application.restate(change, Some(reason))
}
