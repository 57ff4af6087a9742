//! Registering, finding and editing assets.

use api_types::assets::{self as api, AssetFilter, AssetPatch, DuplicateQuery, NewAsset};
use axum::Json;
use service_host::{
    Answer, Command, Created, Empty, HistoryEntry, Listing, Page, PathId, Problem, Query, Reader,
    Routes, Warnings,
};
use unit_of_work::Tracked;
use utoipa_axum::routes;

use super::{
    duplicates::warnings_for,
    model::{Asset, AssetId},
    queries::{
        locks::{AssetWithHolder, lock_inventory_shared, lock_with_holder},
        search,
    },
};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(register, list))
        .routes(routes!(show, edit))
        .routes(routes!(changes))
        .routes(routes!(duplicates))
}

/// Register an asset, as Available
///
/// The answer warns of a stored asset with the same serial number, and of another spelling of a new category.
#[utoipa::path(
    post,
    path = "/api/assets",
    request_body = NewAsset,
    responses((status = 201, body = Created<api::Asset>))
)]
async fn register(Command(unit, new): Command<NewAsset>) -> Answer {
    let warnings = warnings_for(&unit, new.serial.as_deref(), Some(&new.category)).await?;

    let details = AssetPatch {
        tag: Some(new.tag),
        name: Some(new.name),
        category: Some(new.category),
        serial: Some(new.serial),
        purchase_date: Some(new.purchase_date),
        location: Some(new.location),
        due_on: None,
        custom_fields: Some(new.custom_fields),
    };
    let asset = Tracked::create(Asset::register(AssetId::fresh(), details)?)?;
    unit.created_with("/api/assets", asset, warnings).await
}

/// List assets
#[utoipa::path(
    get,
    path = "/api/assets",
    params(AssetFilter),
    responses((status = 200, body = Page<api::Asset>))
)]
async fn list(reader: Reader, listing: Listing<AssetFilter>) -> Result<Page<api::Asset>, Problem> {
    let assets = search::filtered(&reader, &listing.filter);
    let page = reader.page(assets, &listing).await?;
    Ok(page.map(api::Asset::from))
}

/// Show an asset
#[utoipa::path(get, path = "/api/assets/{id}", responses((status = 200, body = api::Asset)))]
async fn show(reader: Reader, PathId(id): PathId<Asset>) -> Answer {
    reader.show::<Asset>(id).await
}

/// Change an asset's details
#[utoipa::path(
    patch,
    path = "/api/assets/{id}",
    request_body = AssetPatch,
    responses((status = 200, body = api::Asset))
)]
async fn edit(PathId(id): PathId<Asset>, Command(unit, details): Command<AssetPatch>) -> Answer {
    // Only the due date depends on the holder.
    let AssetWithHolder { mut asset, holder } = if details.due_on.is_some() {
        lock_inventory_shared(&unit).await?;
        lock_with_holder(&unit, id).await?
    } else {
        AssetWithHolder {
            asset: unit.lock(id).await?,
            holder: None,
        }
    };

    asset.apply(|asset| asset.edit(details, holder.as_deref()))?;
    unit.updated(asset).await
}

/// List an asset's changes, with who, when and why
#[utoipa::path(
    get,
    path = "/api/assets/{id}/changes",
    responses((status = 200, body = Page<HistoryEntry>))
)]
async fn changes(
    reader: Reader,
    PathId(id): PathId<Asset>,
    listing: Listing<Empty>,
) -> Result<Page<HistoryEntry>, Problem> {
    reader.history::<Asset>(id, &listing).await
}

/// Show the warnings that a new asset or request would get; nothing is saved
#[utoipa::path(
    get,
    path = "/api/assets/duplicates",
    params(DuplicateQuery),
    responses((status = 200, body = Warnings))
)]
async fn duplicates(
    reader: Reader,
    Query(query): Query<DuplicateQuery>,
) -> Result<Json<Warnings>, Problem> {
    let serial = query.serial.as_deref();
    let category = query.category.as_deref();
    let warnings = warnings_for(&reader, serial, category).await?;
    Ok(Json(Warnings { warnings }))
}
