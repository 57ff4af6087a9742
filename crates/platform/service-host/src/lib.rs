//! What runs a StaffRelay service: settings, start-up, background work, the router and its
//! documents.
//!
//! A service describes itself with [`Service::builder`] and calls [`Service::run`]. The relay is
//! started here, so no service can be built without it. What routes and handlers need of `web` and
//! `sheet` is offered here too.
//!
//! To learn how a service starts and stops, read `replica.rs`. `router.rs` shows what a request
//! passes on its way to a route, and `handlers.rs` how an event reaches its handler.

mod background;
mod broker;
mod builder;
mod cleaning;
mod data_key;
mod database;
mod docs;
mod handlers;
mod jobs;
mod own_settings;
mod producers;
mod repeat;
mod replica;
mod router;
mod run;
mod scheduler;
mod service;
mod settings;
mod sql;
mod telemetry;
mod workers;

pub use api_types::common::{
    Created, Empty, Erasure, ErasureRequest, HistoryEntry, Page, Trail, Warning, Warnings,
};
pub use background::Background;
pub use builder::ServiceBuilder;
pub use handlers::{Batch, Handlers};
pub use operations::Recovery;
pub use own_settings::OwnSettings;
pub use producers::Producers;
pub use scheduler::Scheduler;
pub use service::{INTEGRATION_SERVICE, Service};
pub use settings::{duration, positive_duration};
pub use web::{
    Access, Answer, AnsweringUnit as Unit, App, DirectoryReader, EraseCommand, Id, Listing, PathId,
    PrivacyReader, PrivateReader, Problem, Query, Reader, Reply, Routes, SortCursor, Success,
    auth::Caller, command::Command, erasure_from,
};

/// Imports and exports.
pub mod sheet {
    pub use ::sheet::{
        Cells, Column, Directory, Form, Found, Layout, MatchError, damage, is_placeholder, names,
        plain, shown,
    };
    pub use api_types::imports::{
        ExportOptions, FileOutline, ImportOptions, ImportProgress, ImportReport, LayoutOptions,
        MissingEmployee, SheetOption, WorkbookFile,
    };
    pub use web::{ChangedRecord, Columns, Export, FileRows, Import, RowOutcome, Values};
}
