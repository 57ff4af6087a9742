//! The integration service: each tenant's events over HTTPS, as a feed to read and as webhooks.

mod api;
mod channels;
mod confirmation;
mod db;
mod domain;
mod handlers;
mod sending;
mod settings;
mod upkeep;
mod waiting;

use service_host::{Access, INTEGRATION_SERVICE, Service};
use shared_kernel::TenantPolicy;

pub use settings::Settings;

/// Run it with its [`Settings`].
pub fn service() -> Service {
    // It is optional, so the catalog that the producers have does not name it.
    let mut catalog = contracts::catalog();
    catalog.iter_mut().for_each(|event| {
        event.consumers = [event.consumers, &[INTEGRATION_SERVICE]].concat().leak()
    });
    Service {
        name: INTEGRATION_SERVICE,
        about: "Events over HTTPS: a feed and webhooks",
        port: 8090,
        topic: "integration",
        tenants: TenantPolicy::Required,
        access: Access {
            writer: domain::INTEGRATOR,
            readers: &["hr", "viewer", "it", "recruiter"],
        },
        migrations: migrations::INTEGRATION,
        catalog,
        routes: api::routes,
        handlers: |handlers| handlers.on_any(handlers::append),
        scheduled: None,
    }
}
