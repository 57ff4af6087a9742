//! The routes under `/api/openings`, `/api/candidates` and `/api/applications`.

mod applications;
mod candidates;
mod openings;
mod stages;

use service_host::Routes;

pub fn routes() -> Routes {
    openings::routes().merge(candidates::routes()).merge(applications::routes()).merge(stages::routes())
}
