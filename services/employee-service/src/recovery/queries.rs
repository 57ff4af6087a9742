//! The records and the lost events that a recovery reads.

use sea_orm::{FromQueryResult, sea_query::ExprTrait};
use unit_of_work::{Result, TenantScope, Tracked, Unit, any_of, tenant_sql};
use uuid::Uuid;

use crate::{
    employees::model::{Employee, EmployeeId, employee},
    hires::model::{HeldHire, held_hire},
};

pub async fn lock_employees(unit: &Unit, ids: &[Uuid]) -> Result<Vec<Tracked<Employee>>> {
    let is_named = any_of("id", ids.to_vec());
    let employees = unit.rows(employee::Entity).filter(is_named);
    unit.lock_all(employees).await
}

/// Each id is that of a held hire, or of the employee whom it is about.
pub async fn lock_held_hires(unit: &Unit, ids: &[Uuid]) -> Result<Vec<Tracked<HeldHire>>> {
    let is_named = any_of("id", ids.to_vec()).or(any_of("employee_id", ids.to_vec()));
    let held_hires = unit.rows(held_hire::Entity).filter(is_named);
    unit.lock_all(held_hires).await
}

/// Those of these ids that have a row.
pub async fn stored_employees(unit: &Unit, ids: &[Uuid]) -> Result<Vec<EmployeeId>> {
    let is_named = any_of("id", ids.to_vec());
    unit.rows(employee::Entity).filter(is_named).ids().await
}

/// Those of these aggregates whose lost events were about a held hire, and not about an employee.
pub async fn lost_held_hires(unit: &Unit, ids: &[Uuid]) -> Result<Vec<Uuid>> {
    #[derive(FromQueryResult)]
    struct Lost {
        aggregate_id: Uuid,
    }

    let sql = tenant_sql!(
        "SELECT DISTINCT aggregate_id
         FROM outbox_lost_events_of($1)
         WHERE aggregate_id = ANY ($2) AND event_type IN ('HireHeld', 'HireDeclined')"
    );
    let lost: Vec<Lost> = unit.query(sql, [ids.to_vec().into()]).await?;
    Ok(lost.into_iter().map(|lost| lost.aggregate_id).collect())
}

pub async fn has_dead_lettered_hire(unit: &Unit) -> Result<bool> {
    let sql = tenant_sql!(
        "SELECT
         FROM inbox_dead_letters_of($1)
         WHERE event_type = 'CandidateHired'
         LIMIT 1"
    );
    Ok(unit.run(sql, []).await? > 0)
}
