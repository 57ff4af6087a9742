//! The routes under `/api/applications`, except those of the hire.

mod interviews;
mod records;
mod stages;

use service_host::Routes;

pub fn routes() -> Routes {
    records::routes()
        .merge(interviews::routes())
        .merge(stages::routes())
}
