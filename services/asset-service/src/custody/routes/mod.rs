//! The routes that change custody, and those that show it.

mod check_in;
mod check_out;
mod history;

use service_host::Routes;

pub fn routes() -> Routes {
    check_out::routes()
        .merge(check_in::routes())
        .merge(history::routes())
}
