//! The rules of `docs/architecture.md` about which code may use which. They need no server.

mod crate_dependencies;
mod import_cycles;
mod kernel_tables;
mod service_layers;
mod source;
mod workspace;
