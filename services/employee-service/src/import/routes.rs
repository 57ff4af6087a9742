//! The import's routes.

use axum::{Json, response::Response};
use service_host::{
    Problem, Routes,
    sheet::{
        FileOutline, Import, ImportOptions, ImportProgress, ImportReport, LayoutOptions,
        SheetOption, WorkbookFile,
    },
};
use utoipa_axum::routes;

use super::{headers::FORM, passes};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(import, progress))
        .routes(routes!(outline))
}

/// Create and update employees from a CSV file or a workbook
///
/// Rows match on the employee number, and then on the email. A blank cell leaves a stored value alone, except for a
/// blank last day with `sync`. A row with an `effectiveOn` makes a plan for that day.
#[utoipa::path(
    post,
    path = "/api/employees/import",
    params(ImportOptions, LayoutOptions),
    responses((status = 200, body = ImportReport)),
    request_body(content(
        (
            String = "text/csv",
            example = "First Name,Last Name,Email\nGrace,Tanaka,grace@example.com\n"
        ),
        (WorkbookFile = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet")
    ))
)]
async fn import(import: Import) -> Result<Response, Problem> {
    import.run(passes::run).await
}

/// Show a file's headers, and the fields that they would be read as; nothing is imported
#[utoipa::path(
    post,
    path = "/api/employees/import/columns",
    params(SheetOption),
    responses((status = 200, body = FileOutline)),
    request_body(content(
        (String = "text/csv", example = "First Name,Work Email\nGrace,grace@example.com\n"),
        (WorkbookFile = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet")
    ))
)]
async fn outline(import: Import) -> Result<Json<FileOutline>, Problem> {
    Ok(Json(import.outline(&FORM)?))
}

/// Show how far a running import of employees has come
#[utoipa::path(
    get,
    path = "/api/employees/import",
    responses((status = 200, body = ImportProgress))
)]
async fn progress(progress: ImportProgress) -> Json<ImportProgress> {
    Json(progress)
}
