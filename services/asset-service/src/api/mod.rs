//! The routes under `/api/assets`, `/api/asset-requests` and `/api/starter-kit`.

mod assets;
mod custody;
mod files;
mod requests;
mod starter_kit;

use service_host::Routes;

pub fn routes() -> Routes {
    assets::routes()
        .merge(custody::routes())
        .merge(files::routes())
        .merge(requests::routes())
        .merge(starter_kit::routes())
}
