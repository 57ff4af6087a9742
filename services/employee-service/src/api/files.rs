//! Import and export.

use axum::{Json, response::Response};
use sea_orm::ColumnTrait;
use service_host::{
    Listing, Page, Problem, Routes,
    sheet::{
        Export, ExportOptions, FileOutline, Import, ImportOptions, ImportProgress, ImportReport,
        LayoutOptions, SheetOption, Values, WorkbookFile,
    },
};
use unit_of_work::{CustomFields, TenantScope};
use utoipa_axum::routes;

use super::{
    audience::Audience,
    list::{self, Filter},
};
use crate::{
    db::employee::{Column, Entity, ID},
    export::{COLUMNS, Numbers, values},
};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(import, progress))
        .routes(routes!(outline))
        .routes(routes!(export))
}

/// Create and update employees from a CSV file or a workbook
///
/// Rows match on the employee number, and then on the email. A blank cell leaves a stored value alone, except for a
/// blank last day with `sync`. A row with an `effectiveOn` makes a plan for that day.
#[utoipa::path(post, path = "/api/employees/import", params(ImportOptions, LayoutOptions), responses((status = 200, body = ImportReport)),
    request_body(content(
        (String = "text/csv", example = "First Name,Last Name,Email\nGrace,Tanaka,grace@example.com\n"),
        (WorkbookFile = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"))))]
async fn import(import: Import) -> Result<Response, Problem> {
    import.run(crate::import::run).await
}

/// Show a file's headers, and the fields that they would be read as; nothing is imported
#[utoipa::path(post, path = "/api/employees/import/columns", params(SheetOption), responses((status = 200, body = FileOutline)),
    request_body(content(
        (String = "text/csv", example = "First Name,Work Email\nGrace,grace@example.com\n"),
        (WorkbookFile = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"))))]
async fn outline(import: Import) -> Result<Json<FileOutline>, Problem> {
    import.outline(&crate::import::FORM).map(Json)
}

/// Show how far a running import of employees has come
#[utoipa::path(get, path = "/api/employees/import", responses((status = 200, body = ImportProgress)))]
async fn progress(progress: ImportProgress) -> Json<ImportProgress> {
    Json(progress)
}

/// Download employees as a CSV file or a workbook that imports again
#[utoipa::path(get, path = "/api/employees/export", params(ExportOptions, Filter),
    responses((status = 200, content(
        (String = "text/csv", example = "employeeNumber,firstName\nE000042,Ada\n"),
        (WorkbookFile = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet")))))]
async fn export(audience: Audience, export: Export<Filter>) -> Result<Response, Problem> {
    let reader = &audience.reader;
    let listed = reader.rows(Entity).filter(Column::Voided.eq(false));
    let custom = if reader.may_write() {
        listed.texts(CustomFields::NAMES).await?
    } else {
        [].into()
    };
    export
        .answer(&COLUMNS, custom, move |listing| {
            page(audience.clone(), listing)
        })
        .await
}

async fn page(audience: Audience, listing: Listing<Filter>) -> Result<Page<Values>, Problem> {
    let reader = &audience.reader;
    let page = list::page(&audience, &listing).await?;
    let managers = reader
        .rows(Entity)
        .filter(ID.is_any_of(page.items.iter().filter_map(|employee| employee.manager_id)));
    // A voided manager's number may be someone else's by now.
    let managers = managers.filter(Column::Voided.eq(false));
    let numbers: Numbers = managers
        .all()
        .await?
        .into_iter()
        .map(|manager| (manager.id, manager.employee_number))
        .collect();
    Ok(page.map(|employee| values(&employee, &numbers, reader.today())))
}
