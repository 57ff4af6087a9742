//! The routes under `/api/employees`, `/api/directory`, `/api/plans` and `/api/reports`.

mod directory;
mod files;
mod lifecycle;
mod list;
mod past;
mod plans;
mod privacy;
mod records;

use service_host::Routes;

pub fn routes() -> Routes {
    let employees = records::routes().merge(list::routes()).merge(lifecycle::routes()).merge(files::routes());
    employees.merge(plans::routes()).merge(past::routes()).merge(privacy::routes()).merge(directory::routes())
}
