//! Announcing hires and rescissions again, for an employee service that has lost them after their events were purged.
//! An erasure that this service has lost is done again first, and one that a consumer may have lost is announced again.

use std::collections::BTreeSet;

use service_host::Recovery;
use shared_kernel::Republished;
use unit_of_work::{Result, TenantScope, Unit, any_of};
use uuid::Uuid;

use crate::{
    db::{application::Entity, candidate},
    domain::{Application, Candidate, Opening},
    erasing,
};

pub fn recovery() -> Recovery {
    Recovery::of("applications", |unit, ids, reason| Box::pin(restate(unit, ids, reason)))
}

/// A hire that this service has lost is not taken back: the employee may be at work already.
async fn restate(unit: &Unit, ids: Vec<Uuid>, reason: Republished) -> Result<Vec<Uuid>> {
    // A hire that is announced again shows its candidate's erasure itself.
    let known = unit.rows(Entity).filter(any_of("id", ids.clone())).all().await?;
    let unhired = known.iter().filter(|application| application.erased && !application.has_outcome());
    for id in BTreeSet::from_iter(unhired.map(|application| application.candidate_id)) {
        erasing::announce_again(unit, id, reason).await?;
    }
    erase_again(unit, &ids, &known).await?;
    let mut applications = unit.lock_all::<Application>(unit.rows(Entity).filter(any_of("id", ids))).await?;
    for application in applications.iter_mut().filter(|application| application.has_outcome()) {
        let candidate = unit.get::<Candidate>(application.candidate_id).await?;
        let opening = unit.get::<Opening>(application.opening_id).await?;
        application.restate(application.outcome(candidate, &opening)?, Some(reason))?;
    }
    unit.save_all(&mut applications).await.map(|()| Vec::new())
}

/// Each id is a candidate's or an application's. The news of either may be all that is left of the erasure.
async fn erase_again(unit: &Unit, ids: &[Uuid], applications: &[Application]) -> Result<()> {
    let candidates = applications.iter().map(|application| application.candidate_id.uuid());
    let mut lost = unit.lost_erasures(&Vec::from_iter(candidates.chain(ids.iter().copied()))).await?;
    let through_theirs = applications.iter().filter(|application| lost.contains(&application.id.uuid()));
    lost.extend(through_theirs.map(|application| application.candidate_id.uuid()).collect::<Vec<_>>());
    for id in unit.rows(candidate::Entity).filter(any_of("id", lost)).ids().await? {
        erasing::again(unit, id).await?;
    }
    Ok(())
}
