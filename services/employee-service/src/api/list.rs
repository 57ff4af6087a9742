//! Finding employees.

use std::{fmt, str::FromStr};

use axum::http::StatusCode;
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD as BASE64};
use chrono::NaiveDate;
use sea_orm::{
    ColumnTrait,
    sea_query::{Expr, ExprTrait},
};
use serde::{Deserialize, Deserializer, de::IntoDeserializer};
use service_host::{Listing, Page, PlaceBy, Problem, Reader, Routes};
use unit_of_work::{IdList, Rows, TenantScope, text, values::Day};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;
use uuid::Uuid;

use super::{
    audience::{Audience, PERSONAL_EMAIL_ROLES},
    past::as_of,
};
use crate::{
    db::employee::{Column, Entity, ID, MANAGER},
    domain::{Employee, EmployeeId, Status},
};

/// As in the index `ix_employees_by_name`. It is cut short, so that it fits in a cursor.
const NAME: &str =
    r#"left(plain_text(coalesce(last_name || chr(1), '') || first_name), 40) COLLATE "C""#;
/// That index's condition, which everyone meets.
const IS_NAMED: &str = "first_name >= ''";
const WITH_PERSONAL_EMAIL: &str = "coalesce(search_text || ' ' || personal_email, search_text)";

pub fn routes() -> Routes {
    Routes::new().routes(routes!(list))
}

#[derive(Clone, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
enum Sort {
    Name,
}

#[derive(Clone)]
struct Statuses(Vec<Status>);

impl<'de> Deserialize<'de> for Statuses {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = String::deserialize(deserializer)?;
        let statuses = text
            .split(',')
            .map(|word| Status::deserialize(word.trim().into_deserializer()));
        statuses.collect::<Result<_, _>>().map(Self)
    }
}

#[derive(Clone, Deserialize, IntoParams)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Filter {
    /// Only these, up to 100.
    #[param(value_type = Option<Vec<Uuid>>, explode = false)]
    ids: Option<IdList<Employee>>,
    /// In any letter case.
    employee_number: Option<String>,
    /// One status, or several with commas between.
    #[param(value_type = Option<Vec<Status>>, explode = false)]
    status: Option<Statuses>,
    /// Whether they are Active, OnLeave or Offboarding.
    employed: Option<bool>,
    /// The work email.
    email: Option<String>,
    /// Only for `hr` and `privacy`.
    personal_email: Option<String>,
    /// In any letter case.
    department: Option<String>,
    #[param(value_type = Option<Uuid>)]
    manager_id: Option<EmployeeId>,
    equipment_cleared: Option<bool>,
    /// Words that must all be in the name, number, email, job title or department. For `hr` and `privacy`, also in
    /// the personal email.
    q: Option<String>,
    /// Who was employed that day, with the title, department and manager of that day. `department` and `managerId`
    /// then mean that day's too; all else is today's.
    #[param(value_type = Option<String>, format = Date)]
    as_of: Option<Day>,
    /// Those who are Onboarding and start by this day, soonest first.
    #[param(value_type = Option<String>, format = Date)]
    starts_by: Option<Day>,
    /// Those who are Offboarding and leave by this day, soonest first.
    #[param(value_type = Option<String>, format = Date)]
    leaves_by: Option<Day>,
    /// By last name, and then first name. Without it, the order is that of creation.
    #[param(inline)]
    sort: Option<Sort>,
}

/// List employees
#[utoipa::path(get, path = "/api/employees", params(Filter), responses((status = 200, body = Page<Employee>)))]
async fn list(audience: Audience, listing: Listing<Filter>) -> Result<Page<Employee>, Problem> {
    page(&audience, &listing).await
}

pub async fn page(
    audience: &Audience,
    listing: &Listing<Filter>,
) -> Result<Page<Employee>, Problem> {
    let reader = &audience.reader;
    let filter = &listing.filter;
    if filter.personal_email.is_some() && !audience.sees_personal_email {
        let detail = format!(
            "a search by personalEmail needs the role {}",
            PERSONAL_EMAIL_ROLES.join(" or ")
        );
        return Err(Problem::new(StatusCode::FORBIDDEN, "forbidden", detail));
    }
    let searched = if audience.sees_personal_email {
        WITH_PERSONAL_EMAIL
    } else {
        "search_text"
    };
    let department = filter.department.as_deref();
    let as_of = filter.as_of.map(|day| as_of(reader, day.0));
    let query = reader
        .rows(Entity)
        .filter(Expr::cust("NOT voided"))
        .filter_if(filter.ids.as_ref(), |ids| ID.is_any_of(ids.iter()))
        .filter_if(filter.employee_number.as_deref(), |number| {
            having(["employee_number", "number_key"], number)
        })
        // Each status is spelt out, as in the index on its date.
        .filter_if(filter.starts_by, |day| {
            Expr::cust("status = 'Onboarding'").and(Column::StartDate.lte(day.0))
        })
        .filter_if(filter.leaves_by, |day| {
            Expr::cust("status = 'Offboarding'").and(Column::LastDay.lte(day.0))
        })
        .filter_if(filter.status.clone(), |Statuses(statuses)| {
            Column::Status.is_in(statuses)
        })
        .filter_if(filter.employed, |employed| Column::Employed.eq(employed))
        .filter_if(filter.personal_email.as_deref(), |email| {
            Column::PersonalEmailKey.eq(text::key(email))
        })
        .filter_if(filter.email.as_deref(), |email| {
            having(["email", "email_key"], email)
        })
        .filter_if(filter.equipment_cleared, |cleared| {
            Column::EquipmentCleared.eq(cleared)
        })
        .filter(text::matching_in(searched, filter.q.as_deref()));
    let query = match as_of {
        Some(as_of) => query
            .filter(as_of.employed())
            .filter_if(department, |department| as_of.in_department(department))
            .filter_if(filter.manager_id, |manager_id| as_of.under(manager_id)),
        None => query
            .filter_if(department, in_department)
            .filter_if(filter.manager_id, |id| MANAGER.is(id)),
    };
    let mut page = match filter.sort {
        Some(Sort::Name) => page_by_name(reader, query, listing).await?,
        None if filter.starts_by.is_some() => {
            page_by_day(query, listing, "start_date", |row| row.start_date).await?
        }
        None if filter.leaves_by.is_some() => {
            page_by_day(query, listing, "last_day", |row| row.last_day).await?
        }
        None => reader.page(query, listing).await?,
    };
    if let Some(as_of) = as_of {
        as_of.restore_jobs(reader, &mut page.items).await?;
    }
    Ok(page.map(|employee| audience.shown(employee)))
}

fn having(columns: [&'static str; 2], wanted: &str) -> Expr {
    text::having_unique_key(columns, "status <> 'Terminated'", wanted)
}

fn in_department(department: &str) -> Expr {
    Expr::cust_with_values(
        "(department IS NOT NULL AND lower_case(without_joiners(department)) = (SELECT lower_case(without_joiners($1))))",
        [text::clean(department).as_ref()],
    )
}

async fn page_by_day(
    query: Rows<'_, Entity>,
    listing: &Listing<Filter>,
    column: &'static str,
    day_of: fn(&Employee) -> Option<NaiveDate>,
) -> Result<Page<Employee>, Problem> {
    let total = listing.total(query.count()).await?;
    let after = listing.after::<PlaceBy<NaiveDate>>()?;
    let after = after.and_then(|PlaceBy(day, id)| Some((Day::checked(day).ok()?.0, id)));
    let rows = query
        .page_by_value(column, after, listing.limit + 1)
        .all()
        .await?;
    Ok(Page {
        total,
        ..listing.page(rows, |last| {
            PlaceBy(day_of(last).unwrap_or_default(), last.id.uuid())
        })
    })
}

pub async fn page_by_name<F: Sync>(
    reader: &Reader,
    query: Rows<'_, Entity>,
    listing: &Listing<F>,
) -> Result<Page<Employee>, Problem> {
    let total = listing.total(query.count()).await?;
    let after = listing.after::<Place>()?;
    let query = query.filter(Expr::cust(IS_NAMED));
    let rows = query
        .page_by(
            NAME,
            after.map(|Place(name, id)| (name, id)),
            listing.limit + 1,
        )
        .all()
        .await?;
    let name = match rows.get(listing.limit - 1) {
        Some(last) => reader
            .by_id::<Employee>(last.id)
            .text(NAME)
            .await?
            .unwrap_or_default(),
        None => String::new(),
    };
    Ok(Page {
        total,
        ..listing.page(rows, |last| Place(name.clone(), last.id.uuid()))
    })
}

/// A cursor that holds its name, so that renaming someone does not move it.
struct Place(String, Uuid);

impl fmt::Display for Place {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}.{}", BASE64.encode(&self.0), self.1)
    }
}

impl FromStr for Place {
    type Err = ();

    fn from_str(text: &str) -> Result<Self, ()> {
        let read = |(name, id): (&str, &str)| {
            let name = String::from_utf8(BASE64.decode(name).ok()?)
                .ok()
                .filter(|name| !name.contains('\0'))?;
            Some(Self(name, id.parse().ok()?))
        };
        text.split_once('.').and_then(read).ok_or(())
    }
}
