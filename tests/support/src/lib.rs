//! Real servers for tests, with a database and broker names for each test, and a proxy that breaks
//! connections.

mod backup;
mod broker;
mod clock;
mod database;
mod private;
mod proxy;
mod servers;
mod wait;

pub use broker::{Received, Tap, TestBroker};
pub use clock::{PostgresWithClock, faketime_library};
pub use database::TestDatabase;
pub use private::PrivateServers;
pub use proxy::{Link, Proxy};
pub use servers::free_port;
pub use wait::{wait_for, wait_until, wait_until_within};

fn unique_name() -> String {
    format!("test_{}", uuid::Uuid::now_v7().simple())
}

/// Runs clean-up from `Drop`, where the test's own runtime cannot be waited on.
fn clean_up<F: Future<Output = anyhow::Result<()>>>(work: impl FnOnce() -> F + Send) {
    let run = || {
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()?;
        runtime.block_on(async {
            tokio::time::timeout(std::time::Duration::from_secs(30), work()).await?
        })
    };
    if let Ok(Err(error)) = std::thread::scope(|scope| scope.spawn(run).join()) {
        eprintln!("could not clean up after a test: {error:#}");
    }
}
