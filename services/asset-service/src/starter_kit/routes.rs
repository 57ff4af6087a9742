//! Showing and replacing the starter kit.

use api_types::assets::{self as api, NewStarterKit};
use service_host::{Answer, Command, Reader, Routes, Success};
use unit_of_work::{TenantScope, Tracked};
use utoipa_axum::routes;

use super::{model::StarterKit, queries};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(show, replace))
}

/// Show what joiners are ordered
#[utoipa::path(get, path = "/api/starter-kit", responses((status = 200, body = api::StarterKit)))]
async fn show(reader: Reader) -> Answer {
    Success::of(&queries::current(&reader).await?)
}

/// Set what joiners are ordered from now on
#[utoipa::path(
    put,
    path = "/api/starter-kit",
    request_body = NewStarterKit,
    responses((status = 200, body = api::StarterKit))
)]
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
