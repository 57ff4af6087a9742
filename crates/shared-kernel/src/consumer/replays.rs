//! Retries dead letters, carries out replays and reports discards, whichever replica the operator
//! spoke to.

use std::time::Duration;

use tokio::time::{Instant, sleep, sleep_until};

use super::{Consumer, handling::Setback, reporter::Reporter, turns::Turns, work::Work};
use crate::{Error, backoff::Backoff, store::InboxStore};

const POLL: Duration = Duration::from_millis(500);
/// A deploy that adds a handler and no migration can roll, so a replica that lacks it may hold the
/// queue for a while yet.
const LOOK_FOR_NEWLY_KNOWN: Duration = Duration::from_secs(30);
const LONGEST_BETWEEN_RETRY_LOOKS: Duration = Duration::from_secs(5);
const BATCH: usize = 100;

impl<S: InboxStore> Consumer<S> {
    pub(super) async fn serve_operators(&self, reporter: &Reporter) {
        tokio::join!(
            self.replay_for_ever(),
            self.retry_for_ever(),
            self.report_changes_for_ever(reporter)
        );
    }

    async fn retry_for_ever(&self) {
        let first_wait = self.options.dead_letter_retry;
        if first_wait.is_zero() {
            return;
        }
        let part = self.task.part("looking for dead letters to retry");
        loop {
            sleep((first_wait / 10).clamp(POLL, LONGEST_BETWEEN_RETRY_LOOKS)).await;
            part.observe(self.store.retry_dead_letters(&self.name, first_wait).await);
        }
    }

    /// Replays the events that were given up for want of a handler which this replica has.
    async fn release_newly_known(&self) {
        let event_types: Vec<&str> = self.handlers.keys().copied().collect();
        let part = self
            .task
            .part("looking for dead letters that now have a handler");
        match self.store.replay_unhandled(&self.name, &event_types).await {
            Ok(()) => part.withdraw(),
            Err(error) => part.stumbled(error),
        }
    }

    /// One at a time, so that replays take a single connection from the live events.
    async fn replay_for_ever(&self) {
        let mut turns = Turns::new(&self.options);
        let mut last_tag = 0;
        let mut next_look = Instant::now();
        loop {
            if next_look <= Instant::now() {
                self.release_newly_known().await;
                next_look = Instant::now() + LOOK_FOR_NEWLY_KNOWN;
            }
            let replayed = self.replay(&mut turns, &mut last_tag).await;
            if self.task.part("replaying").observe(replayed) == Some(true) {
                // A replica that lacks the handler replays too, and gives up again those that it
                // gets to first.
                next_look = next_look.min(Instant::now() + POLL);
            } else {
                let now = Instant::now();
                sleep_until(turns.next_change(now).unwrap_or(now + POLL).min(now + POLL)).await;
            }
        }
    }

    /// True if any was finished.
    async fn replay(&self, turns: &mut Turns, last_tag: &mut u64) -> Result<bool, Error> {
        // Those that wait are still due, and must not hide the rest.
        let most =
            (turns.waiting().len() + BATCH).min(usize::from(self.options.prefetch).max(BATCH));
        let due = self.store.due_replays(&self.name, most).await?;
        turns.retain(|work| due.iter().any(|message| message.id == work.entry.event_id));
        for message in due {
            if turns
                .waiting()
                .iter()
                .all(|work| work.entry.event_id != message.id)
            {
                *last_tag += 1;
                turns.add(Work::replayed(*last_tag, message));
            }
        }
        let now = Instant::now();
        let mut finished = false;
        while let Some(mut group) = turns.take(now) {
            let outcome = self.try_once(&mut group.events).await;
            finished |= !turns.finish(group, outcome.as_ref().err()).is_empty();
            if let Err(Setback::Outage(error)) = outcome {
                return Err(error);
            }
        }
        Ok(finished)
    }

    async fn report_changes_for_ever(&self, reporter: &Reporter) {
        loop {
            match self
                .reporting
                .part("reporting repairs")
                .observe(self.report_changes(reporter).await)
            {
                Some(true) => {}
                Some(false) => sleep(POLL).await,
                None => sleep(Backoff::RECONNECT.max).await,
            }
        }
    }

    /// True if there may be more at once.
    async fn report_changes(&self, reporter: &Reporter) -> Result<bool, Error> {
        self.broker.prepare(&[]).await?;
        let reports = self.store.due_reports(&self.name, BATCH).await?;
        let more = reports.len() == BATCH;
        reports
            .into_iter()
            .for_each(|report| reporter.receipt(report.producer, report.receipt));
        Ok(more)
    }
}
