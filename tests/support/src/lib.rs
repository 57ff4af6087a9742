//! Real servers for tests, with a database and broker names for each test, and a proxy that breaks
//! connections.

mod backup;
mod broker;
mod clock;
mod database;
mod isolation;
mod private;
mod proxy;
mod servers;
mod tap;
mod wait;

pub use broker::TestBroker;
pub use clock::{PostgresWithClock, faketime_library};
pub use database::TestDatabase;
pub use private::PrivateServers;
pub use proxy::{Link, Proxy};
pub use servers::free_port;
pub use tap::{Received, Tap};
pub use wait::{wait_for, wait_until, wait_until_within};
