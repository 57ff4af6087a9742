//! Warning of an asset or a category that is likely stored already.

use axum::Json;
use serde::Deserialize;
use service_host::{Problem, Query, Reader, Routes, Warning, Warnings, sheet::is_placeholder};
use unit_of_work::{Result, TenantScope};
use utoipa::IntoParams;
use utoipa_axum::routes;

use crate::db::duplicates::{assets_with_serial, other_spelling};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(duplicates))
}

pub async fn warnings_for(
    scope: &impl TenantScope,
    serial: Option<&str>,
    category: Option<&str>,
) -> Result<Vec<Warning>> {
    let mut warnings = Vec::new();
    if let Some(serial) = serial.filter(|serial| !is_placeholder(serial.trim_start_matches('0'))) {
        let twins = assets_with_serial(scope, serial).await?;
        warnings.extend(
            twins
                .into_iter()
                .map(|id| Warning::possible_duplicate(id, "serial")),
        );
    }
    if let Some(category) = category
        && let Some(in_use) = other_spelling(scope, category).await?
    {
        warnings
            .push(Warning::possible_duplicate(in_use.id, "category").suggesting(in_use.category));
    }
    Ok(warnings)
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct Likeness {
    serial: Option<String>,
    category: Option<String>,
}

/// Show the warnings that a new asset or request would get; nothing is saved
#[utoipa::path(get, path = "/api/assets/duplicates", params(Likeness), responses((status = 200, body = Warnings)))]
async fn duplicates(
    reader: Reader,
    Query(likeness): Query<Likeness>,
) -> Result<Json<Warnings>, Problem> {
    let warnings = warnings_for(
        &reader,
        likeness.serial.as_deref(),
        likeness.category.as_deref(),
    )
    .await?;
    Ok(Json(Warnings { warnings }))
}
