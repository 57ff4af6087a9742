//! Each email address is one person's, whether it is their work address or their personal one.

use sea_orm::{ColumnTrait, FromQueryResult};
use unit_of_work::{Error, Result, TenantScope, Unit, tenant_sql, text};

use crate::employees::model::{
    Employee, EmployeeId,
    employee::{Column, Entity},
};

#[derive(FromQueryResult)]
struct Owner {
    owner_id: EmployeeId,
    key: String,
}

/// An address that a record is about to get.
struct NewAddress {
    column: &'static str,
    key: String,
}

impl NewAddress {
    /// Returns `None` if there is no address, or if it is the one that the column has already.
    fn of(column: &'static str, address: Option<&str>, stored_key: Option<&str>) -> Option<Self> {
        let key = text::key(address?);
        let is_kept = stored_key.is_some_and(|stored_key| text::key(stored_key) == key);
        (!is_kept).then_some(Self { column, key })
    }
}

/// Returns who has these addresses. Nobody else can take them until the unit ends.
async fn lock(unit: &Unit, keys: Vec<String>) -> Result<Vec<Owner>> {
    if keys.is_empty() {
        return Ok(Vec::new());
    }
    let sql = tenant_sql!("SELECT * FROM lock_addresses($1, $2)");
    unit.query(sql, [keys.into()]).await
}

/// Whether this employee may have an address, since nobody else does.
pub async fn is_free(unit: &Unit, address: &str, employee_id: EmployeeId) -> Result<bool> {
    let owners = lock(unit, vec![text::key(address)]).await?;
    Ok(owners.iter().all(|owner| owner.owner_id == employee_id))
}

/// Refuses another employee's address. One that the record had `before` passes, so that stored
/// records which share an address can still be edited.
pub async fn check(unit: &Unit, before: Option<&Employee>, after: &Employee) -> Result<()> {
    let work = NewAddress::of(
        "email",
        after.email.as_deref(),
        before.and_then(|before| before.email_key.as_deref()),
    );
    let personal = NewAddress::of(
        "personal_email",
        after.personal_email.as_deref(),
        before.and_then(|before| before.personal_email_key.as_deref()),
    );
    let addresses: Vec<NewAddress> = work.into_iter().chain(personal).collect();

    let keys = addresses.iter().map(|new| new.key.clone()).collect();
    let owners = lock(unit, keys).await?;
    for NewAddress { column, key } in addresses {
        let is_taken = owners
            .iter()
            .any(|owner| owner.key == key && owner.owner_id != after.id);
        if is_taken {
            return Err(Error::Duplicate(column.to_owned()));
        }
    }
    Ok(())
}

/// Whoever has an address as their work email, and then whoever has it as their personal one.
pub async fn owners_of(unit: &Unit, address: &str) -> Result<Vec<Employee>> {
    let mut owners = Vec::new();
    for column in [Column::EmailKey, Column::PersonalEmailKey] {
        let owner = unit.rows(Entity).filter(column.eq(text::key(address)));
        owners.extend(owner.one().await?);
    }
    Ok(owners)
}
