//! Import and export.

use axum::{Json, response::Response};
use sea_orm::ColumnTrait;
use service_host::{
    Listing, Page, Problem, Reader, Routes,
    sheet::{
        Export, ExportOptions, FileOutline, Import, ImportOptions, ImportProgress, ImportReport,
        LayoutOptions, SheetOption, Values, WorkbookFile,
    },
};
use unit_of_work::{CustomFields, TenantScope};
use utoipa_axum::routes;

use super::assets::{self, Filter};
use crate::{
    db::{asset, custody, holder},
    domain::Asset,
    export::{COLUMNS, values},
};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(import, progress))
        .routes(routes!(outline))
        .routes(routes!(export))
}

/// Create and update assets from a CSV file or a workbook
///
/// Rows match on the tag. A holder is an email, an employee number, or a full name or username that only one person has.
#[utoipa::path(post, path = "/api/assets/import", params(ImportOptions, LayoutOptions), responses((status = 200, body = ImportReport)),
    request_body(content(
        (String = "text/csv", example = "Asset Tag,Model,Category\n00123,14-inch laptop,Laptop\n"),
        (WorkbookFile = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"))))]
async fn import(import: Import) -> Result<Response, Problem> {
    import.run(crate::import::run).await
}

/// Show a file's headers, and the fields that they would be read as; nothing is imported
#[utoipa::path(post, path = "/api/assets/import/columns", params(SheetOption), responses((status = 200, body = FileOutline)),
    request_body(content(
        (String = "text/csv", example = "Asset Tag,Model\n00123,14-inch laptop\n"),
        (WorkbookFile = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"))))]
async fn outline(import: Import) -> Result<Json<FileOutline>, Problem> {
    import.outline(&crate::import::FORM).map(Json)
}

/// Show how far a running import of assets has come
#[utoipa::path(get, path = "/api/assets/import", responses((status = 200, body = ImportProgress)))]
async fn progress(progress: ImportProgress) -> Json<ImportProgress> {
    Json(progress)
}

/// Download assets as a CSV file or a workbook that imports again
#[utoipa::path(get, path = "/api/assets/export", params(ExportOptions, Filter),
    responses((status = 200, content(
        (String = "text/csv", example = "tag,name,category\n00123,14-inch laptop,Laptop\n"),
        (WorkbookFile = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet")))))]
async fn export(reader: Reader, export: Export<Filter>) -> Result<Response, Problem> {
    let custom = reader
        .rows(asset::Entity)
        .filter(asset::Column::Voided.eq(false))
        .texts(CustomFields::NAMES)
        .await?;
    export
        .answer(&COLUMNS, custom, move |listing| {
            page(reader.clone(), listing)
        })
        .await
}

async fn page(reader: Reader, listing: Listing<Filter>) -> Result<Page<Values>, Problem> {
    let page = assets::page(&reader, &listing).await?;
    let holders = reader
        .rows(holder::Entity)
        .filter(holder::ID.is_any_of(page.items.iter().filter_map(Asset::answerable)));
    let holders = holders
        .all()
        .await?
        .into_iter()
        .map(|holder| (holder.id, holder))
        .collect();
    let held = page
        .items
        .iter()
        .filter(|asset| asset.answerable().is_some())
        .map(|asset| asset.id)
        .collect();
    let latest = custody::latest(&reader, held, |instant| reader.date_at(instant)).await?;
    Ok(page.map(|asset| values(&asset, latest.get(&asset.id).copied(), &holders)))
}
