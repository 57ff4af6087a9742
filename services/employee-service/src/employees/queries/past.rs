//! Questions about another day.
//!
//! The dates of the employments tell who was here. The history tells in which job: the SQL
//! function `detail_on(id, field, present value, day, end of the day)` reads from it what a field
//! of the job was on that day.

use std::collections::HashMap;

use api_types::employees::Employment;
use chrono::{DateTime, Datelike, Days, Months, NaiveDate, Utc};
use sea_orm::{FromQueryResult, Value, sea_query::Expr};
use unit_of_work::{Result, TenantScope, tenant_sql, text};

use crate::employees::model::{Employee, EmployeeId, JobField};

/// A day, and the instant at which it ends in the service's time zone.
#[derive(Clone, Copy)]
pub struct AsOf {
    pub day: NaiveDate,
    pub ends: DateTime<Utc>,
}

impl AsOf {
    /// `start_of` gives the instant at which a day begins.
    pub fn new(day: NaiveDate, start_of: impl Fn(NaiveDate) -> DateTime<Utc>) -> Self {
        Self {
            day,
            ends: start_of(day + Days::new(1)),
        }
    }

    /// The last day of each month, from the month of `from` to that of `to`.
    pub fn month_ends(
        from: NaiveDate,
        to: NaiveDate,
        start_of: impl Fn(NaiveDate) -> DateTime<Utc>,
    ) -> impl Iterator<Item = Self> {
        let first_month = from - Days::new(from.day0().into());
        (0..)
            .map(move |months| first_month + Months::new(months))
            .take_while(move |month| *month <= to)
            .map(move |month| Self::new(month + Months::new(1) - Days::new(1), &start_of))
    }

    /// The condition that someone was employed that day. Every alternative has an index, so a day
    /// on which few were employed is quick too.
    pub fn employed(self) -> Expr {
        let sql = "(
            (NOT never_started
                AND (start_date <= $1 OR start_date IS NULL OR began_early_on <= $1)
                AND (last_day IS NULL OR last_day >= $1))
            OR (employment > 1 AND EXISTS (
                SELECT
                FROM past_employments past
                WHERE past.employee_id = employees.id
                  AND NOT past.never_started
                  AND (past.start_date IS NULL OR past.start_date <= $1)
                  AND past.last_day >= $1
            ))
        )";
        Expr::cust_with_values(sql, [self.day])
    }

    pub fn in_department(self, department: &str) -> Expr {
        let then = past_value(JobField::Department, "department");
        let sql = format!("lower_case(without_joiners({then})) = lower_case(without_joiners($3))");
        self.condition(sql, text::clean(department).as_ref().into())
    }

    pub fn under(self, manager_id: EmployeeId) -> Expr {
        let then = past_value(JobField::Manager, "manager_id::text");
        self.condition(format!("{then}::uuid = $3"), manager_id.into())
    }

    /// Binds the day as `$1`, its end as `$2`, and `wanted` as `$3`.
    fn condition(self, sql: String, wanted: Value) -> Expr {
        Expr::cust_with_values(sql, [self.day.into(), self.ends.into(), wanted])
    }

    /// Gives these employees the title, department and manager that they had that day.
    pub async fn restore_jobs(
        self,
        scope: &impl TenantScope,
        employees: &mut [Employee],
    ) -> Result<()> {
        #[derive(FromQueryResult)]
        struct Job {
            id: EmployeeId,
            job_title: Option<String>,
            department: Option<String>,
            manager_id: Option<EmployeeId>,
        }

        let changed_since: Vec<EmployeeId> = employees
            .iter()
            .filter(|employee| employee.version > 1 && employee.updated_at_utc >= self.ends)
            .map(|employee| employee.id)
            .collect();
        if changed_since.is_empty() {
            return Ok(());
        }

        let sql = tenant_sql!(
            "SELECT id,
                    detail_on(id, 'jobTitle', job_title, $3, $4) AS job_title,
                    detail_on(id, 'department', department, $3, $4) AS department,
                    detail_on(id, 'managerId', manager_id::text, $3, $4)::uuid AS manager_id
             FROM employees
             WHERE tenant_id = $1 AND id = ANY ($2)"
        );
        let values = [changed_since.into(), self.day.into(), self.ends.into()];
        let jobs: Vec<Job> = scope.query(sql, values).await?;

        let mut jobs_by_id: HashMap<_, _> = jobs.into_iter().map(|job| (job.id, job)).collect();
        for employee in employees {
            if let Some(job) = jobs_by_id.remove(&employee.id) {
                employee.job_title = job.job_title;
                employee.department = job.department;
                employee.manager_id = job.manager_id;
            }
        }
        Ok(())
    }
}

/// The SQL for a field's value on the day `$1`, which ends at `$2`. A record that has not changed
/// since then needs no look at its history.
fn past_value(field: JobField, column: &str) -> String {
    let field = field.name();
    format!(
        "(CASE WHEN version = 1 OR updated_at_utc < $2 THEN {column}
               ELSE detail_on(id, '{field}', {column}, $1, $2) END)"
    )
}

/// An employee's employments, oldest first.
pub async fn employments(scope: &impl TenantScope, id: EmployeeId) -> Result<Vec<Employment>> {
    #[derive(FromQueryResult)]
    struct Row {
        employment: i32,
        start_date: Option<NaiveDate>,
        last_day: Option<NaiveDate>,
        never_started: bool,
    }

    let sql = tenant_sql!(
        "SELECT *
         FROM employments
         WHERE tenant_id = $1 AND employee_id = $2
         ORDER BY employment"
    );
    let rows: Vec<Row> = scope.query(sql, [id.into()]).await?;

    let employments = rows.into_iter().map(|row| Employment {
        employment: row.employment,
        start_date: row.start_date,
        last_day: row.last_day,
        never_started: row.never_started,
    });
    Ok(employments.collect())
}
