//! What becomes of dead letters after they are stored.
//!
//! A dead letter is *released* for replay in the store: by an operator, through any replica; by the
//! [`RetryTimer`]; or because its type has got a handler. The [`Replayer`] polls for released
//! letters and runs them. The [`ChangeReporter`] tells the producers of outcomes that have changed.

use std::time::Duration;

use tokio::time::{Instant, sleep, sleep_until};

use super::{
    context::Context, handling, in_flight::InFlight, reporter::Reporter, retry::RetryReason,
    scheduler::Scheduler,
};
use crate::{backoff::Backoff, error::Error, store::InboxStore};

const POLL_INTERVAL: Duration = Duration::from_millis(500);
const MAX_RETRY_POLL_INTERVAL: Duration = Duration::from_secs(5);
/// How often to release the letters that lacked a handler. Once at the start is not enough: in a
/// rolling deploy, a replica without the handler may hold the queue for a while yet.
const UNHANDLED_POLL_INTERVAL: Duration = Duration::from_secs(30);
const PAGE_SIZE: usize = 100;

/// Releases the letters on which a handler failed, at growing intervals.
pub(super) struct RetryTimer<'a, S: InboxStore> {
    context: &'a Context<S>,
}

impl<'a, S: InboxStore> RetryTimer<'a, S> {
    pub fn new(context: &'a Context<S>) -> Self {
        Self { context }
    }

    pub async fn run(self) {
        let context = self.context;
        let first_wait = context.options.dead_letter_retry;
        if first_wait.is_zero() {
            return;
        }

        let part = context
            .consumer_task
            .part("looking for dead letters to retry");
        let pause = (first_wait / 10).clamp(POLL_INTERVAL, MAX_RETRY_POLL_INTERVAL);
        loop {
            sleep(pause).await;
            part.observe(
                context
                    .store
                    .retry_dead_letters(&context.name, first_wait)
                    .await,
            );
        }
    }
}

/// Runs released letters one at a time, so that they take a single connection from live events.
pub(super) struct Replayer<'a, S: InboxStore> {
    context: &'a Context<S>,
    scheduler: Scheduler,
    last_tag: u64,
}

impl<'a, S: InboxStore> Replayer<'a, S> {
    pub fn new(context: &'a Context<S>) -> Self {
        Self {
            context,
            scheduler: Scheduler::new(&context.options),
            last_tag: 0,
        }
    }

    pub async fn run(mut self) {
        let part = self.context.consumer_task.part("replaying");
        let mut release_unhandled_at = Instant::now();
        loop {
            if release_unhandled_at <= Instant::now() {
                self.release_unhandled().await;
                release_unhandled_at = Instant::now() + UNHANDLED_POLL_INTERVAL;
            }

            let has_finished_any = part.observe(self.replay_due().await).unwrap_or(false);
            let now = Instant::now();
            let next_poll = now + POLL_INTERVAL;
            if has_finished_any {
                // A replica that lacks the handler replays too. It gives up again the letters that
                // it gets to first, so they must soon be released again.
                release_unhandled_at = release_unhandled_at.min(next_poll);
            } else {
                let next_retry = self.scheduler.next_wakeup(now).unwrap_or(next_poll);
                sleep_until(next_retry.min(next_poll)).await;
            }
        }
    }

    /// Releases the letters that were given up for want of a handler which this replica has.
    async fn release_unhandled(&self) {
        let context = self.context;
        let part = context
            .consumer_task
            .part("looking for dead letters that now have a handler");
        let event_types = context.handlers.event_types();
        match context
            .store
            .replay_unhandled(&context.name, &event_types)
            .await
        {
            Ok(()) => part.clear_failure(),
            Err(error) => part.record_error(error),
        }
    }

    /// True if any letter has got a new outcome.
    async fn replay_due(&mut self) -> Result<bool, Error> {
        self.load_due().await?;

        let now = Instant::now();
        let mut has_finished_any = false;
        while let Some(mut group) = self.scheduler.next_group(now) {
            match handling::attempt(self.context, &mut group.messages).await {
                Ok(_) => {
                    self.scheduler.complete(group);
                    has_finished_any = true;
                }
                Err(reason) => {
                    self.scheduler.requeue(group, &reason);
                    if let RetryReason::Outage(error) = reason {
                        return Err(error);
                    }
                }
            }
        }
        Ok(has_finished_any)
    }

    /// Makes the scheduler hold just the letters that are released now.
    async fn load_due(&mut self) -> Result<(), Error> {
        let context = self.context;
        // The letters that wait in the scheduler are still due, and must not hide the rest.
        let max_held = usize::from(context.options.prefetch).max(PAGE_SIZE);
        let limit = (self.scheduler.waiting().len() + PAGE_SIZE).min(max_held);
        let due = context.store.due_replays(&context.name, limit).await?;

        self.scheduler
            .retain(|held| due.iter().any(|letter| letter.id == held.entry.event_id));
        for letter in due {
            let waiting = self.scheduler.waiting();
            if waiting.iter().all(|held| held.entry.event_id != letter.id) {
                self.last_tag += 1;
                self.scheduler
                    .add(InFlight::replayed(self.last_tag, letter));
            }
        }
        Ok(())
    }
}

/// Sends the receipts of outcomes that a replay or a discard has changed.
pub(super) struct ChangeReporter<'a, S: InboxStore> {
    context: &'a Context<S>,
    reporter: &'a Reporter,
}

impl<'a, S: InboxStore> ChangeReporter<'a, S> {
    pub fn new(context: &'a Context<S>, reporter: &'a Reporter) -> Self {
        Self { context, reporter }
    }

    pub async fn run(self) {
        let part = self.context.reporter_task.part("reporting repairs");
        loop {
            match part.observe(self.report_page().await) {
                Some(PAGE_SIZE) => {}
                Some(_) => sleep(POLL_INTERVAL).await,
                None => sleep(Backoff::RECONNECT.max).await,
            }
        }
    }

    /// Gives the number of reports.
    async fn report_page(&self) -> Result<usize, Error> {
        let context = self.context;
        context.broker.prepare(&[]).await?;
        let reports = context.store.due_reports(&context.name, PAGE_SIZE).await?;
        let count = reports.len();
        for report in reports {
            self.reporter.send_receipt(report.producer, report.receipt);
        }
        Ok(count)
    }
}
