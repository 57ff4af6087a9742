//! The headcount report.
//!
//! Asking each person's history about each month would be slow, so the query avoids that where it
//! can:
//!
//! - `individuals` are those who were rehired, or have moved into or out of the department since
//!   the first month. Only they are looked at month by month.
//! - `spans` has a row for each employment that may count. It has three parts: everyone else, with
//!   no `person`; the individuals; and, for a report on one department, the erased people, whose
//!   months in that department were kept as `during`.
//! - `groups` merges the spans that have the same first month and last day.
//!
//! An erased person's department is kept as a digest, which may have been made when the database
//! lowered only ASCII, or before text was cleaned. So the query tries several `spellings`,
//! including the one that the caller typed.

use api_types::employees::HeadcountMonth;
use chrono::NaiveDate;
use sea_orm::FromQueryResult;
use unit_of_work::{Result, TenantScope, TenantSql, tenant_sql, text};

use crate::employees::queries::past::AsOf;

/// `$2` are the months' last days and `$3` the instants at which those end. `$4` is the department
/// once it is cleaned, and `$5` as it was typed. Both are null for the whole company.
const HEADCOUNT: TenantSql = tenant_sql!(
    r#"
    WITH months AS (
        SELECT date_trunc('month', last::timestamp)::date AS first, last, ends
        FROM unnest($2::date[], $3::timestamptz[]) months (last, ends)
    ), individuals AS (
        SELECT id
        FROM employees
        WHERE tenant_id = $1 AND employment > 1
        UNION
        SELECT aggregate_id
        FROM history
        WHERE $4::text IS NOT NULL
          AND tenant_id = $1
          AND action <> 'EmployeeCreated'
          AND changes -> 'department' IS NOT NULL
          AND at_utc >= $3[1]
          AND lower_case(without_joiners($4)) IN (
              lower_case(without_joiners(changes -> 'department' ->> 'from')),
              lower_case(without_joiners(changes -> 'department' ->> 'to'))
          )
    ), spans AS (
        SELECT NULL::uuid AS person, least(start_date, began_early_on) AS start_date, last_day,
               never_started, $4 AS department, NULL::datemultirange AS during
        FROM employees
        WHERE tenant_id = $1
          AND NOT EXISTS (
              SELECT
              FROM individuals
              WHERE individuals.id = employees.id
          )
          AND ($4 IS NULL
               OR lower_case(without_joiners(department)) = lower_case(without_joiners($4)))
        UNION ALL
        SELECT employee_id, start_date, last_day, never_started,
               (
                   SELECT department
                   FROM employees
                   WHERE id = employee_id
               ),
               NULL
        FROM employments
        WHERE tenant_id = $1 AND employee_id IN (SELECT id FROM individuals)
        UNION ALL
        SELECT erased.employee_id, start_date, last_day, never_started, $4, during
        FROM erased_departments erased, LATERAL (
            SELECT *
            FROM employments
            WHERE employee_id = erased.employee_id
            OFFSET 0
        ) theirs
        WHERE erased.tenant_id = $1 AND digest = ANY (ARRAY(
            SELECT sha256(convert_to(name, 'UTF8'))
            FROM (
                SELECT lower_case($4) COLLATE "C"
                UNION SELECT lower($4 COLLATE "C")
                UNION SELECT lower_case($5::text)
                UNION SELECT lower($5 COLLATE "C")
                UNION SELECT unnest(ARRAY[lower(department COLLATE "C"), lower_case(department)])
                FROM employees
                WHERE tenant_id = $1
                  AND department IS NOT NULL
                  AND lower_case(without_joiners(department)) = lower_case(without_joiners($4))
            ) spellings (name)
        ))
    ), groups AS MATERIALIZED (
        SELECT person, department, during,
               coalesce(date_trunc('month', start_date::timestamp)::date, '-infinity')
                   AS first_month,
               coalesce(last_day, 'infinity') AS last_day,
               count(*) AS people
        FROM spans
        WHERE NOT never_started AND coalesce(start_date <= last_day, true)
        GROUP BY 1, 2, 3, 4, 5
    )
    SELECT last AS date,
           coalesce(sum(people) FILTER (WHERE last_day >= last AND person IS NULL), 0)::bigint
               + count(DISTINCT person) FILTER (WHERE last_day >= last) AS headcount,
           coalesce(sum(people) FILTER (WHERE first_month = first), 0)::bigint AS joiners,
           coalesce(sum(people) FILTER (WHERE last_day <= last), 0)::bigint AS leavers
    FROM months
    LEFT JOIN groups ON first_month <= first AND last_day >= first AND CASE
        WHEN $4 IS NULL OR person IS NULL THEN true
        WHEN during IS NOT NULL THEN during @> last
        ELSE lower_case(without_joiners(detail_on(person, 'department', department, last, ends)))
             = lower_case(without_joiners($4))
    END
    GROUP BY last
    ORDER BY last"#
);

pub async fn headcount(
    scope: &impl TenantScope,
    month_ends: &[AsOf],
    department: Option<&str>,
) -> Result<Vec<HeadcountMonth>> {
    #[derive(FromQueryResult)]
    struct Row {
        date: NaiveDate,
        headcount: i64,
        joiners: i64,
        leavers: i64,
    }

    let days: Vec<_> = month_ends.iter().map(|end| end.day).collect();
    let day_ends: Vec<_> = month_ends.iter().map(|end| end.ends).collect();
    let cleaned = department.map(|department| text::clean(department).into_owned());
    let as_typed = department.map(str::trim);
    let values = [
        days.into(),
        day_ends.into(),
        cleaned.into(),
        as_typed.into(),
    ];
    let rows: Vec<Row> = scope.query(HEADCOUNT, values).await?;

    let months = rows.into_iter().map(|row| HeadcountMonth {
        date: row.date,
        headcount: row.headcount,
        joiners: row.joiners,
        leavers: row.leavers,
    });
    Ok(months.collect())
}
