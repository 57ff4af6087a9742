//! The routes under `/api`.

mod applications;
mod candidates;
mod interviews;
mod openings;
mod privacy;
mod sample;
mod stages;

use service_host::Routes;

pub fn routes() -> Routes {
    let records = openings::routes()
        .merge(candidates::routes())
        .merge(applications::routes());
    records
        .merge(interviews::routes())
        .merge(stages::routes())
        .merge(privacy::routes())
        .merge(sample::routes())
}
