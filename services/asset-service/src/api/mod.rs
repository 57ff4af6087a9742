//! The routes under `/api`.

mod assets;
mod custody;
mod files;
mod holdings;
mod outstanding;
mod privacy;
mod requests;
mod starter_kit;
mod stock;

use service_host::Routes;

pub fn routes() -> Routes {
    assets::routes()
        .merge(custody::routes())
        .merge(files::routes())
        .merge(holdings::routes())
        .merge(stock::routes())
        .merge(outstanding::routes())
        .merge(privacy::routes())
        .merge(requests::routes())
        .merge(starter_kit::routes())
}
