//! Cleaning the texts of employees that an earlier release stored.
//!
//! The host cleans each row's own texts. A department is stored in two more places, both of which
//! reports on the past read: in the history, and as a digest for each erased person.

use std::collections::BTreeSet;

use sea_orm::{ConnectionTrait, DatabaseTransaction, DbBackend, FromQueryResult, Statement};
use serde_json::{Value, json};
use unit_of_work::{
    Cleanable, Result,
    stored_text::{clean_custom_names, clean_optional, clean_required},
    text,
};
use uuid::Uuid;

use crate::employees::model::Employee;

/// A department's name as one tenant stored it.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Spelling {
    tenant_id: i64,
    department: String,
}

// This is only for text that an earlier release stored. A new field is cleaned when it is entered,
// and does not belong here.
impl Cleanable for Employee {
    const UNIQUE_KEYS: &[&str] = &["number_key", "email_key", "personal_email_key"];
    const HAS_ENDED: &str = "status = 'Terminated'";

    fn clean_texts(&mut self) {
        clean_required(&mut self.employee_number);
        clean_required(&mut self.first_name);
        clean_optional(&mut self.last_name);
        clean_optional(&mut self.email);
        clean_optional(&mut self.personal_email);
        clean_optional(&mut self.job_title);
        clean_optional(&mut self.department);
        clean_custom_names(&mut self.custom_fields);
    }

    async fn clean_related(transaction: &DatabaseTransaction, employees: &[Self]) -> Result<()> {
        let mut spellings = clean_history(transaction, employees).await?;
        for employee in employees {
            if let Some(department) = &employee.department {
                spellings.insert(Spelling {
                    tenant_id: employee.tenant_id,
                    department: department.clone(),
                });
            }
        }

        for spelling in spellings {
            clean_erased_departments(transaction, spelling).await?;
        }
        Ok(())
    }
}

/// Cleans the departments in these employees' history, and returns the spellings that it replaced.
async fn clean_history(
    transaction: &DatabaseTransaction,
    employees: &[Employee],
) -> Result<BTreeSet<Spelling>> {
    #[derive(FromQueryResult)]
    struct Entry {
        tenant_id: i64,
        aggregate_id: Uuid,
        version: i64,
        changes: Value,
    }

    let read = "SELECT tenant_id, aggregate_id, version, changes
                FROM history
                WHERE aggregate_id = ANY ($1)
                  AND action <> 'EmployeeCreated'
                  AND changes ->> 'department' IS NOT NULL";
    let write = "UPDATE history
                 SET changes = $3::text::json
                 WHERE aggregate_id = $1 AND version = $2";

    let ids: Vec<Uuid> = employees.iter().map(|row| row.id.uuid()).collect();
    let entries = Entry::find_by_statement(statement(read, [ids.into()]))
        .all(transaction)
        .await?;

    let mut spellings = BTreeSet::new();
    for mut entry in entries {
        let mut is_changed = false;
        for side in ["from", "to"] {
            let Some(stored) = entry.changes["department"][side].as_str() else {
                continue;
            };
            let mut cleaned = Some(stored.to_owned());
            clean_optional(&mut cleaned);

            if cleaned.as_deref() != Some(stored) {
                spellings.insert(Spelling {
                    tenant_id: entry.tenant_id,
                    department: stored.to_owned(),
                });
                entry.changes["department"][side] = json!(cleaned);
                is_changed = true;
            }
        }

        if is_changed {
            let values = [
                entry.aggregate_id.into(),
                entry.version.into(),
                entry.changes.to_string().into(),
            ];
            transaction.execute_raw(statement(write, values)).await?;
        }
    }
    Ok(spellings)
}

/// An erased person's department is only a digest, so it can be cleaned only where someone else has
/// the same spelling.
async fn clean_erased_departments(
    transaction: &DatabaseTransaction,
    spelling: Spelling,
) -> Result<()> {
    let cleaned = text::clean(&spelling.department);
    if cleaned == spelling.department {
        return Ok(());
    }

    // The old row goes, or a report that is asked for in the old spelling would count the person
    // twice.
    let sql = r#"
        WITH moved AS (
            DELETE FROM erased_departments
            WHERE tenant_id = $1
              AND digest <> sha256(convert_to(lower_case($3), 'UTF8'))
              AND digest IN (sha256(convert_to(lower_case($2), 'UTF8')),
                             sha256(convert_to(lower($2 COLLATE "C"), 'UTF8')))
            RETURNING *
        )
        INSERT INTO erased_departments AS known
        SELECT DISTINCT ON (employee_id)
               sha256(convert_to(lower_case($3), 'UTF8')), employee_id, tenant_id, during
        FROM moved
        ON CONFLICT (digest, tenant_id, employee_id) DO UPDATE
        SET during = known.during + excluded.during"#;
    let values = [
        spelling.tenant_id.into(),
        spelling.department.as_str().into(),
        cleaned.as_ref().into(),
    ];
    transaction.execute_raw(statement(sql, values)).await?;
    Ok(())
}

fn statement<const N: usize>(sql: &str, values: [sea_orm::Value; N]) -> Statement {
    Statement::from_sql_and_values(DbBackend::Postgres, sql, values)
}
