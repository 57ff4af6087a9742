//! The employee service: who works here, from the first day to the last.
//!
//! # Features
//!
//! Each folder is a feature, and uses only features above it in this list.
//!
//! | Feature | What it does |
//! |---|---|
//! | `employees` | The record and the rules of an employment. Start here. |
//! | `directory` | The staff directory that everyone may see. |
//! | `reports` | Employments and the headcount. |
//! | `export` | Employees as a file. |
//! | `custody` | Who holds equipment, and when a leaver is cleared. |
//! | `plans` | Changes that count from another day. |
//! | `lifecycle` | Terminating, reinstating and the other actions, with what follows for others. |
//! | `hires` | What is stored about each of recruitment's hires. |
//! | `erasure` | Erasing a person, and showing them their data. |
//! | `hiring` | What a hire or its rescind does, and HR's decisions on held hires. |
//! | `schedule` | Applying starts, plans and last days when their day comes. |
//! | `recovery` | Healing after a restore or a discarded event. |
//! | `import` | Employees from a file. |
//! | `sample_data` | Removing the sample data. |
//!
//! Inside a feature, `model` has the rows, `rules` the decisions, `queries` the SQL and the locks,
//! `routes` the HTTP API, `handlers` the incoming events, and `jobs` the scheduled work. Requests
//! and answers are in `api_types::employees`.
//!
//! # Lock order
//!
//! 1. The tenant's org chart.
//! 2. Employees. Only the holder of the org chart locks more than one.
//! 3. Plans, held hires and addresses.

mod custody;
mod directory;
pub mod domain;
mod employees;
mod erasure;
mod export;
mod hires;
mod hiring;
mod import;
mod lifecycle;
mod plans;
mod recovery;
mod reports;
mod sample_data;
mod schedule;

use contracts::asset::{
    AssetAssigned, AssetLostOrDamaged, AssetRestored, AssetRetired, AssetReturned,
};
use service_host::{Access, Handlers, Routes, Service};

use self::{custody::handlers::custody_changed, employees::model::Employee};

const PORT: u16 = 8081;

pub fn service() -> Service {
    let name = contracts::EMPLOYEE.service;
    let access = Access {
        writer: "hr",
        readers: &["it", "viewer"],
    };

    Service::builder(name, PORT, access, contracts::catalog())
        .about("Employees, from their first day to their last")
        .migrations(migrations::EMPLOYEE)
        .routes(routes)
        .handlers(handlers)
        .recovery(recovery::recovery)
        .cleans::<Employee>()
        .scheduled(|scheduler| Box::pin(schedule::jobs::apply_due_changes(scheduler)))
        .needs_data_key()
        .build()
}

fn routes() -> Routes {
    employees::routes::routes()
        .merge(lifecycle::routes::routes())
        .merge(import::routes::routes())
        .merge(export::routes::routes())
        .merge(plans::routes::routes())
        .merge(hiring::routes::routes())
        .merge(reports::routes::routes())
        .merge(erasure::routes::routes())
        .merge(directory::routes::routes())
        .merge(sample_data::routes::routes())
}

fn handlers(handlers: Handlers) -> Handlers {
    handlers
        .on_batch(custody_changed::<AssetAssigned>)
        .on_batch(custody_changed::<AssetReturned>)
        .on_batch(custody_changed::<AssetLostOrDamaged>)
        .on_batch(custody_changed::<AssetRestored>)
        .on_batch(custody_changed::<AssetRetired>)
        .on(custody::handlers::custody_listed)
        .on(hiring::handlers::candidate_hired)
        .on(hiring::handlers::hire_rescinded)
        .on(erasure::handlers::candidate_erased)
        .on(erasure::handlers::erasure_reported)
        .on(custody::handlers::equipment_recovered)
        .on(custody::handlers::equipment_outstanding)
}
