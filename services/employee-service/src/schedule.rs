//! Turns start dates and last days over. It looks at the dates, not at the time of day, so it catches up after downtime.

use sea_orm::{
    ColumnTrait, EntityTrait, QueryFilter, QueryOrder, QuerySelect,
    sea_query::{Expr, ExprTrait},
};
use service_host::{Scheduler, Unit};
use unit_of_work::{Result, Tenant, TenantScope, any_of};

use crate::{
    db::{
        Context,
        employee::{Column, Entity},
    },
    domain::{Employee, EmployeeId},
};

const PAGE: u64 = 100;

/// A record that fails, or a tenant whose org chart is locked, keeps no other waiting.
pub async fn turn_dates_over(scheduler: Scheduler) -> Result<bool> {
    let (mut outcome, mut turned, mut locked_out, mut after) = (Ok(false), 0, Vec::new(), None);
    while turned < PAGE {
        let due = due(&scheduler, after, &locked_out).await?;
        let Some(&(_, last)) = due.last() else { return outcome };
        after = Some(last);
        for (tenant, id) in due {
            if locked_out.contains(&tenant) {
                continue;
            }
            let unit = scheduler.unit(Tenant(tenant)).await?;
            let locked = Context(&unit).lock_org_chart().await.inspect_err(|_| locked_out.push(tenant));
            match async {
                locked?;
                turn_over(unit, id).await
            }
            .await
            {
                Ok(()) => turned += 1,
                Err(error) => outcome = Err(error),
            }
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

/// Needs the org chart's lock.
async fn turn_over(unit: Unit, id: EmployeeId) -> Result<()> {
    let mut employee = unit.lock::<Employee>(id).await?;
    employee.apply(|employee| employee.turn_date_over(unit.today()))?;
    Context(&unit).save_leaver(&mut employee).await?;
    unit.commit().await
}
