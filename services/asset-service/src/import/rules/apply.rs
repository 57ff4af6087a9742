//! Applying a row: first the asset's details, and then its status and holder.

use api_types::assets::AssetPatch;
use sheet::damage;
use unit_of_work::{Error, Result, Tracked};

use super::{custody::RowContext, holder_cells::NamedHolder};
use crate::inventory::model::{Asset, AssetId};

pub const REQUIRED_FOR_NEW_ASSET: &str = "is required for a new asset";

/// Changes the `stored` asset that has the row's tag, or registers a new one.
pub fn apply_row(
    stored: Option<Tracked<Asset>>,
    named: NamedHolder,
    mut context: RowContext<'_>,
) -> Result<Tracked<Asset>> {
    let details = context.row.details.clone();
    let mut asset = match stored {
        Some(asset) => edit(asset, details, context.warnings)?,
        None => register(details)?,
    };
    context.apply_custody(&mut asset, named)?;
    Ok(asset)
}

fn register(details: AssetPatch) -> Result<Tracked<Asset>> {
    if details.name.is_none() {
        return Err(Error::required("name", REQUIRED_FOR_NEW_ASSET));
    }
    if details.category.is_none() {
        return Err(Error::required("category", REQUIRED_FOR_NEW_ASSET));
    }
    Tracked::create(Asset::register(AssetId::fresh(), details)?)
}

fn edit(
    mut asset: Tracked<Asset>,
    mut details: AssetPatch,
    warnings: &mut Vec<Error>,
) -> Result<Tracked<Asset>> {
    if let Some(Some(given)) = &details.serial
        && let Some(stored) = &asset.serial
        && damage::is_mangled_number(given, stored)
    {
        details.serial = None;
        warnings.push(Error::invalid(
            "serial",
            "is what a spreadsheet makes of the stored one, which is kept",
        ));
    }

    asset.apply(|asset| asset.edit(details, None))?;
    Ok(asset)
}
