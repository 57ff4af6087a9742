//! The operator's HTTP routes. Those under `/diagnostics` span all tenants, and need the `operator`
//! role.

mod audit;
mod disagreements;
mod filters;
mod flows;
mod health;
mod inbox;
mod outbox;
mod peers;
mod rewinds;
mod tasks;
mod whoami;

pub use health::while_starting;
use utoipa_axum::routes;

use crate::state::Operations;

/// The routes under `/diagnostics` and `/health`, `/metrics` and `/whoami`.
pub fn routes(operations: Operations) -> web::Routes {
    outbox::routes()
        .merge(inbox::routes())
        .routes(routes!(flows::flow))
        .routes(routes!(tasks::list))
        .merge(rewinds::routes(&operations.messaging.republisher.recovery))
        .merge(disagreements::routes())
        .routes(routes!(peers::list))
        .routes(routes!(audit::list))
        .routes(routes!(whoami::whoami))
        .merge(health::routes())
        .with_state(operations)
}
