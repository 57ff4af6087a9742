//! What runs a StaffRelay service: settings, start-up, background work, the router and its
//! documents.
//!
//! A service describes itself in a [`Service`] and calls [`Service::run`]. The relay is started
//! here, so no service can be built without it. What routes and handlers need of `web` and `sheet`
//! is offered here too.

mod alone;
mod background;
mod broker;
mod cleaning;
mod data_key;
mod database;
mod docs;
mod front_door;
mod handlers;
mod jobs;
mod process;
mod producers;
mod router;
mod run;
mod scheduler;
mod service;
mod settings;
mod telemetry;

pub use alone::Alone;
pub use api_types::common::{
    Created, Empty, Erasure, ErasureRequest, HistoryEntry, Page, Trail, Warning, Warnings,
};
pub use background::{Background, OwnSettings};
pub use handlers::{Batch, Handlers};
pub use operations::Recovery;
pub use producers::Producers;
pub use scheduler::Scheduler;
pub use service::{INTEGRATION_SERVICE, Service};
pub use settings::{AuthMode, LogFormat, duration, http_url, positive_duration};
pub use web::{
    Access, Answer, AnsweringUnit as Unit, App, DirectoryReader, EraseCommand, Id, Listing, PathId,
    PlaceBy, PrivacyReader, PrivateReader, Problem, Query, Reader, Reply, Routes, Success,
    auth::Caller, command::Command, erasure_from,
};

/// Imports and exports.
pub mod sheet {
    pub use ::sheet::{
        Cells, Column, Directory, Form, Found, Layout, Unclear, damage, is_placeholder, names,
        plain, shown,
    };
    pub use api_types::imports::{
        ExportOptions, FileOutline, ImportOptions, ImportProgress, ImportReport, LayoutOptions,
        MissingEmployee, SheetOption, WorkbookFile,
    };
    pub use web::{Columns, Export, FileRows, Import, Outcome, Subject, Values};
}
