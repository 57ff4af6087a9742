//! What an export reads beside its employees.

use std::collections::{BTreeSet, HashMap};

use sea_orm::ColumnTrait;
use unit_of_work::{CustomFields, Result, TenantScope};

use crate::employees::model::{
    Employee, EmployeeId,
    employee::{Column, Entity, ID},
};

/// The names of all the custom fields that the tenant's employees have.
pub async fn custom_field_names(scope: &impl TenantScope) -> Result<BTreeSet<String>> {
    let employees = scope.rows(Entity).filter(Column::Voided.eq(false));
    employees.texts(CustomFields::NAMES).await
}

/// The numbers of these employees' managers. A voided manager is left out, since their number may
/// be someone else's by now.
pub async fn manager_numbers(
    scope: &impl TenantScope,
    employees: &[Employee],
) -> Result<HashMap<EmployeeId, String>> {
    let manager_ids = employees.iter().filter_map(|employee| employee.manager_id);
    let managers = scope
        .rows(Entity)
        .filter(ID.is_any_of(manager_ids))
        .filter(Column::Voided.eq(false))
        .all()
        .await?;

    let numbers = managers
        .into_iter()
        .map(|manager| (manager.id, manager.employee_number));
    Ok(numbers.collect())
}
