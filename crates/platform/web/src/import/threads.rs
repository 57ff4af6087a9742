//! The threads on which imports run.
//!
//! The allocator keeps freed memory for the thread that asked for it. An import that moved among
//! the runtime's threads would leave its memory behind on each, so a replica would need more of it
//! the more cores it has.

use std::{sync::OnceLock, time::Duration};

use tokio::{
    runtime::{Builder, Handle, Runtime},
    sync::oneshot,
};
use tracing::{Instrument, Span};
use unit_of_work::Error;

use crate::{capacity::MAX_CONCURRENT_IMPORTS, problem::Problem};

const FOR_EVER: Duration = Duration::from_secs(100 * 365 * 24 * 60 * 60);

/// Only its pool of blocking threads is used.
fn pool() -> std::io::Result<&'static Runtime> {
    static POOL: OnceLock<Runtime> = OnceLock::new();
    if let Some(pool) = POOL.get() {
        return Ok(pool);
    }

    let built = Builder::new_current_thread()
        .max_blocking_threads(MAX_CONCURRENT_IMPORTS)
        .thread_keep_alive(FOR_EVER)
        .thread_name("import")
        .build()?;

    // Another request may have built one meanwhile. A runtime cannot simply be dropped here, since
    // that blocks.
    if let Err(spare) = POOL.set(built) {
        spare.shutdown_background();
    }
    pool()
}

/// Runs work that may block. If the caller is dropped, the work ends at its next wait.
pub(super) async fn run<T: Send + 'static>(
    work: impl AsyncFnOnce() -> Result<T, Problem> + Send + 'static,
) -> Result<T, Problem> {
    let runtime = Handle::current();
    let span = Span::current();
    // The sender is dropped with this future, which wakes the receiver.
    let (_caller, caller_dropped) = oneshot::channel::<()>();

    let block_on_work = move || {
        runtime.block_on(async {
            tokio::select! {
                biased;
                _ = caller_dropped => Err(Problem::busy("the request has ended")),
                result = work().instrument(span) => result,
            }
        })
    };
    let pool = pool().map_err(|error| Error::Internal(error.into()))?;
    let joined = pool.spawn_blocking(block_on_work).await;
    joined.map_err(|error| Error::Internal(error.into()))?
}
