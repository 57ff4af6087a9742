//! Registering, finding and editing assets.

use garde::Validate;
use sea_orm::{
    ColumnTrait,
    sea_query::{Expr, ExprTrait},
};
use serde::Deserialize;
use service_host::{
    Answer, Command, Created, Empty, HistoryEntry, Listing, Page, PathId, Problem, Reader, Routes,
};
use unit_of_work::{
    CustomFieldsPatch, TenantScope, Tracked, text,
    values::{Day, Name},
};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::duplicates::warnings_for;
use crate::{
    db::{
        Context,
        asset::{Column, Entity, HOLDER, Status},
        assets_matching,
        duplicates::has_serial,
    },
    domain::{Asset, AssetId, AssetPatch, EmployeeId},
};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(register, list))
        .routes(routes!(show, edit))
        .routes(routes!(changes))
}

#[derive(Deserialize, Validate, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[garde(allow_unvalidated)]
#[schema(example = json!({"tag": "LT-0042", "name": "14-inch laptop", "category": "Laptop"}))]
struct NewAsset {
    #[garde(dive)]
    tag: Name,
    #[garde(dive)]
    name: Name,
    #[garde(dive)]
    category: Name,
    #[garde(dive)]
    serial: Option<Name>,
    purchase_date: Option<Day>,
    #[garde(dive)]
    location: Option<Name>,
    #[garde(dive)]
    custom_fields: Option<CustomFieldsPatch>,
}

/// Register an asset, as Available
///
/// The answer warns of a stored asset with the same serial number, and of another spelling of a new category.
#[utoipa::path(post, path = "/api/assets", request_body = NewAsset, responses((status = 201, body = Created<Asset>)))]
async fn register(Command(unit, new): Command<NewAsset>) -> Answer {
    let NewAsset {
        tag,
        name,
        category,
        serial,
        purchase_date,
        location,
        custom_fields,
    } = new;
    let warnings = warnings_for(&unit, serial.as_deref(), Some(&category)).await?;
    let details = AssetPatch {
        tag: Some(tag),
        name: Some(name),
        category: Some(category),
        serial: Some(serial),
        purchase_date: Some(purchase_date),
        location: Some(location),
        due_on: None,
        custom_fields: Some(custom_fields),
    };
    unit.created_with(
        "/api/assets",
        Tracked::create(Asset::register(AssetId::fresh(), details)?)?,
        warnings,
    )
    .await
}

#[derive(Clone, Deserialize, IntoParams)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Filter {
    /// The whole tag, in any letter case.
    tag: Option<String>,
    /// The whole serial number, in any letter case.
    serial: Option<String>,
    status: Option<Status>,
    category: Option<String>,
    #[param(value_type = Option<Uuid>)]
    holder_id: Option<EmployeeId>,
    /// Whether its due date has passed.
    overdue: Option<bool>,
    /// Words that must all be in the tag, name, category, serial number or location, or in its holder's name or number.
    q: Option<String>,
}

/// List assets
#[utoipa::path(get, path = "/api/assets", params(Filter), responses((status = 200, body = Page<Asset>)))]
async fn list(reader: Reader, listing: Listing<Filter>) -> Result<Page<Asset>, Problem> {
    page(&reader, &listing).await
}

pub async fn page(reader: &Reader, listing: &Listing<Filter>) -> Result<Page<Asset>, Problem> {
    let filter = &listing.filter;
    let is_late = Column::DueOn.lt(reader.today());
    let query = reader
        .rows(Entity)
        .filter(Expr::cust("NOT voided"))
        .filter_if(filter.serial.as_deref(), has_serial)
        .filter_if(filter.tag.as_deref(), |tag| {
            text::having_unique_key(["tag", "tag_key"], "status <> 'Retired'", tag)
        })
        .filter_if(filter.status, |status| Column::Status.eq(status))
        .filter_if(filter.category.as_deref(), |category| {
            Column::CategoryKey.eq(text::key(category))
        })
        .filter_if(filter.holder_id, |holder_id| HOLDER.is(holder_id))
        .filter_if(filter.overdue, |overdue| {
            if overdue {
                is_late
            } else {
                Column::DueOn.is_null().or(is_late.not())
            }
        })
        .filter(assets_matching(reader, filter.q.as_deref()));
    reader.page(query, listing).await
}

/// Show an asset
#[utoipa::path(get, path = "/api/assets/{id}", responses((status = 200, body = Asset)))]
async fn show(reader: Reader, PathId(id): PathId<Asset>) -> Answer {
    reader.show::<Asset>(id).await
}

/// Change an asset's details
#[utoipa::path(patch, path = "/api/assets/{id}", request_body = AssetPatch, responses((status = 200, body = Asset)))]
async fn edit(PathId(id): PathId<Asset>, Command(unit, details): Command<AssetPatch>) -> Answer {
    let (mut asset, holder) = match details.due_on {
        Some(_) => Context::open(&unit).await?.lock_with_holder(id).await?,
        None => (unit.lock(id).await?, None),
    };
    asset.apply(|asset| asset.edit(details, holder.as_deref()))?;
    unit.updated(asset).await
}

/// List an asset's changes, with who, when and why
#[utoipa::path(get, path = "/api/assets/{id}/changes", responses((status = 200, body = Page<HistoryEntry>)))]
async fn changes(
    reader: Reader,
    PathId(id): PathId<Asset>,
    listing: Listing<Empty>,
) -> Result<Page<HistoryEntry>, Problem> {
    reader.history::<Asset>(id, &listing).await
}
