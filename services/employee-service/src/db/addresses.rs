//! Each email address is one person's, whether it is their work address or their personal one.

use sea_orm::{ColumnTrait, FromQueryResult};
use unit_of_work::{Error, Result, TenantScope, tenant_sql, text};

use super::{
    Context,
    employee::{Column, EmployeeId, Entity},
};
use crate::domain::Employee;

#[derive(FromQueryResult)]
struct Owner {
    owner_id: EmployeeId,
    key: String,
}

impl Context<'_> {
    /// Nobody else can take these addresses until the unit ends.
    async fn lock_addresses(&self, keys: Vec<String>) -> Result<Vec<Owner>> {
        if keys.is_empty() {
            return Ok(Vec::new());
        }
        self.0
            .query(
                tenant_sql!("SELECT * FROM lock_addresses($1, $2)"),
                [keys.into()],
            )
            .await
    }

    /// Whether this employee may have an address, since nobody else does.
    pub async fn is_address_free(&self, address: &str, employee_id: EmployeeId) -> Result<bool> {
        let owners = self.lock_addresses(vec![text::key(address)]).await?;
        Ok(owners.iter().all(|owner| owner.owner_id == employee_id))
    }

    /// Refuses another employee's address. One that the record had `before` passes, so that stored
    /// records can be edited.
    pub async fn check_addresses(&self, before: Option<&Employee>, after: &Employee) -> Result<()> {
        let fields = [
            (
                "email",
                &after.email,
                before.and_then(|before| before.email_key.as_ref()),
            ),
            (
                "personal_email",
                &after.personal_email,
                before.and_then(|before| before.personal_email_key.as_ref()),
            ),
        ];
        let mut wanted = Vec::new();
        for (field, address, stored_key) in fields {
            if let Some(key) = address.as_deref().map(text::key)
                && stored_key.is_none_or(|stored_key| text::key(stored_key) != key)
            {
                wanted.push((field, key));
            }
        }
        let owners = self
            .lock_addresses(wanted.iter().map(|(_, key)| key.clone()).collect())
            .await?;
        for (field, key) in wanted {
            if owners
                .iter()
                .any(|owner| owner.key == key && owner.owner_id != after.id)
            {
                return Err(Error::Duplicate(field.to_owned()));
            }
        }
        Ok(())
    }

    /// Whoever has an address as their work email, and then whoever has it as their personal one.
    pub async fn owners_of(&self, address: &str) -> Result<Vec<Employee>> {
        let mut owners = Vec::new();
        for column in [Column::EmailKey, Column::PersonalEmailKey] {
            owners.extend(
                self.0
                    .rows(Entity)
                    .filter(column.eq(text::key(address)))
                    .one()
                    .await?,
            );
        }
        Ok(owners)
    }
}

/// Up to five employees who have this name, whatever its letter case and accents.
pub async fn namesakes(
    scope: &impl TenantScope,
    first_name: &str,
    last_name: Option<&str>,
) -> Result<Vec<EmployeeId>> {
    #[derive(FromQueryResult)]
    struct Namesake {
        id: EmployeeId,
    }
    // The first comparison and the order are those of the index `ix_employees_by_name`.
    let sql = tenant_sql!(
        r#"SELECT id FROM employees
           WHERE tenant_id = $1 AND first_name >= '' AND NOT voided AND NOT erased
             AND left(plain_text(coalesce(last_name || chr(1), '') || first_name), 40) COLLATE "C" = (SELECT left(plain_text($2), 40))
             AND plain_text(coalesce(last_name || chr(1), '') || first_name) = (SELECT plain_text($2))
           ORDER BY left(plain_text(coalesce(last_name || chr(1), '') || first_name), 40) COLLATE "C", id
           LIMIT 5"#
    );
    let first_name = text::clean(first_name);
    let name = match last_name.map(text::clean) {
        Some(last_name) => format!("{last_name}\u{1}{first_name}"),
        None => first_name.into_owned(),
    };
    let found: Vec<Namesake> = scope.query(sql, [name.into()]).await?;
    Ok(found.into_iter().map(|namesake| namesake.id).collect())
}
