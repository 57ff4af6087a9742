//! What a service shows its operators: diagnostics and repairs, health, metrics and the console.

mod audit;
pub mod console;
mod descriptions;
mod disagreements;
mod filters;
mod flows;
mod health;
mod inbox;
mod messaging;
mod monitor;
mod once;
mod operator;
mod outbox;
mod peers;
mod recovery;
mod rewinds;
mod state;
mod tasks;
mod whoami;
mod writable;

pub use health::while_starting;
pub use messaging::Messaging;
pub use monitor::{Monitor, SAMPLE_INTERVAL};
pub use once::repair_once;
pub use peers::forward_to_peer;
pub use recovery::{Recovery, Republisher};
pub use state::Operations;
use utoipa_axum::routes;
pub use writable::{Unwritable, check_writable};

/// The routes under `/diagnostics` and `/health`, `/metrics` and `/whoami`.
pub fn routes(operations: Operations) -> web::Routes {
    let diagnostics = outbox::routes()
        .merge(inbox::routes())
        .routes(routes!(flows::flow))
        .routes(routes!(tasks::list));
    let diagnostics =
        diagnostics.merge(rewinds::routes(&operations.messaging.republisher.recovery));
    let diagnostics = diagnostics.merge(disagreements::routes());
    let diagnostics = diagnostics
        .routes(routes!(peers::list))
        .routes(routes!(audit::list));
    diagnostics
        .routes(routes!(whoami::whoami))
        .merge(health::routes())
        .with_state(operations)
}
