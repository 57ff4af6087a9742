//! What makes a StaffRelay service: settings, auth, the unit of work, problems, paging, diagnostics and telemetry.
//!
//! A service describes itself in a [`Service`] and calls [`Service::run`]. The relay is started here, so no
//! service can be built without it.

mod aggregate;
mod app;
mod auth;
mod broker;
mod console;
mod database;
mod diagnostics;
mod docs;
mod error;
mod handlers;
mod history;
mod http;
mod jobs;
mod run;
mod scope;
mod service;
mod settings;
pub mod sheet;
mod telemetry;
pub mod text;
mod unit;
pub mod values;

pub use aggregate::{Aggregate, Announcement, Tracked, announce};
pub use app::App;
pub use error::{Error, FieldError, Result};
pub use handlers::Handlers;
pub use history::HistoryEntry;
pub use http::{
    command::{Command, Empty},
    paging::{Listing, Page},
    problem::Problem,
    reader::{Id, Reader},
    reply::{Answer, Success},
};
pub use jobs::Scheduler;
pub use scope::{Scope, Tenant, any_of};
pub use service::{Access, Service};
pub use unit::Unit;

/// A service's business routes, with their OpenAPI description.
pub type Routes = utoipa_axum::router::OpenApiRouter<App>;
