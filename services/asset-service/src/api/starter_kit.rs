//! The tenant's starter kit.

use garde::Validate;
use serde::Deserialize;
use service_host::{Answer, Command, Reader, Routes, Success};
use unit_of_work::{TenantScope, Tracked, values::Name};
use utoipa::ToSchema;
use utoipa_axum::routes;

use crate::{db, domain::StarterKit};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(show, replace))
}

/// Show what joiners are ordered
#[utoipa::path(get, path = "/api/starter-kit", responses((status = 200, body = StarterKit)))]
async fn show(reader: Reader) -> Answer {
    Success::of(&db::starter_kit(&reader).await?)
}

#[derive(Deserialize, Validate, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(example = json!({"categories": ["Laptop", "Phone"]}))]
struct NewStarterKit {
    #[garde(length(max = 50), dive)]
    #[schema(max_items = 50)]
    categories: Vec<Name>,
}

/// Set what joiners are ordered from now on
#[utoipa::path(put, path = "/api/starter-kit", request_body = NewStarterKit, responses((status = 200, body = StarterKit)))]
async fn replace(Command(unit, new): Command<NewStarterKit>) -> Answer {
    // There may be no row to lock yet.
    unit.lock_tenant("starter kit").await?;
    let mut standard = StarterKit::standard(unit.tenant());
    let categories = new.categories.into_iter().map(Into::into).collect();
    if let Some(mut kit) = unit.try_lock::<StarterKit>(standard.id).await? {
        kit.apply(|kit| Ok(kit.replace(categories)))?;
        return unit.updated(kit).await;
    }
    unit.check_version(standard.id, standard.version)?;
    let change = standard.replace(categories);
    unit.updated(Tracked::create((standard, change))?).await
}
