//! Turns start dates and last days over. It looks at the dates, not at the time of day, so it catches up after downtime.

use std::collections::HashMap;

use sea_orm::{
    ColumnTrait, EntityTrait, QueryFilter, QueryOrder, QuerySelect,
    sea_query::{Expr, ExprTrait},
};
use service_host::{Scheduler, Unit};
use unit_of_work::{Error, Result, Tenant, TenantScope, any_of};

use crate::{
    db::{
        Context,
        employee::{Column, Entity},
    },
    domain::{Employee, EmployeeId},
};

const PAGE: u64 = 100;
/// Each wait for a lock takes the step's time, so a tenant is passed over after this many.
const MOST_WAITS: usize = 3;

/// A record that fails, or a tenant whose records are locked, keeps no other waiting.
pub async fn turn_dates_over(scheduler: Scheduler) -> Result<bool> {
    let (mut outcome, mut turned, mut after) = (Ok(false), 0, None);
    let (mut waits, mut passed_over) = (HashMap::<i64, usize>::new(), Vec::new());
    while turned < PAGE {
        let due = due(&scheduler, after, &passed_over).await?;
        let Some(&(_, last)) = due.last() else { return outcome };
        after = Some(last);
        for (tenant, id) in due {
            if passed_over.contains(&tenant) {
                continue;
            }
            let Err(error) = turn_over(scheduler.unit(Tenant(tenant)).await?, id).await else {
                turned += 1;
                continue;
            };
            let waits = waits.entry(tenant).or_default();
            *waits += usize::from(matches!(error, Error::Busy(_)));
            passed_over.extend((*waits == MOST_WAITS).then_some(tenant));
            outcome = Err(error);
        }
    }
    outcome.map(|_| true)
}

async fn due(scheduler: &Scheduler, after: Option<EmployeeId>, but: &[i64]) -> Result<Vec<(i64, EmployeeId)>> {
    // The statuses are literals, so that a prepared statement can use the partial indexes.
    let starting = Expr::cust("status = 'Onboarding'").and(Column::StartDate.lte(scheduler.today()));
    let leaving = Expr::cust("status = 'Offboarding'").and(Column::LastDay.lt(scheduler.today()));
    // As text, so that the planner does not walk the primary key through everyone who is not due.
    let place = || Expr::cust("id::text COLLATE \"C\"");
    let due = Entity::find().select_only().columns([Column::TenantId, Column::Id]).filter(starting.or(leaving));
    let due = due
        .filter(any_of("tenant_id", but.iter().copied()).not())
        .filter(place().gt(after.map(|id| uuid::Uuid::from(id).to_string()).unwrap_or_default()));
    Ok(due.order_by_asc(place()).limit(PAGE).into_tuple().all(scheduler.all_tenants()).await?)
}

async fn turn_over(unit: Unit, id: EmployeeId) -> Result<()> {
    let context = Context(&unit);
    context.lock_org_chart().await?;
    let mut employee = unit.lock::<Employee>(id).await?;
    employee.apply(|employee| employee.turn_date_over(unit.today()))?;
    context.save_leaver(&mut employee).await?;
    unit.commit().await
}
