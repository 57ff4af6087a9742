//! The routes that change custody, and those that show it.

mod check_out;
mod history;
mod status_changes;

use service_host::Routes;

pub fn routes() -> Routes {
    check_out::routes()
        .merge(status_changes::routes())
        .merge(history::routes())
}
