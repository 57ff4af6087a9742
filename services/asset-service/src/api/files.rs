//! Import and export.

use std::collections::HashMap;

use axum::response::Response;
use service_host::{
    Answer, Problem, Reader, Routes,
    sheet::{self, Import, ImportOptions, ImportReport},
};
use unit_of_work::{Result, TenantScope};
use utoipa_axum::routes;

use crate::{
    db::{asset, holder},
    domain::Asset,
};

const HEADERS: [&str; 8] = ["tag", "name", "category", "serial", "purchaseDate", "status", "holder", "dueOn"];

pub fn routes() -> Routes {
    Routes::new().routes(routes!(import)).routes(routes!(export))
}

/// Create and update assets from a CSV file
///
/// Rows match on the tag. A holder is an email, an employee number, or a full name that only one person has.
#[utoipa::path(post, path = "/api/assets/import", params(ImportOptions), responses((status = 200, body = ImportReport)),
    request_body(content = String, content_type = "text/csv", example = "Asset Tag,Model,Category\n00123,14-inch laptop,Laptop\n"))]
async fn import(mut import: Import) -> Answer {
    crate::import::run(&mut import).await?;
    import.finish().await
}

/// Download all assets as a CSV file that imports again
#[utoipa::path(get, path = "/api/assets/export",
    responses((status = 200, body = String, content_type = "text/csv", example = "tag,name,category\n00123,14-inch laptop,Laptop\n")))]
async fn export(reader: Reader) -> Result<Response, Problem> {
    sheet::export(reader, asset::Entity, HEADERS, cells).await
}

async fn cells(reader: Reader, page: Vec<Asset>) -> Result<Vec<[Option<String>; 8]>> {
    let holders = reader.rows(holder::Entity).filter(holder::ID.is_any_of(page.iter().filter_map(Asset::answerable)));
    let numbers: HashMap<_, _> =
        holders.all().await?.into_iter().map(|holder| (holder.id, holder.employee_number)).collect();
    let line = |asset: Asset| {
        let holder = asset.answerable().and_then(|id| numbers.get(&id).cloned());
        let [bought, due] = [asset.purchase_date, asset.agreed_due_on].map(|day| day.map(|day| day.to_string()));
        [
            Some(asset.tag),
            Some(asset.name),
            Some(asset.category),
            asset.serial,
            bought,
            Some(format!("{:?}", asset.status)),
            holder,
            due,
        ]
    };
    Ok(page.into_iter().map(line).collect())
}
