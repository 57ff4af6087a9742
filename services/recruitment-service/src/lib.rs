//! The recruitment service: openings, candidates and their applications, up to the hire.

mod api;
mod db;
pub mod domain;
mod erasing;
mod handlers;
mod recovery;
mod schedule;

use service_host::{Access, Service};
use shared_kernel::TenantPolicy;

pub fn service() -> Service {
    Service {
        name: contracts::RECRUITMENT.service,
        about: "Openings, candidates and applications, up to the hire",
        port: 8082,
        topic: contracts::RECRUITMENT.topic,
        tenants: TenantPolicy::Required,
        access: Access {
            writer: "recruiter",
            readers: &[],
        },
        migrations: migrations::RECRUITMENT,
        catalog: contracts::catalog(),
        routes: api::routes,
        handlers: handlers::register,
        scheduled: Some(|scheduler| Box::pin(schedule::follow_erasures(scheduler))),
    }
}
