//! The export's route.

use std::collections::BTreeSet;

use api_types::employees::EmployeeFilter;
use axum::response::Response;
use service_host::{
    Listing, Page, Problem, Routes,
    sheet::{Export, ExportOptions, Values, WorkbookFile},
};
use unit_of_work::TenantScope;
use utoipa_axum::routes;

use super::{
    columns::{self, COLUMNS},
    queries,
};
use crate::employees::{audience::Audience, listing};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(export))
}

/// Download employees as a CSV file or a workbook that imports again
#[utoipa::path(
    get,
    path = "/api/employees/export",
    params(ExportOptions, EmployeeFilter),
    responses((status = 200, content(
        (String = "text/csv", example = "employeeNumber,firstName\nE000042,Ada\n"),
        (WorkbookFile = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet")
    )))
)]
async fn export(audience: Audience, export: Export<EmployeeFilter>) -> Result<Response, Problem> {
    let custom_fields = if audience.sees_custom_fields() {
        queries::custom_field_names(&audience.reader).await?
    } else {
        BTreeSet::new()
    };

    let next_page = move |listing| page(audience.clone(), listing);
    export.answer(&COLUMNS, custom_fields, next_page).await
}

async fn page(
    audience: Audience,
    listing: Listing<EmployeeFilter>,
) -> Result<Page<Values>, Problem> {
    let reader = &audience.reader;
    let page = listing::page(&audience, &listing).await?;
    let numbers = queries::manager_numbers(reader, &page.items).await?;
    Ok(page.map(|employee| columns::values(&employee, &numbers, reader.today())))
}
