//! Waiting for a condition, and saying what was last seen if it never comes.

use std::{fmt::Debug, time::Duration};

use tokio::time::{Instant, sleep};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(90);
const MIN_POLL_INTERVAL: Duration = Duration::from_millis(10);
const MAX_POLL_INTERVAL: Duration = Duration::from_millis(200);

pub async fn wait_until_within<T: Debug>(
    timeout: Duration,
    what: &str,
    mut poll: impl AsyncFnMut() -> T,
    is_done: impl Fn(&T) -> bool,
) -> T {
    let started = Instant::now();
    loop {
        let seen = poll().await;
        if is_done(&seen) {
            return seen;
        }
        assert!(
            started.elapsed() < timeout,
            "gave up waiting for {what}; last saw {seen:#?}"
        );
        let interval = started.elapsed() / 10;
        sleep(interval.clamp(MIN_POLL_INTERVAL, MAX_POLL_INTERVAL)).await;
    }
}

pub async fn wait_until<T: Debug>(
    what: &str,
    poll: impl AsyncFnMut() -> T,
    is_done: impl Fn(&T) -> bool,
) -> T {
    wait_until_within(DEFAULT_TIMEOUT, what, poll, is_done).await
}

pub async fn wait_for<T: Debug + PartialEq<E>, E: Debug>(
    expected: E,
    poll: impl AsyncFnMut() -> T,
) {
    wait_until(&format!("{expected:?}"), poll, |seen| *seen == expected).await;
}
