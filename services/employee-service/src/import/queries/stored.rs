//! Locking and loading the people in one batch of rows.

use chrono::NaiveDate;
use sea_orm::FromQueryResult;
use unit_of_work::{Result, TenantScope, Unit, tenant_sql};

use crate::{
    employees::model::{Employee, EmployeeId, Status},
    import::model::Stored,
};

pub async fn lock(unit: &Unit, ids: Vec<EmployeeId>) -> Result<Stored> {
    let mut stored = Stored::default();
    if ids.is_empty() {
        return Ok(stored);
    }

    let people = unit.lock_each::<Employee>(ids).await?;
    stored.people = people
        .into_iter()
        .map(|employee| (employee.id, employee))
        .collect();
    load_withdrawn_last_days(unit, &mut stored).await?;
    Ok(stored)
}

async fn load_withdrawn_last_days(unit: &Unit, stored: &mut Stored) -> Result<()> {
    #[derive(FromQueryResult)]
    struct Withdrawn {
        id: EmployeeId,
        day: NaiveDate,
    }

    let were_to_leave: Vec<EmployeeId> = stored
        .people
        .values()
        .filter(|employee| employee.status != Status::Terminated)
        .filter(|employee| employee.termination_decided_at_utc.is_some())
        .map(|employee| employee.id)
        .collect();
    if were_to_leave.is_empty() {
        return Ok(());
    }

    let sql = tenant_sql!(
        "SELECT aggregate_id AS id, (changes -> 'lastDay' ->> 'from')::date AS day
         FROM history
         WHERE tenant_id = $1
           AND aggregate_id = ANY ($2)
           AND changes -> 'lastDay' ->> 'from' IS NOT NULL
           AND (action = 'EmployeeTerminationCancelled'
                OR (action = 'EmployeeTerminationScheduled'
                    AND changes -> 'lastDay' ->> 'to' < changes -> 'lastDay' ->> 'from'))"
    );
    for Withdrawn { id, day } in unit.query(sql, [were_to_leave.into()]).await? {
        stored.withdrawn_last_days.entry(id).or_default().push(day);
    }
    Ok(())
}
