//! The routes under `/api/employees`.

mod files;
mod lifecycle;
mod records;

use service_host::Routes;

pub fn routes() -> Routes {
    records::routes().merge(lifecycle::routes()).merge(files::routes())
}
