//! The scheduled step.

use std::collections::HashMap;

use service_host::Scheduler;
use unit_of_work::{Error, Result, Tenant};

use super::{
    catching_up::catch_up,
    queries::{self, DueEmployee, PAGE_SIZE},
};

/// Each wait for a lock takes the step's time, so a tenant is skipped after this many.
const MAX_LOCK_WAITS: usize = 3;

/// Brings about a page of employees up to date, and returns whether more may be due.
///
/// A record that fails, or a tenant whose records are locked, keeps no other waiting. The last
/// error is returned once the others are done.
pub async fn apply_due_changes(scheduler: Scheduler) -> Result<bool> {
    let mut done = 0;
    let mut after = None;
    let mut last_error = None;
    let mut lock_waits = HashMap::<i64, usize>::new();
    let mut skipped_tenants = Vec::new();

    while done < PAGE_SIZE {
        let database = scheduler.all_tenants();
        let page = queries::due_page(database, scheduler.today(), after, &skipped_tenants).await?;
        let Some(last) = page.last() else {
            break;
        };
        after = Some(last.id);

        for DueEmployee { tenant_id, id } in page {
            if skipped_tenants.contains(&tenant_id) {
                continue;
            }
            let unit = scheduler.unit(Tenant(tenant_id)).await?;
            let Err(error) = catch_up(unit, id).await else {
                done += 1;
                continue;
            };

            if matches!(error, Error::Busy(_)) {
                let waits = lock_waits.entry(tenant_id).or_default();
                *waits += 1;
                if *waits == MAX_LOCK_WAITS {
                    skipped_tenants.push(tenant_id);
                }
            }
            last_error = Some(error);
        }
    }

    match last_error {
        Some(error) => Err(error),
        None => Ok(done >= PAGE_SIZE),
    }
}
