//! Who may call what: tokens, roles, tenants, origins, host names and stored secrets.

mod access;
mod cors;
mod data_key;
mod host_names;
mod providers;
mod tokens;
