//! Carries a rewind's healing through. Its rules are the functions in `sql/healing.sql`.

use std::{
    collections::{BTreeSet, HashSet},
    sync::Arc,
    time::Duration,
};

use async_trait::async_trait;
use chrono::{DateTime, Utc};
use sqlx::FromRow;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

use super::{PostgresStore, RewindStatus, timed};
use crate::{BoxError, Envelope, Error, Outbox, Task};

const POLL: Duration = Duration::from_secs(1);
const POLL_WHILE_HEALING: Duration = Duration::from_millis(100);
/// Two healers at once only repeat each other's events, so a step may outlast it.
const LEASE: Duration = Duration::from_secs(5);
const RESTATE_TIMEOUT: Duration = Duration::from_secs(60);
const BATCH: i32 = 256;

/// An aggregate of which a witness heard more than this database knows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, FromRow)]
#[non_exhaustive]
pub struct LostAggregate {
    /// As in its events.
    pub tenant_id: Option<i64>,
    /// As in its events.
    pub aggregate_id: Uuid,
}

/// An application's part in healing: it announces its present state, under versions from
/// [`version_floor`](PostgresStore::version_floor) up. Each call commits its own work, and may be
/// repeated.
#[async_trait]
pub trait Restater: Send + Sync + 'static {
    /// Announces these aggregates again, and gives those that do not exist.
    async fn restate(&self, lost: &[LostAggregate]) -> Result<Vec<LostAggregate>, BoxError>;

    /// Announces that these aggregates are gone, unless they exist by now. It is called once every
    /// witness has sent again what this database forgot. It gives those that cannot be decided yet,
    /// and is asked about them again.
    async fn void(&self, _lost: &[LostAggregate]) -> Result<Vec<LostAggregate>, BoxError> {
        Ok(Vec::new())
    }

    /// Announces the next few of all aggregates, where retention has purged the events that healing
    /// needs. It gives the place to go on after, or `None` at the end.
    async fn restate_page(&self, _after: Option<Uuid>) -> Result<Option<Uuid>, BoxError> {
        Ok(None)
    }

    /// Stages, under this correlation id, the present state that makes good an event which was
    /// discarded. If it stages nothing, the [disagreement](super::Disagreement) stays until an
    /// operator acknowledges it.
    async fn replace(&self, _discarded: &Envelope, _correlation_id: Uuid) -> Result<(), BoxError> {
        Ok(())
    }
}

struct NoState;

#[async_trait]
impl Restater for NoState {
    async fn restate(&self, _: &[LostAggregate]) -> Result<Vec<LostAggregate>, BoxError> {
        Ok(Vec::new())
    }
}

#[derive(FromRow)]
struct Unhealed {
    event_id: Uuid,
    #[sqlx(flatten)]
    aggregate: LostAggregate,
}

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
        let producers = Vec::new();
        let restater = Box::new(NoState);
        Self {
            outbox: outbox.clone(),
            store,
            producers,
            restater,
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
        let work = async {
            while self.task.observe(self.name_witnesses().await).is_none() {
                sleep(POLL).await;
            }
            let mut told = HashSet::new();
            loop {
                let rest = self.task.observe(self.step(&mut told).await);
                sleep(rest.unwrap_or(POLL)).await;
            }
        };
        stop.run_until_cancelled(async { tokio::join!(work, self.mend_disagreements_for_ever()) })
            .await;
    }

    async fn mend_disagreements_for_ever(&self) {
        let part = self.task.part("replacing discarded events");
        loop {
            match part.observe(self.store.mend_disagreements(self.restater.as_ref()).await) {
                Some(true) => self.outbox.wake(),
                _ => sleep(POLL).await,
            }
        }
    }

    async fn name_witnesses(&self) -> Result<(), Error> {
        let query =
            sqlx::query("SELECT outbox_configure_links($1, $2, $3)").bind(self.outbox.source());
        let query = query
            .bind(self.outbox.named_witnesses())
            .bind(&self.producers);
        timed(query.execute(self.store.pool())).await.map(drop)
    }

    /// Gives the time to rest.
    async fn step(&self, told: &mut HashSet<(Uuid, RewindStatus)>) -> Result<Duration, BoxError> {
        let mut open = self.store.rewinds().await?;
        open.retain(|rewind| rewind.is_open());
        for rewind in open
            .iter()
            .filter(|rewind| told.insert((rewind.id, rewind.status)))
        {
            let id = rewind.id;
            let status = rewind.status;
            let lost_after = rewind.lost_after_utc;
            tracing::warn!(%id, ?status, %lost_after, rewind.lost_event_count, "the database is not as its witnesses knew it");
        }
        let pool = self.store.pool();
        let lease =
            sqlx::query_scalar("SELECT outbox_lease_healing($1, $2)").bind(self.store.replica);
        if !timed::<bool, _>(lease.bind(LEASE.as_secs_f64()).fetch_one(pool)).await? {
            return Ok(POLL);
        }
        // Each goes on whatever the others do, so that one locked record holds up no more than it
        // must.
        let progress = [
            self.mend("Restate").await,
            self.mend("Void").await,
            self.restate_all().await,
        ];
        self.outbox.wake();
        if progress
            .into_iter()
            .collect::<Result<Vec<bool>, _>>()?
            .contains(&true)
        {
            return Ok(Duration::ZERO);
        }
        timed(
            sqlx::query("SELECT outbox_finish_healing($1)")
                .bind(self.outbox.source())
                .execute(pool),
        )
        .await?;
        Ok(POLL_WHILE_HEALING)
    }

    /// True if there was anything to do.
    async fn mend(&self, step: &str) -> Result<bool, BoxError> {
        let query = sqlx::query_as("SELECT * FROM outbox_unhealed_events($1, $2)")
            .bind(step)
            .bind(BATCH);
        let events: Vec<Unhealed> = timed(query.fetch_all(self.store.pool())).await?;
        if events.is_empty() {
            return Ok(false);
        }
        let lost = Vec::from_iter(
            events
                .iter()
                .map(|event| event.aggregate)
                .collect::<BTreeSet<_>>(),
        );
        let left = restating(if step == "Void" {
            self.restater.void(&lost)
        } else {
            self.restater.restate(&lost)
        })
        .await?;
        let ids = |is_left: bool| -> Vec<Uuid> {
            let chosen = events
                .iter()
                .filter(|event| left.contains(&event.aggregate) == is_left);
            chosen.map(|event| event.event_id).collect()
        };
        let note = sqlx::query("SELECT outbox_record_healed($1, $2)")
            .bind(ids(false))
            .bind(ids(true));
        timed(note.execute(self.store.pool())).await?;
        Ok(true)
    }

    async fn restate_all(&self) -> Result<bool, BoxError> {
        let due = sqlx::query_as("SELECT * FROM outbox_due_restatement()")
            .fetch_optional(self.store.pool());
        let Some((since, after)): Option<(DateTime<Utc>, Option<Uuid>)> = timed(due).await? else {
            return Ok(false);
        };
        let last = restating(self.restater.restate_page(after)).await?;
        timed(
            sqlx::query("SELECT outbox_record_restated($1, $2)")
                .bind(since)
                .bind(last)
                .execute(self.store.pool()),
        )
        .await?;
        Ok(true)
    }
}

/// On a half-open connection the application's work would never end.
pub(super) async fn restating<T>(
    work: impl Future<Output = Result<T, BoxError>>,
) -> Result<T, BoxError> {
    let late = |_| format!("announcing records took over {RESTATE_TIMEOUT:?}");
    timeout(RESTATE_TIMEOUT, work).await.map_err(late)?
}
