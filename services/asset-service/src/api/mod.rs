//! The routes under `/api/assets`, `/api/asset-requests`, `/api/starter-kit`, `/api/employees` and `/api/reports`.

mod assets;
mod custody;
mod files;
mod outstanding;
mod privacy;
mod requests;
mod starter_kit;

use service_host::Routes;

pub fn routes() -> Routes {
    assets::routes()
        .merge(custody::routes())
        .merge(files::routes())
        .merge(outstanding::routes())
        .merge(privacy::routes())
        .merge(requests::routes())
        .merge(starter_kit::routes())
}
