//! The routes under `/api/events` and `/api/webhooks`, and a person's own data.

mod actions;
mod feed;
mod privacy;
mod view;
mod webhooks;

use service_host::Routes;

pub fn routes() -> Routes {
    feed::routes().merge(webhooks::routes()).merge(actions::routes()).merge(privacy::routes())
}
