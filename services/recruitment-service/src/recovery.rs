//! Announcing hires and rescissions again, for an employee service that has lost them after their events were purged.

use service_host::Recovery;
use shared_kernel::Republished;
use unit_of_work::{Result, TenantScope, Unit, any_of};
use uuid::Uuid;

use crate::{
    db::application::Entity,
    domain::{Application, Candidate, Opening},
};

pub fn recovery() -> Recovery {
    Recovery::of("applications", |unit, ids, reason| Box::pin(restate(unit, ids, reason)))
}

/// A hire that this service has lost is not taken back: the employee may be at work already.
async fn restate(unit: &Unit, ids: Vec<Uuid>, reason: Republished) -> Result<Vec<Uuid>> {
    let mut applications = unit.lock_all::<Application>(unit.rows(Entity).filter(any_of("id", ids))).await?;
    for application in applications.iter_mut().filter(|application| application.has_outcome()) {
        let candidate = unit.get::<Candidate>(application.candidate_id).await?;
        let opening = unit.get::<Opening>(application.opening_id).await?;
        application.restate(application.outcome(candidate, &opening)?, Some(reason))?;
    }
    unit.save_all(&mut applications).await.map(|()| Vec::new())
}
