//! A service's connections to PostgreSQL.
//!
//! sqlx alone connects to one host, and waits for ever on a half-open connection. These modules add
//! what a service needs to live through a failover:
//!
//! - `url`, `parameters` and `tls_parameters` read `DATABASE_URL` as libpq does.
//! - `host` gives each host its connection options. Where `sslrootcert` is set, they lead through a
//!   `tunnel`, which trusts only that `authority`.
//! - `primary` finds the host that can be written, and points the pools at it.
//! - `pool` builds a pool that drops bad connections. `idle` keeps sqlx from pinging them.
//! - `clock` keeps the process on the database's time.
//! - `databases` puts these together, and migrates.

mod authority;
mod clock;
mod databases;
mod given;
mod host;
mod idle;
mod local_socket;
mod parameters;
mod pool;
mod primary;
mod tls_parameters;
mod tunnel;
mod url;

pub(crate) use self::databases::{Databases, Stores};
