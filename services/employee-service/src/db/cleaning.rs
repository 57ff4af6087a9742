//! Cleaning the employees that an earlier release stored, and the departments of their past.

use std::collections::BTreeSet;

use sea_orm::{ConnectionTrait, DatabaseTransaction, DbBackend, FromQueryResult, Statement};
use serde_json::{Value, json};
use unit_of_work::{
    Cleanable, Result,
    stored_text::{clean_custom_names, clean_optional, clean_required},
    text,
};
use uuid::Uuid;

use super::employee::Model as Employee;

/// A tenant, and a department as it was stored there.
type Spelling = (i64, String);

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
        let mut spellings = clean_moves(transaction, employees).await?;
        spellings.extend(
            employees
                .iter()
                .filter_map(|employee| Some((employee.tenant_id, employee.department.clone()?))),
        );
        for spelling in spellings {
            count_erased_under_clean_name(transaction, spelling).await?;
        }
        Ok(())
    }
}

/// Reports on the past read a day's department from the history. Gives the spellings that it has
/// replaced there.
async fn clean_moves(
    transaction: &DatabaseTransaction,
    employees: &[Employee],
) -> Result<BTreeSet<Spelling>> {
    #[derive(FromQueryResult)]
    struct Move {
        tenant_id: i64,
        aggregate_id: Uuid,
        version: i64,
        changes: Value,
    }
    let read = "SELECT tenant_id, aggregate_id, version, changes FROM history
                WHERE aggregate_id = ANY ($1) AND action <> 'EmployeeCreated' AND changes ->> 'department' IS NOT NULL";
    let write =
        "UPDATE history SET changes = $3::text::json WHERE aggregate_id = $1 AND version = $2";
    let ids = Vec::from_iter(employees.iter().map(|employee| employee.id.uuid()));
    let moves = Move::find_by_statement(statement(read, [ids.into()]))
        .all(transaction)
        .await?;

    let mut spellings = BTreeSet::new();
    for Move {
        tenant_id,
        aggregate_id,
        version,
        mut changes,
    } in moves
    {
        let mut is_changed = false;
        for side in ["from", "to"] {
            let stored = changes["department"][side].as_str().map(String::from);
            let mut cleaned = stored.clone();
            clean_optional(&mut cleaned);
            if cleaned != stored {
                changes["department"][side] = json!(cleaned);
                spellings.extend(stored.map(|stored| (tenant_id, stored)));
                is_changed = true;
            }
        }
        if is_changed {
            let values = [
                aggregate_id.into(),
                version.into(),
                changes.to_string().into(),
            ];
            transaction.execute_raw(statement(write, values)).await?;
        }
    }
    Ok(spellings)
}

/// An erased person's department is only a digest, so it can be cleaned only where someone else has
/// the same spelling.
async fn count_erased_under_clean_name(
    transaction: &DatabaseTransaction,
    (tenant_id, stored): Spelling,
) -> Result<()> {
    let cleaned = text::clean(&stored);
    if cleaned == stored {
        return Ok(());
    }
    // The old row goes, or a report that is asked for in the old spelling would count the person
    // twice.
    let sql = r#"WITH moved AS (
                     DELETE FROM erased_departments WHERE tenant_id = $1 AND digest <> sha256(convert_to(lower_case($3), 'UTF8'))
                       AND digest IN (sha256(convert_to(lower_case($2), 'UTF8')), sha256(convert_to(lower($2 COLLATE "C"), 'UTF8')))
                     RETURNING *
                 )
                 INSERT INTO erased_departments AS known
                 SELECT DISTINCT ON (employee_id) sha256(convert_to(lower_case($3), 'UTF8')), employee_id, tenant_id, during FROM moved
                 ON CONFLICT (digest, tenant_id, employee_id) DO UPDATE SET during = known.during + excluded.during"#;
    let values = [
        tenant_id.into(),
        stored.as_str().into(),
        cleaned.as_ref().into(),
    ];
    transaction.execute_raw(statement(sql, values)).await?;
    Ok(())
}

fn statement<const N: usize>(sql: &str, values: [sea_orm::Value; N]) -> Statement {
    Statement::from_sql_and_values(DbBackend::Postgres, sql, values)
}
