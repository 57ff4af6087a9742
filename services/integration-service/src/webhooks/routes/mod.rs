//! The routes under `/api/webhooks`.

mod actions;
mod answers;
mod endpoints;
mod test_event;

use service_host::Routes;

pub fn routes() -> Routes {
    endpoints::routes()
        .merge(actions::routes())
        .merge(test_event::routes())
}
