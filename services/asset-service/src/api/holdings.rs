//! What one person holds, and has held.

use sea_orm::Condition;
use serde::{Deserialize, Serialize};
use service_host::{Listing, Page, Problem, Reader, Routes};
use unit_of_work::{Result, TenantScope, any_of};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::custody_history::{Custody, custodies};
use crate::{
    db::{
        asset,
        custody::{self, Release},
    },
    domain::{AssetId, EmployeeId},
};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(list))
}

/// An asset that they hold or have held, without what is about its other holders.
#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct HeldAsset {
    #[schema(value_type = Uuid)]
    id: AssetId,
    tag: String,
    name: String,
    category: String,
    /// They lost it, and it has been neither restored nor retired.
    answers_for_loss: bool,
    #[serde(skip)]
    voided: bool,
    custody: Vec<Custody>,
}

pub async fn held_by(
    reader: &Reader,
    id: EmployeeId,
    releases: &[Release],
) -> Result<Vec<HeldAsset>> {
    let theirs = Condition::any().add(asset::HOLDER.is(id)).add(any_of(
        "id",
        releases.iter().map(|release| release.asset_id),
    ));
    let mut assets = Vec::new();
    for asset in reader.rows(asset::Entity).filter(theirs).all().await? {
        let mut custody = custodies(reader, asset.id).await?;
        custody.retain(|custody| custody.employee_id == id);
        let answers_for_loss = asset.lost_by_id == Some(id);
        assets.push(HeldAsset {
            id: asset.id,
            answers_for_loss,
            voided: asset.voided,
            tag: asset.tag,
            name: asset.name,
            category: asset.category,
            custody,
        });
    }
    assets.sort_by_key(|asset| asset.id);
    Ok(assets)
}

#[derive(Deserialize, IntoParams)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct Filter {
    /// Without it the list is empty.
    #[param(value_type = Option<Uuid>)]
    employee_id: Option<EmployeeId>,
}

/// List what an employee holds or has held, each with their custody of it
#[utoipa::path(get, path = "/api/holdings", params(Filter), responses((status = 200, body = Page<HeldAsset>)))]
async fn list(reader: Reader, listing: Listing<Filter>) -> Result<Page<HeldAsset>, Problem> {
    let mut assets = match listing.filter.employee_id {
        Some(id) => held_by(&reader, id, &custody::releases_of(&reader, id).await?).await?,
        None => Vec::new(),
    };
    // One that they were given only by mistake has no custody of theirs.
    assets.retain(|asset| !asset.voided && !asset.custody.is_empty());
    listing.page_of(assets, |asset| asset.id.uuid())
}
