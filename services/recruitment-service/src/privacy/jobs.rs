//! The erasures that time brings: those that wait for an application or a receipt, and those of
//! idle candidates. Each job tells whether more is due at once.

use std::time::Duration;

use service_host::{Scheduler, Unit};
use shared_kernel::clock;
use unit_of_work::{Result, Tenant};
use uuid::Uuid;

use super::{
    erasure,
    queries::{self, DueRecord},
    rules::Trigger,
};
use crate::{applications::model::EmployeeId, candidates::model::CandidateId};

const BATCH_SIZE: usize = 100;

pub async fn follow_erasures(scheduler: Scheduler) -> Result<bool> {
    let due = queries::claim_open_erasures(scheduler.all_tenants(), BATCH_SIZE).await?;
    run_each(&scheduler, due, follow_erasure).await
}

async fn follow_erasure(unit: Unit, employee_id: Uuid) -> Result<()> {
    let employee_id = EmployeeId::from_uuid(employee_id);
    erasure::erase_candidates_of(&unit, employee_id, Trigger::FollowUp).await?;
    unit.commit().await
}

pub async fn expire_candidates(scheduler: Scheduler, retention: Duration) -> Result<bool> {
    let since = clock::now() - retention;
    let due = queries::idle_candidates(scheduler.all_tenants(), since, BATCH_SIZE).await?;
    run_each(&scheduler, due, |unit, id| expire(unit, id, retention)).await
}

async fn expire(unit: Unit, candidate_id: Uuid, retention: Duration) -> Result<()> {
    let candidate_id = CandidateId::from_uuid(candidate_id);
    let is_erased = erasure::erase_if_idle(&unit, candidate_id, unit.now() - retention).await?;
    unit.commit().await?;

    metrics::counter!("candidates_expired_total").increment(is_erased.into());
    Ok(())
}

/// Works on each record in a unit of its own. One that fails keeps no other waiting, and the last
/// failure is the result.
async fn run_each<F: Future<Output = Result<()>>>(
    scheduler: &Scheduler,
    due: Vec<DueRecord>,
    work: impl Fn(Unit, Uuid) -> F,
) -> Result<bool> {
    let may_be_more = due.len() == BATCH_SIZE;

    let mut outcome = Ok(may_be_more);
    for record in due {
        let unit = scheduler.unit(Tenant(record.tenant_id)).await?;
        if let Err(error) = work(unit, record.id).await {
            outcome = Err(error);
        }
    }
    outcome
}
