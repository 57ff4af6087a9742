//! Runs a step of background work again and again. A step returns whether more is due at once.

use std::time::Duration;

use shared_kernel::Task;
use tokio::time::{sleep, timeout};
use unit_of_work::{Error, Result};

const STEP_TIMEOUT: Duration = Duration::from_secs(60);

/// A failed task shows as Failing until its next try, so that must come soon.
const MAX_RETRY_DELAY: Duration = Duration::from_secs(2);

/// Repeats a step for ever, and reports each result to `task`.
pub(crate) async fn repeat<F: Future<Output = Result<bool>>>(
    task: &Task,
    interval: Duration,
    step: impl Fn() -> F,
) {
    loop {
        // With anyhow, the task's message includes the error's causes.
        let result = step().await.map_err(anyhow::Error::from);
        match task.observe(result) {
            Some(true) => {}
            Some(false) => sleep(interval).await,
            None => sleep(interval.min(MAX_RETRY_DELAY)).await,
        }
    }
}

/// Without a timeout, a step on a half-open connection would never end.
pub(crate) async fn with_timeout(step: impl Future<Output = Result<bool>>) -> Result<bool> {
    match timeout(STEP_TIMEOUT, step).await {
        Ok(result) => result,
        Err(_) => Err(Error::Internal(
            format!("a step took over {STEP_TIMEOUT:?}").into(),
        )),
    }
}
