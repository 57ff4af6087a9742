//! Progress on standard error: a line that redraws on a terminal, and a new line now and then in a
//! log.

use std::time::Duration;

use indicatif::ProgressBar;
use tokio::time::{Instant, interval_at};

const TICK: Duration = Duration::from_millis(200);
const TICKS_PER_LOG_LINE: u32 = 15;

/// Runs `work`, and shows what `message` gives for as long as it lasts. Quick work shows nothing.
pub async fn during<T>(message: impl Fn() -> String, work: impl Future<Output = T>) -> T {
    let started = Instant::now();
    let spinner = ProgressBar::new_spinner();
    let mut ticker = interval_at(started + TICK, TICK);
    let mut ticks = 0;
    let mut work = std::pin::pin!(work);

    loop {
        tokio::select! {
            outcome = &mut work => {
                spinner.finish_and_clear();
                return outcome;
            }
            _ = ticker.tick() => ticks += 1,
        }

        let line = format!("{} ({} s)", message(), started.elapsed().as_secs());
        if !spinner.is_hidden() {
            spinner.set_message(line);
        } else if ticks % TICKS_PER_LOG_LINE == 0 {
            eprintln!("{line}");
        }
    }
}
