//! Reading the reports.

use api_types::{
    employees::{Employment, HeadcountFilter, HeadcountReport},
    values::Day,
};
use axum::Json;
use chrono::Months;
use service_host::{Empty, Listing, Page, PathId, Problem, Query, Reader, Routes};
use unit_of_work::{Error, TenantScope};
use utoipa_axum::routes;

use super::queries;
use crate::employees::{
    model::Employee,
    queries::past::{self, AsOf},
};

const MAX_MONTHS: usize = 600;

/// From the first month of a twelve-month report to its last.
const DEFAULT_SPAN: Months = Months::new(11);

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(employments))
        .routes(routes!(headcount))
}

/// List an employee's employments, oldest first
#[utoipa::path(
    get,
    path = "/api/employees/{id}/employments",
    responses((status = 200, body = Page<Employment>))
)]
async fn employments(
    reader: Reader,
    PathId(id): PathId<Employee>,
    listing: Listing<Empty>,
) -> Result<Page<Employment>, Problem> {
    reader.get::<Employee>(id).await?;
    let employments = past::employments(&reader, id).await?;
    listing.page_of(employments, |employment| employment.employment)
}

/// Count the staff at each month's end, and the month's joiners and leavers
#[utoipa::path(
    get,
    path = "/api/reports/headcount",
    params(HeadcountFilter),
    responses((status = 200, body = HeadcountReport))
)]
async fn headcount(
    reader: Reader,
    Query(filter): Query<HeadcountFilter>,
) -> Result<Json<HeadcountReport>, Problem> {
    let today = reader.today();
    let to = match (filter.from, filter.to) {
        (_, Some(Day(to))) => to,
        (Some(Day(from)), None) if from > today => from + DEFAULT_SPAN,
        (_, None) => today,
    };
    let from = filter.from.map_or(to - DEFAULT_SPAN, Into::into);
    if from > to {
        return Err(Error::invalid("from", format!("is after `to`, which is {to}")).into());
    }

    let month_ends: Vec<AsOf> = AsOf::month_ends(from, to, |day| reader.start_of(day))
        .take(MAX_MONTHS + 1)
        .collect();
    if month_ends.len() > MAX_MONTHS {
        let message = format!("is more than {MAX_MONTHS} months before `to`; ask in parts");
        return Err(Error::invalid("from", message).into());
    }

    let items = queries::headcount(&reader, &month_ends, filter.department.as_deref()).await?;
    Ok(Json(HeadcountReport { items }))
}
