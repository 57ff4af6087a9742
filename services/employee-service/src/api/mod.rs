//! The routes under `/api/employees`, `/api/plans` and `/api/reports`.

mod files;
mod lifecycle;
mod list;
mod past;
mod plans;
mod records;

use service_host::Routes;

pub fn routes() -> Routes {
    let employees = records::routes().merge(list::routes()).merge(lifecycle::routes()).merge(files::routes());
    employees.merge(plans::routes()).merge(past::routes())
}
