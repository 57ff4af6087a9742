//! Waiting for a condition, and saying what was last seen if it never comes.

use std::{fmt::Debug, time::Duration};

use tokio::time::{Instant, sleep};

const PATIENCE: Duration = Duration::from_secs(90);

pub async fn wait_until_within<T: Debug>(
    patience: Duration,
    what: &str,
    mut look: impl AsyncFnMut() -> T,
    is_done: impl Fn(&T) -> bool,
) -> T {
    let started = Instant::now();
    loop {
        let seen = look().await;
        if is_done(&seen) {
            return seen;
        }
        assert!(
            started.elapsed() < patience,
            "gave up waiting for {what}; last saw {seen:#?}"
        );
        sleep(
            (started.elapsed() / 10).clamp(Duration::from_millis(10), Duration::from_millis(200)),
        )
        .await;
    }
}

pub async fn wait_until<T: Debug>(
    what: &str,
    look: impl AsyncFnMut() -> T,
    is_done: impl Fn(&T) -> bool,
) -> T {
    wait_until_within(PATIENCE, what, look, is_done).await
}

pub async fn wait_for<T: Debug + PartialEq<E>, E: Debug>(
    expected: E,
    look: impl AsyncFnMut() -> T,
) {
    wait_until(&format!("{expected:?}"), look, |seen| *seen == expected).await;
}
