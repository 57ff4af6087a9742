//! The employee service: who works here, from the first day to the last.

mod api;
mod custody;
mod db;
pub mod domain;
mod erasing;
mod export;
mod handlers;
mod hiring;
mod import;
mod planning;
mod recovery;
mod schedule;

use service_host::{Access, Service};
use shared_kernel::TenantPolicy;

pub fn service() -> Service {
    Service {
        name: contracts::EMPLOYEE.service,
        about: "Employees, from their first day to their last",
        port: 8081,
        topic: contracts::EMPLOYEE.topic,
        tenants: TenantPolicy::Required,
        access: Access {
            writer: "hr",
            readers: &["it", "viewer"],
        },
        migrations: migrations::EMPLOYEE,
        catalog: contracts::catalog(),
        routes: api::routes,
        handlers: handlers::register,
        scheduled: Some(|scheduler| Box::pin(schedule::turn_dates_over(scheduler))),
    }
}
