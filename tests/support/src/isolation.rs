//! What keeps tests apart on shared servers: unique names, and clean-up when a test ends.

use std::time::Duration;

const CLEAN_UP_TIMEOUT: Duration = Duration::from_secs(30);

pub(crate) fn unique_name() -> String {
    format!("test_{}", uuid::Uuid::now_v7().simple())
}

/// Runs clean-up from `Drop`, where the test's own runtime cannot be waited on.
pub(crate) fn clean_up<F: Future<Output = anyhow::Result<()>>>(work: impl FnOnce() -> F + Send) {
    let run = || {
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()?;
        runtime.block_on(async { tokio::time::timeout(CLEAN_UP_TIMEOUT, work()).await? })
    };

    let outcome = std::thread::scope(|scope| scope.spawn(run).join());
    if let Ok(Err(error)) = outcome {
        eprintln!("could not clean up after a test: {error:#}");
    }
}
