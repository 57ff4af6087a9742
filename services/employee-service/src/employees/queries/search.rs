//! Finding employees by the filters of a list, and by name.

use api_types::employees::{EmployeeFilter, StatusList};
use sea_orm::{
    ColumnTrait, FromQueryResult,
    sea_query::{Expr, ExprTrait},
};
use unit_of_work::{Result, Rows, TenantScope, tenant_sql, text};

use super::past::AsOf;
use crate::employees::model::{
    EmployeeId, Status,
    employee::{Column, Entity, ID, MANAGER},
};

/// The expression of the index `ix_employees_by_name`. It is cut short, so that it fits in a
/// cursor.
pub const SORT_NAME: &str =
    r#"left(plain_text(coalesce(last_name || chr(1), '') || first_name), 40) COLLATE "C""#;

/// The text in which a list looks for the words of `q`.
#[derive(Clone, Copy)]
pub enum SearchedText {
    WithoutPersonalEmail,
    WithPersonalEmail,
}

impl SearchedText {
    fn sql(self) -> &'static str {
        match self {
            Self::WithoutPersonalEmail => "search_text",
            Self::WithPersonalEmail => {
                "coalesce(search_text || ' ' || personal_email, search_text)"
            }
        }
    }
}

/// The condition of the index `ix_employees_by_name`. Everyone meets it, and only a query that
/// states it can use that index.
pub fn is_in_name_index() -> Expr {
    Expr::cust("first_name >= ''")
}

/// The employees who meet a list's filters. `as_of` is the filter's day of that name.
pub fn matching<'a>(
    scope: &'a impl TenantScope,
    filter: &EmployeeFilter,
    searched: SearchedText,
    as_of: Option<AsOf>,
) -> Rows<'a, Entity> {
    let employees = scope
        .rows(Entity)
        .filter(Expr::cust("NOT voided"))
        .filter_if(filter.ids.as_ref(), |ids| {
            ID.is_any_of(ids.0.iter().copied().map(EmployeeId::from_uuid))
        })
        .filter_if(filter.employee_number.as_deref(), |number| {
            has_unique_value(["employee_number", "number_key"], number)
        })
        // These two statuses are literals, so that the partial index on each date can be used.
        .filter_if(filter.starts_by, |day| {
            Expr::cust("status = 'Onboarding'").and(Column::StartDate.lte(day.0))
        })
        .filter_if(filter.leaves_by, |day| {
            Expr::cust("status = 'Offboarding'").and(Column::LastDay.lte(day.0))
        })
        .filter_if(filter.status.as_ref(), |StatusList(statuses)| {
            Column::Status.is_in(statuses.iter().copied().map(Status::from))
        })
        .filter_if(filter.employed, |employed| Column::Employed.eq(employed))
        .filter_if(filter.personal_email.as_deref(), |email| {
            Column::PersonalEmailKey.eq(text::key(email))
        })
        .filter_if(filter.email.as_deref(), |email| {
            has_unique_value(["email", "email_key"], email)
        })
        .filter_if(filter.equipment_cleared, |cleared| {
            Column::EquipmentCleared.eq(cleared)
        })
        .filter(text::matching_in(searched.sql(), filter.q.as_deref()));

    let department = filter.department.as_deref();
    let manager_id = filter.manager_id.map(EmployeeId::from_uuid);
    match as_of {
        Some(as_of) => employees
            .filter(as_of.employed())
            .filter_if(department, |department| as_of.in_department(department))
            .filter_if(manager_id, |id| as_of.under(id)),
        None => employees
            .filter_if(department, in_department)
            .filter_if(manager_id, |id| MANAGER.is(id)),
    }
}

fn has_unique_value(columns: [&'static str; 2], wanted: &str) -> Expr {
    text::having_unique_key(columns, "status <> 'Terminated'", wanted)
}

fn in_department(department: &str) -> Expr {
    let sql = "(
        department IS NOT NULL
        AND lower_case(without_joiners(department)) = (SELECT lower_case(without_joiners($1)))
    )";
    Expr::cust_with_values(sql, [text::clean(department).as_ref()])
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

    // The first comparison of names and the order are those of the index `ix_employees_by_name`.
    let sql = tenant_sql!(
        r#"SELECT id
           FROM employees
           WHERE tenant_id = $1 AND first_name >= '' AND NOT voided AND NOT erased
             AND left(plain_text(coalesce(last_name || chr(1), '') || first_name), 40) COLLATE "C"
                 = (SELECT left(plain_text($2), 40))
             AND plain_text(coalesce(last_name || chr(1), '') || first_name)
                 = (SELECT plain_text($2))
           ORDER BY
               left(plain_text(coalesce(last_name || chr(1), '') || first_name), 40) COLLATE "C",
               id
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
