//! The routes under `/api`.

mod assets;
mod custody;
mod custody_history;
mod duplicates;
mod files;
mod holdings;
mod outstanding;
mod privacy;
mod requests;
mod sample;
mod starter_kit;
mod stock;

use service_host::Routes;

pub fn routes() -> Routes {
    assets::routes()
        .merge(custody::routes())
        .merge(custody_history::routes())
        .merge(duplicates::routes())
        .merge(files::routes())
        .merge(holdings::routes())
        .merge(stock::routes())
        .merge(outstanding::routes())
        .merge(privacy::routes())
        .merge(requests::routes())
        .merge(sample::routes())
        .merge(starter_kit::routes())
}
