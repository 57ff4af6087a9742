//! An HTTP/1 server that slow or silent clients cannot exhaust.
//!
//! It differs from `axum::serve` in three ways:
//!
//! - Its router can be replaced. A service listens at once, answers 503 while it waits for its
//!   database, and then switches to its real routes. Open connections stay open.
//! - Each connection has timeouts (`connection`), and their number has a limit (`limiter`).
//! - It stops in stages. It accepts no more connections, and waits for the requests in flight. Any
//!   that outlast the grace period are aborted, and answered with 503.

mod connection;
mod limiter;
mod listener;
mod status;

pub use self::{
    listener::{HttpServer, ServerOptions},
    status::ServerStatus,
};
