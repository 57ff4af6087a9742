//! What every program that listens needs: an HTTP server, logs, metrics and a clean stop.
//!
//! It depends on no database and no broker. A program that only answers HTTP, such as the desk,
//! runs as a [`Standalone`]. The service host puts the same parts together itself, because it has
//! more to start and to stop.

mod hosts;
mod linger;
mod list;
pub mod process;
mod provider_client;
mod server;
mod settings;
mod standalone;
pub mod telemetry;

pub use hosts::AllowedHosts;
pub use linger::linger;
pub use list::list_entries;
pub use provider_client::{identity_provider_client, is_https_downgrade};
pub use server::{HttpServer, ServerOptions, ServerStatus};
pub use settings::{AuthMode, LogFormat, http_url};
pub use standalone::{Application, Standalone};
