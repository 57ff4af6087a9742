//! Turns start dates and last days over. It looks at the dates, not at the time of day, so it catches up after downtime.

use sea_orm::{
    ColumnTrait, EntityTrait, QueryFilter, QuerySelect,
    sea_query::{Expr, ExprTrait},
};
use service_host::Scheduler;
use unit_of_work::{Result, Tenant, TenantScope};

use crate::{
    db::{
        Context,
        employee::{Column, Entity},
    },
    domain::{Employee, EmployeeId},
};

const BATCH: u64 = 100;

pub async fn turn_dates_over(scheduler: Scheduler) -> Result<bool> {
    // The statuses are literals, so that a prepared statement can use the partial indexes.
    let starting = Expr::cust("status = 'Onboarding'").and(Column::StartDate.lte(scheduler.today()));
    let leaving = Expr::cust("status = 'Offboarding'").and(Column::LastDay.lt(scheduler.today()));
    let due =
        Entity::find().select_only().columns([Column::TenantId, Column::Id]).filter(starting.or(leaving)).limit(BATCH);
    let due: Vec<(i64, EmployeeId)> = due.into_tuple().all(scheduler.all_tenants()).await?;
    let mut outcome = Ok(!due.is_empty());
    for (tenant, id) in due {
        // One record's failure must not keep the others waiting.
        if let Err(error) = turn_over(&scheduler, Tenant(tenant), id).await {
            outcome = Err(error);
        }
    }
    outcome
}

async fn turn_over(scheduler: &Scheduler, tenant: Tenant, id: EmployeeId) -> Result<()> {
    let unit = scheduler.unit(tenant).await?;
    let context = Context(&unit);
    context.lock_org_chart().await?;
    let mut employee = unit.lock::<Employee>(id).await?;
    employee.apply(|employee| employee.turn_date_over(unit.today()))?;
    context.save_leaver(&mut employee).await?;
    unit.commit().await
}
