//! The asset service: equipment, who holds it and who needs it.

mod api;
mod custody_lists;
mod db;
pub mod domain;
mod export;
mod handlers;
mod import;
mod recovery;

use service_host::{Access, Service};
use shared_kernel::TenantPolicy;

pub fn service() -> Service {
    Service {
        name: contracts::ASSET.service,
        about: "Equipment, who holds it and who needs it",
        port: 8083,
        topic: contracts::ASSET.topic,
        tenants: TenantPolicy::PayloadOnly,
        access: Access {
            writer: "it",
            readers: &["viewer", "hr"],
        },
        migrations: migrations::ASSET,
        catalog: contracts::catalog(),
        routes: api::routes,
        handlers: handlers::register,
        scheduled: Some(|scheduler| Box::pin(custody_lists::list_stored_holders(scheduler))),
    }
}
