//! Progress on standard error: a line that redraws on a terminal, and a new line now and then in a
//! log.

use std::time::Duration;

use indicatif::ProgressBar;
use tokio::time::{Instant, interval_at};

const REDRAW: Duration = Duration::from_millis(200);
const LOG_EVERY: u32 = 15;

/// Runs `work`, and shows what `words` says for as long as it lasts. Quick work shows nothing.
pub async fn during<T>(words: impl Fn() -> String, work: impl Future<Output = T>) -> T {
    let started = Instant::now();
    let line = ProgressBar::new_spinner();
    let mut redraws = interval_at(started + REDRAW, REDRAW);
    let mut work = std::pin::pin!(work);
    let mut count = 0;
    loop {
        tokio::select! {
            done = &mut work => {
                line.finish_and_clear();
                return done;
            }
            _ = redraws.tick() => count += 1,
        }
        let message = format!("{} ({} s)", words(), started.elapsed().as_secs());
        if !line.is_hidden() {
            line.set_message(message);
        } else if count % LOG_EVERY == 0 {
            eprintln!("{message}");
        }
    }
}
