//! The task that takes a rewind from Healing to Healed.
//!
//! [`crate::recovery`] explains how a rewind is noticed, and `sql/healing.sql` has the rules for
//! the steps. This module only asks the database what is due, has the application's [`Restater`] do
//! it, and records that. All progress is in the database, so any replica can take over at any time.
//!
//! The healer runs two loops side by side. One does rounds of healing, under a lease. The other
//! mends the disagreements that discarded events leave.

use std::{
    collections::{BTreeSet, HashSet},
    sync::Arc,
    time::Duration,
};

use chrono::{DateTime, Utc};
use sqlx::FromRow;
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

use super::{
    calls::timed,
    restater::{LostAggregate, NoState, Restater, with_restate_timeout},
    rewinds::RewindStatus,
    store::PostgresStore,
};
use crate::{
    error::{BoxError, Error},
    outbox::Outbox,
    task::Task,
};

const POLL_INTERVAL: Duration = Duration::from_secs(1);
const POLL_INTERVAL_WHILE_HEALING: Duration = Duration::from_millis(100);

/// Two healers at once only repeat each other's events, so a round may outlast its lease.
const LEASE: Duration = Duration::from_secs(5);

/// How many lost events one step takes in a round.
const BATCH_SIZE: i32 = 256;

/// What is to be done next for a lost event's aggregate.
#[derive(Clone, Copy)]
enum Step {
    Restate,
    Void,
}

impl Step {
    /// As the column `next_step` has it.
    fn as_str(self) -> &'static str {
        match self {
            Self::Restate => "Restate",
            Self::Void => "Void",
        }
    }
}

#[derive(FromRow)]
struct UnhealedEvent {
    event_id: Uuid,
    #[sqlx(flatten)]
    aggregate: LostAggregate,
}

/// A request to announce all present state, and how far that has come.
#[derive(FromRow)]
struct DueRestatement {
    since: DateTime<Utc>,
    after_id: Option<Uuid>,
}

/// The ids of the rewinds that have been logged, each with the statuses in which it was.
type LoggedRewinds = HashSet<(Uuid, RewindStatus)>;

/// Takes each rewind from Healing to Healed, and makes discarded events good.
///
/// Run one in every replica of a service that has witnesses.
pub struct Healer {
    outbox: Outbox,
    store: Arc<PostgresStore>,
    producers: Vec<String>,
    restater: Box<dyn Restater>,
    task: Task,
}

impl Healer {
    /// A healer that waits for the outbox's [witnesses](Outbox::witnesses), and announces no state.
    pub fn new(outbox: &Outbox, store: Arc<PostgresStore>) -> Self {
        Self {
            outbox: outbox.clone(),
            store,
            producers: Vec::new(),
            restater: Box::new(NoState),
            task: Task::new("healer"),
        }
    }

    /// Also waits for these producers: the [witnesses](crate::Consumer::witnesses) of the consumer
    /// that has the outbox's name.
    #[must_use]
    pub fn witnesses(mut self, producers: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.producers.extend(producers.into_iter().map(Into::into));
        self
    }

    /// Sets what announces the application's state.
    #[must_use]
    pub fn restater(mut self, restater: impl Restater) -> Self {
        self.restater = Box::new(restater);
        self
    }

    /// Shows how it fares while it runs.
    pub fn task(&self) -> Task {
        self.task.clone()
    }

    /// Runs, through any outage, until `stop` is cancelled.
    pub async fn run(self, stop: CancellationToken) {
        let both_loops = async { tokio::join!(self.healing_loop(), self.disagreement_loop()) };
        stop.run_until_cancelled(both_loops).await;
    }

    async fn healing_loop(&self) {
        while self.task.observe(self.configure_links().await).is_none() {
            sleep(POLL_INTERVAL).await;
        }

        let mut logged = LoggedRewinds::new();
        loop {
            let pause = self.task.observe(self.round(&mut logged).await);
            sleep(pause.unwrap_or(POLL_INTERVAL)).await;
        }
    }

    async fn disagreement_loop(&self) {
        let part = self.task.part("replacing discarded events");
        loop {
            let outcome = self.store.mend_disagreements(self.restater.as_ref()).await;
            let has_replaced = part.observe(outcome).unwrap_or(false);
            if has_replaced {
                self.outbox.wake();
            } else {
                sleep(POLL_INTERVAL).await;
            }
        }
    }

    /// Tells the database who the service's witnesses are.
    async fn configure_links(&self) -> Result<(), Error> {
        let query = sqlx::query("SELECT outbox_configure_links($1, $2, $3)")
            .bind(self.outbox.source())
            .bind(self.outbox.named_witnesses())
            .bind(&self.producers);
        timed(query.execute(self.store.pool())).await?;
        Ok(())
    }

    /// Does a batch of each step that is due, and gives the pause until the next round.
    async fn round(&self, logged: &mut LoggedRewinds) -> Result<Duration, BoxError> {
        self.log_open_rewinds(logged).await?;
        if !self.take_lease().await? {
            return Ok(POLL_INTERVAL);
        }

        // Each goes on even if another fails, so that one locked record holds up no more than it
        // must.
        let outcomes = [
            self.heal_batch(Step::Restate).await,
            self.heal_batch(Step::Void).await,
            self.restate_next_page().await,
        ];
        self.outbox.wake();

        let mut has_worked = false;
        for outcome in outcomes {
            has_worked |= outcome?;
        }
        if has_worked {
            return Ok(Duration::ZERO);
        }

        let finish = sqlx::query("SELECT outbox_finish_healing($1)").bind(self.outbox.source());
        timed(finish.execute(self.store.pool())).await?;
        Ok(POLL_INTERVAL_WHILE_HEALING)
    }

    /// Warns of each open rewind, once for each status that it has.
    async fn log_open_rewinds(&self, logged: &mut LoggedRewinds) -> Result<(), Error> {
        for rewind in self.store.rewinds().await? {
            if !rewind.is_open() {
                continue;
            }

            let is_news = logged.insert((rewind.id, rewind.status));
            if is_news {
                tracing::warn!(
                    id = %rewind.id,
                    status = ?rewind.status,
                    lost_after = %rewind.lost_after_utc,
                    rewind.lost_event_count,
                    "the database is not as its witnesses knew it"
                );
            }
        }
        Ok(())
    }

    /// False if there is nothing to heal, another replica is at it, or the database is Foreign.
    async fn take_lease(&self) -> Result<bool, Error> {
        let query = sqlx::query_scalar("SELECT outbox_lease_healing($1, $2)")
            .bind(self.store.replica)
            .bind(LEASE.as_secs_f64());
        timed(query.fetch_one(self.store.pool())).await
    }

    /// Restates or voids a batch of the aggregates that lost events. True if any were due.
    async fn heal_batch(&self, step: Step) -> Result<bool, BoxError> {
        let due = sqlx::query_as("SELECT * FROM outbox_unhealed_events($1, $2)")
            .bind(step.as_str())
            .bind(BATCH_SIZE);
        let events: Vec<UnhealedEvent> = timed(due.fetch_all(self.store.pool())).await?;
        if events.is_empty() {
            return Ok(false);
        }

        let distinct: BTreeSet<_> = events.iter().map(|event| event.aggregate).collect();
        let aggregates = Vec::from_iter(distinct);
        let call = match step {
            Step::Restate => self.restater.restate(&aggregates),
            Step::Void => self.restater.void(&aggregates),
        };
        let left_over = with_restate_timeout(call).await?;

        let mut finished = Vec::new();
        let mut to_void = Vec::new();
        for event in &events {
            if left_over.contains(&event.aggregate) {
                to_void.push(event.event_id);
            } else {
                finished.push(event.event_id);
            }
        }

        let record = sqlx::query("SELECT outbox_record_healed($1, $2)")
            .bind(finished)
            .bind(to_void);
        timed(record.execute(self.store.pool())).await?;
        Ok(true)
    }

    /// Announces a page of all present state, if that was asked for. True if it was.
    async fn restate_next_page(&self) -> Result<bool, BoxError> {
        let query = sqlx::query_as("SELECT * FROM outbox_due_restatement()");
        let due: Option<DueRestatement> = timed(query.fetch_optional(self.store.pool())).await?;
        let Some(due) = due else {
            return Ok(false);
        };

        let last_id = with_restate_timeout(self.restater.restate_page(due.after_id)).await?;

        let record = sqlx::query("SELECT outbox_record_restated($1, $2)")
            .bind(due.since)
            .bind(last_id);
        timed(record.execute(self.store.pool())).await?;
        Ok(true)
    }
}
