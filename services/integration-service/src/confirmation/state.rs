//! Whether the database is confirmed, as this replica sees it.

use std::{
    sync::{
        Mutex, MutexGuard, PoisonError,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use chrono::{DateTime, Utc};
use service_host::{Problem, Scheduler};
use tokio::time::{Instant, sleep};
use unit_of_work::Result;

use super::{model::Links, queries};

/// How often the state is looked at while the database is unconfirmed.
pub const POLL_INTERVAL: Duration = Duration::from_millis(100);

/// A request waits this long for the confirmation, so that an ordinary start refuses none.
pub const REQUEST_TIMEOUT: Duration = Duration::from_secs(4);

/// The wait for the other producers after the first confirmation. They may know more, but one that
/// is away must not stop everything.
const OTHER_PRODUCERS_TIMEOUT: Duration = Duration::from_secs(3);

/// How far the confirmation has come, since the replica started or saw the database go back.
struct Progress {
    /// Tokens up to this one prove nothing.
    first_token: DateTime<Utc>,
    newest_token: DateTime<Utc>,
    first_confirmed_at: Option<Instant>,
    is_confirmed: bool,
}

impl Progress {
    fn new(token: DateTime<Utc>) -> Self {
        Self {
            first_token: token,
            newest_token: token,
            first_confirmed_at: None,
            is_confirmed: false,
        }
    }

    fn update(&mut self, links: &Links) {
        self.newest_token = self.newest_token.max(links.newest_token);

        let silent_count = links.not_heard_since(self.first_token).count();
        if silent_count < links.producers.len() {
            self.first_confirmed_at.get_or_insert_with(Instant::now);
        }

        let has_waited_enough = self
            .first_confirmed_at
            .is_some_and(|first| first.elapsed() > OTHER_PRODUCERS_TIMEOUT);
        if silent_count == 0 || has_waited_enough {
            self.is_confirmed = true;
        }
    }

    /// Why nothing may be sent or served, if that is so.
    fn obstacle(&self, links: &Links) -> Option<String> {
        if !links.resending.is_empty() {
            let producers = links.resending.join(", ");
            return Some(format!(
                "the database was restored, and waits for what it lost from {producers}"
            ));
        }
        if self.is_confirmed {
            return None;
        }

        let silent: Vec<&str> = links
            .not_heard_since(self.first_token)
            .map(|link| link.producer.as_str())
            .collect();
        let producers = silent.join(", ");
        Some(format!(
            "the database is not yet confirmed to be current; no word has come from {producers}"
        ))
    }
}

/// What one reading of the database has shown.
pub struct Snapshot {
    pub links: Links,
    pub first_token: DateTime<Utc>,

    /// Why nothing may be sent or served.
    pub obstacle: Option<String>,
}

pub struct Confirmation {
    scheduler: Scheduler,
    progress: Mutex<Option<Progress>>,

    /// Whether the last reading found no obstacle.
    was_given: AtomicBool,
}

impl Confirmation {
    pub(super) fn new(scheduler: Scheduler) -> Self {
        Self {
            scheduler,
            progress: Mutex::default(),
            was_given: AtomicBool::new(false),
        }
    }

    /// Whether events could leave the database when it was last read. It costs no query.
    pub fn was_given(&self) -> bool {
        self.was_given.load(Ordering::SeqCst)
    }

    /// Whether events may leave the database at this moment.
    pub async fn holds(&self) -> Result<bool> {
        Ok(self.refresh().await?.obstacle.is_none())
    }

    /// For a request that is about to read events.
    pub async fn wait(&self) -> Result<(), Problem> {
        let deadline = Instant::now() + REQUEST_TIMEOUT;
        while !self.was_given() && Instant::now() < deadline {
            sleep(POLL_INTERVAL).await;
        }

        if self.was_given() {
            return Ok(());
        }
        self.require().await
    }

    /// For a request that has read events. The database may have been restored while it waited for
    /// a connection.
    pub async fn require(&self) -> Result<(), Problem> {
        let Some(obstacle) = self.refresh().await?.obstacle else {
            return Ok(());
        };
        let message = format!("no event is given out yet: {obstacle}");
        Err(Problem::busy(message))
    }

    pub(super) async fn refresh(&self) -> Result<Snapshot> {
        // This is taken before the query, so that a concurrent refresh which finishes first is not
        // mistaken for a restore.
        let seen_before = self.newest_token_seen();
        let links = queries::links(self.scheduler.all_tenants()).await?;

        let snapshot = self.record(links, seen_before);
        self.was_given
            .store(snapshot.obstacle.is_none(), Ordering::SeqCst);
        Ok(snapshot)
    }

    fn newest_token_seen(&self) -> Option<DateTime<Utc>> {
        let progress = self.lock_progress();
        progress.as_ref().map(|progress| progress.newest_token)
    }

    fn record(&self, links: Links, seen_before: Option<DateTime<Utc>>) -> Snapshot {
        let mut guard = self.lock_progress();
        let has_gone_back = seen_before.is_some_and(|token| links.newest_token < token);
        if has_gone_back {
            *guard = None;
        }

        let progress = guard.get_or_insert_with(|| Progress::new(links.newest_token));
        progress.update(&links);
        Snapshot {
            first_token: progress.first_token,
            obstacle: progress.obstacle(&links),
            links,
        }
    }

    fn lock_progress(&self) -> MutexGuard<'_, Option<Progress>> {
        self.progress.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
