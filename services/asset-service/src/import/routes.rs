//! The routes of import and export.

use api_types::assets::AssetFilter;
use axum::{Json, response::Response};
use service_host::{
    Problem, Reader, Routes,
    sheet::{
        Export, ExportOptions, FileOutline, Import, ImportOptions, ImportProgress, ImportReport,
        LayoutOptions, SheetOption, WorkbookFile,
    },
};
use utoipa_axum::routes;

use super::{export, rules::headers::FORM, run::run};
use crate::inventory::queries::search::custom_field_names;

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(import, progress))
        .routes(routes!(outline))
        .routes(routes!(download))
}

/// Create and update assets from a CSV file or a workbook
///
/// Rows match on the tag. A holder is an email, an employee number, or a full name or username that only one person has.
#[utoipa::path(
    post,
    path = "/api/assets/import",
    params(ImportOptions, LayoutOptions),
    request_body(content(
        (String = "text/csv", example = "Asset Tag,Model,Category\n00123,14-inch laptop,Laptop\n"),
        (WorkbookFile = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet")
    )),
    responses((status = 200, body = ImportReport))
)]
async fn import(import: Import) -> Result<Response, Problem> {
    import.run(run).await
}

/// Show a file's headers, and the fields that they would be read as; nothing is imported
#[utoipa::path(
    post,
    path = "/api/assets/import/columns",
    params(SheetOption),
    request_body(content(
        (String = "text/csv", example = "Asset Tag,Model\n00123,14-inch laptop\n"),
        (WorkbookFile = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet")
    )),
    responses((status = 200, body = FileOutline))
)]
async fn outline(import: Import) -> Result<Json<FileOutline>, Problem> {
    import.outline(&FORM).map(Json)
}

/// Show how far a running import of assets has come
#[utoipa::path(get, path = "/api/assets/import", responses((status = 200, body = ImportProgress)))]
async fn progress(progress: ImportProgress) -> Json<ImportProgress> {
    Json(progress)
}

/// Download assets as a CSV file or a workbook that imports again
#[utoipa::path(
    get,
    path = "/api/assets/export",
    params(ExportOptions, AssetFilter),
    responses((status = 200, content(
        (String = "text/csv", example = "tag,name,category\n00123,14-inch laptop,Laptop\n"),
        (WorkbookFile = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet")
    )))
)]
async fn download(reader: Reader, request: Export<AssetFilter>) -> Result<Response, Problem> {
    let custom_fields = custom_field_names(&reader).await?;
    let read_page = move |listing| export::page(reader.clone(), listing);
    request
        .answer(&export::COLUMNS, custom_fields, read_page)
        .await
}
