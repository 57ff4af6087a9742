//! Employments and the headcount report.

use axum::Json;
use chrono::{Days, Months, NaiveDate};
use serde::{Deserialize, Serialize};
use service_host::{Empty, Listing, Page, PathId, Problem, Query, Reader, Routes};
use unit_of_work::{Error, TenantScope, values::Day};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use crate::{
    db::past::{self, AsOf, Employment, HeadcountMonth},
    domain::Employee,
};

const MOST_MONTHS: usize = 600;

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(employments))
        .routes(routes!(headcount))
}

pub fn as_of(reader: &Reader, day: NaiveDate) -> AsOf {
    AsOf {
        day,
        ends: reader.start_of(day + Days::new(1)),
    }
}

/// List an employee's employments, oldest first
#[utoipa::path(get, path = "/api/employees/{id}/employments", responses((status = 200, body = Page<Employment>)))]
async fn employments(
    reader: Reader,
    PathId(id): PathId<Employee>,
    listing: Listing<Empty>,
) -> Result<Page<Employment>, Problem> {
    reader.get::<Employee>(id).await?;
    listing.page_of(past::employments(&reader, id).await?, |employment| {
        employment.employment
    })
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct Period {
    /// A day of the first month. If absent, the report has twelve months.
    #[param(value_type = Option<String>, format = Date)]
    from: Option<Day>,
    /// A day of the last month; today if absent, unless `from` is later.
    #[param(value_type = Option<String>, format = Date)]
    to: Option<Day>,
    /// Only those who were in it at each month's end. In any letter case.
    department: Option<String>,
}

#[derive(Serialize, ToSchema)]
struct HeadcountReport {
    items: Vec<HeadcountMonth>,
}

/// Count the staff at each month's end, and the month's joiners and leavers
#[utoipa::path(get, path = "/api/reports/headcount", params(Period), responses((status = 200, body = HeadcountReport)))]
async fn headcount(
    reader: Reader,
    Query(period): Query<Period>,
) -> Result<Json<HeadcountReport>, Problem> {
    let a_year_on = period
        .from
        .filter(|from| from.0 > reader.today())
        .map(|from| from.0 + Months::new(11));
    let to = period
        .to
        .map(Into::into)
        .or(a_year_on)
        .unwrap_or(reader.today());
    let from = period.from.map_or(to - Months::new(11), Into::into);
    if from > to {
        return Err(Error::invalid("from", format!("is after `to`, which is {to}")).into());
    }
    let ends: Vec<_> = AsOf::month_ends(from, to, |day| reader.start_of(day))
        .take(MOST_MONTHS + 1)
        .collect();
    if ends.len() > MOST_MONTHS {
        return Err(Error::invalid(
            "from",
            format!("is more than {MOST_MONTHS} months before `to`; ask in parts"),
        )
        .into());
    }
    Ok(Json(HeadcountReport {
        items: past::headcount(&reader, &ends, period.department.as_deref()).await?,
    }))
}
