//! The routes under `/api/openings`, `/api/candidates`, `/api/applications`, `/api/employees` and `/api/reports`.

mod applications;
mod candidates;
mod interviews;
mod openings;
mod privacy;
mod stages;

use service_host::Routes;

pub fn routes() -> Routes {
    let records = openings::routes().merge(candidates::routes()).merge(applications::routes());
    records.merge(interviews::routes()).merge(stages::routes()).merge(privacy::routes())
}
