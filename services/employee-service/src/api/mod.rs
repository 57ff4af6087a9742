//! The routes under `/api`.

mod audience;
mod directory;
mod files;
mod held_hires;
mod lifecycle;
mod list;
mod past;
mod plans;
mod privacy;
mod records;
mod sample;

use service_host::Routes;

pub fn routes() -> Routes {
    records::routes()
        .merge(list::routes())
        .merge(lifecycle::routes())
        .merge(files::routes())
        .merge(plans::routes())
        .merge(held_hires::routes())
        .merge(past::routes())
        .merge(privacy::routes())
        .merge(directory::routes())
        .merge(sample::routes())
}
