//! Questions about another day. Employments answer who was here, and the history in which job.

use std::collections::HashMap;

use chrono::{DateTime, Datelike, Days, Months, NaiveDate, Utc};
use sea_orm::{FromQueryResult, Value, sea_query::Expr};
use serde::Serialize;
use unit_of_work::{Result, TenantScope, tenant_sql, text};
use utoipa::ToSchema;

use super::employee::{EmployeeId, Model as Employee};
use crate::domain::Superseded;

/// A day, and the instant at which it ends in the service's time zone.
#[derive(Clone, Copy)]
pub struct AsOf {
    pub day: NaiveDate,
    pub ends: DateTime<Utc>,
}

#[derive(FromQueryResult, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Employment {
    pub employment: i32,
    start_date: Option<NaiveDate>,
    last_day: Option<NaiveDate>,
    never_started: bool,
}

#[derive(FromQueryResult, Serialize, ToSchema)]
pub struct HeadcountMonth {
    /// The month's last day.
    date: NaiveDate,
    /// Who was employed that day.
    headcount: i64,
    /// Employments that began in the month.
    joiners: i64,
    /// Employments whose last day is in the month.
    leavers: i64,
}

impl AsOf {
    /// The last day of each month, from that of `from` to that of `to`.
    pub fn month_ends(
        from: NaiveDate,
        to: NaiveDate,
        start_of: impl Fn(NaiveDate) -> DateTime<Utc>,
    ) -> impl Iterator<Item = Self> {
        let firsts =
            (0..).map(move |month| from - Days::new(from.day0().into()) + Months::new(month));
        let next_firsts = firsts
            .take_while(move |first| *first <= to)
            .map(|first| first + Months::new(1));
        next_firsts.map(move |next| Self {
            day: next - Days::new(1),
            ends: start_of(next),
        })
    }

    /// Every alternative has an index, so a day on which few were employed is quick too.
    pub fn employed(self) -> Expr {
        let sql = "((NOT never_started AND (start_date <= $1 OR start_date IS NULL OR began_early_on <= $1)
                     AND (last_day IS NULL OR last_day >= $1))
                 OR (employment > 1 AND EXISTS (
                     SELECT FROM past_employments past WHERE past.employee_id = employees.id AND NOT past.never_started
                        AND (past.start_date IS NULL OR past.start_date <= $1) AND past.last_day >= $1)))";
        Expr::cust_with_values(sql, [self.day])
    }

    pub fn in_department(self, department: &str) -> Expr {
        let then = Self::detail("department", "department");
        let sql = format!("lower_case(without_joiners({then})) = lower_case(without_joiners($3))");
        self.comparing(sql, text::clean(department).as_ref().into())
    }

    pub fn under(self, manager_id: EmployeeId) -> Expr {
        self.comparing(
            format!(
                "{}::uuid = $3",
                Self::detail("managerId", "manager_id::text")
            ),
            manager_id.into(),
        )
    }

    fn detail(field: &str, column: &str) -> String {
        format!(
            "(CASE WHEN version = 1 OR updated_at_utc < $2 THEN {column} ELSE detail_on(id, '{field}', {column}, $1, $2) END)"
        )
    }

    fn comparing(self, sql: String, wanted: Value) -> Expr {
        Expr::cust_with_values(sql, [self.day.into(), self.ends.into(), wanted])
    }

    /// The fields that a plan for a later day, or a later employment, has settled since.
    pub async fn superseded(
        self,
        scope: &impl TenantScope,
        id: EmployeeId,
    ) -> Result<Vec<Superseded>> {
        let sql = tenant_sql!(
            "SELECT field, until, detail_on(id, field, present, $3, $4) AS was
             FROM employees, LATERAL (VALUES ('jobTitle', job_title), ('department', department), ('managerId', manager_id::text)) job (field, present),
                 least(CASE WHEN $3 <= previous_last_day AND $3 < start_date THEN start_date END, (
                     SELECT min(effective_on) FROM plans
                     WHERE employee_id = $2 AND status = 'Applied' AND effective_on > $3 AND changes -> field IS NOT NULL)) until
             WHERE tenant_id = $1 AND id = $2 AND until IS NOT NULL"
        );
        scope
            .query(sql, [id.into(), self.day.into(), self.ends.into()])
            .await
    }

    /// Gives these employees the title, department and manager that they had.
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
        let changed = employees
            .iter()
            .filter(|employee| employee.version > 1 && employee.updated_at_utc >= self.ends);
        let ids: Vec<_> = changed.map(|employee| employee.id).collect();
        if ids.is_empty() {
            return Ok(());
        }
        let sql = tenant_sql!(
            "SELECT id, detail_on(id, 'jobTitle', job_title, $3, $4) AS job_title,
                    detail_on(id, 'department', department, $3, $4) AS department,
                    detail_on(id, 'managerId', manager_id::text, $3, $4)::uuid AS manager_id
             FROM employees WHERE tenant_id = $1 AND id = ANY ($2)"
        );
        let jobs: Vec<Job> = scope
            .query(sql, [ids.into(), self.day.into(), self.ends.into()])
            .await?;
        let mut jobs: HashMap<_, _> = jobs.into_iter().map(|job| (job.id, job)).collect();
        for employee in employees {
            if let Some(job) = jobs.remove(&employee.id) {
                (employee.job_title, employee.department) = (job.job_title, job.department);
                employee.manager_id = job.manager_id;
            }
        }
        Ok(())
    }
}

pub async fn employments(scope: &impl TenantScope, id: EmployeeId) -> Result<Vec<Employment>> {
    let sql = tenant_sql!(
        "SELECT * FROM employments WHERE tenant_id = $1 AND employee_id = $2 ORDER BY employment"
    );
    scope.query(sql, [id.into()]).await
}

/// Only those who were rehired, or have moved into or out of the department since the first month,
/// are looked at month by month. The rest are counted in groups.
///
/// An erased person's department is kept as a digest, which may have been made when the database
/// lowered only ASCII, or before text was cleaned. So the department is also looked for as it was
/// typed.
pub async fn headcount(
    scope: &impl TenantScope,
    month_ends: &[AsOf],
    department: Option<&str>,
) -> Result<Vec<HeadcountMonth>> {
    let sql = tenant_sql!(
        "WITH months AS (
             SELECT date_trunc('month', last::timestamp)::date AS first, last, ends FROM unnest($2::date[], $3::timestamptz[]) months (last, ends)
         ), apart AS (
             SELECT id FROM employees WHERE tenant_id = $1 AND employment > 1
             UNION SELECT aggregate_id FROM history
             WHERE $4::text IS NOT NULL AND tenant_id = $1 AND action <> 'EmployeeCreated' AND changes -> 'department' IS NOT NULL
               AND at_utc >= $3[1]
               AND lower_case(without_joiners($4)) IN (lower_case(without_joiners(changes -> 'department' ->> 'from')),
                                                       lower_case(without_joiners(changes -> 'department' ->> 'to')))
         ), spans AS (
             SELECT NULL::uuid AS person, least(start_date, began_early_on) AS start_date, last_day, never_started, $4 AS department,
                    NULL::datemultirange AS during
             FROM employees WHERE tenant_id = $1 AND NOT EXISTS (SELECT FROM apart WHERE apart.id = employees.id)
               AND ($4 IS NULL OR lower_case(without_joiners(department)) = lower_case(without_joiners($4)))
             UNION ALL SELECT employee_id, start_date, last_day, never_started, (SELECT department FROM employees WHERE id = employee_id), NULL
             FROM employments WHERE tenant_id = $1 AND employee_id IN (SELECT id FROM apart)
             UNION ALL SELECT erased.employee_id, start_date, last_day, never_started, $4, during FROM erased_departments erased,
                 LATERAL (SELECT * FROM employments WHERE employee_id = erased.employee_id OFFSET 0) theirs
             WHERE erased.tenant_id = $1 AND digest = ANY (ARRAY(
                 SELECT sha256(convert_to(name, 'UTF8')) FROM (
                     SELECT lower_case($4) COLLATE \"C\" UNION SELECT lower($4 COLLATE \"C\")
                     UNION SELECT lower_case($5::text) UNION SELECT lower($5 COLLATE \"C\")
                     UNION SELECT unnest(ARRAY[lower(department COLLATE \"C\"), lower_case(department)]) FROM employees
                     WHERE tenant_id = $1 AND department IS NOT NULL AND lower_case(without_joiners(department)) = lower_case(without_joiners($4))
                 ) spellings (name)))
         ), groups AS MATERIALIZED (
             SELECT person, department, during, coalesce(date_trunc('month', start_date::timestamp)::date, '-infinity') AS first_month,
                    coalesce(last_day, 'infinity') AS last_day, count(*) AS people
             FROM spans WHERE NOT never_started AND coalesce(start_date <= last_day, true) GROUP BY 1, 2, 3, 4, 5
         )
         SELECT last AS date,
                coalesce(sum(people) FILTER (WHERE last_day >= last AND person IS NULL), 0)::bigint
                    + count(DISTINCT person) FILTER (WHERE last_day >= last) AS headcount,
                coalesce(sum(people) FILTER (WHERE first_month = first), 0)::bigint AS joiners,
                coalesce(sum(people) FILTER (WHERE last_day <= last), 0)::bigint AS leavers
         FROM months LEFT JOIN groups ON first_month <= first AND last_day >= first AND CASE WHEN $4 IS NULL OR person IS NULL THEN true
             WHEN during IS NOT NULL THEN during @> last
             ELSE lower_case(without_joiners(detail_on(person, 'department', department, last, ends))) = lower_case(without_joiners($4)) END
         GROUP BY last ORDER BY last"
    );
    let cleaned = department.map(|department| text::clean(department).into_owned());
    let (days, ends): (Vec<_>, Vec<_>) = month_ends.iter().map(|end| (end.day, end.ends)).unzip();
    scope
        .query(
            sql,
            [
                days.into(),
                ends.into(),
                cleaned.into(),
                department.map(str::trim).into(),
            ],
        )
        .await
}
