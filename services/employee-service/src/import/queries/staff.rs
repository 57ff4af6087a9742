//! The whole staff, which a sync compares with its file.

use sea_orm::ColumnTrait;
use unit_of_work::{Result, TenantScope, Unit, any_of};
use uuid::Uuid;

use crate::{
    employees::model::{
        Status,
        employee::{Column, Entity},
    },
    import::model::PAGE_SIZE,
};

/// Enough of an employee to name them.
pub struct StaffMember {
    pub id: Uuid,
    pub employee_number: String,
    pub first_name: String,
    pub last_name: Option<String>,
    pub email_key: Option<String>,
}

/// Everyone who has not left.
pub async fn ids(unit: &Unit) -> Result<Vec<Uuid>> {
    unit.rows(Entity)
        .filter(Column::Status.ne(Status::Terminated))
        .filter(Column::Voided.eq(false))
        .uuids()
        .await
}

/// Reads up to [`PAGE_SIZE`] people, in the order of their ids.
pub async fn members(
    unit: &Unit,
    ids: &[Uuid],
) -> Result<impl Iterator<Item = StaffMember> + use<>> {
    let columns = [
        "id",
        "employee_number",
        "first_name",
        "last_name",
        "email_key",
    ];
    let rows = unit
        .rows(Entity)
        .filter(any_of("id", ids.iter().copied()))
        .page(None, PAGE_SIZE)
        .columns(&columns)
        .await?;

    Ok(rows
        .into_iter()
        .map(
            |(id, employee_number, first_name, last_name, email_key)| StaffMember {
                id,
                employee_number,
                first_name,
                last_name,
                email_key,
            },
        ))
}
