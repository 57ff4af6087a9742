//! Holds the feed and the webhooks back until a producer has confirmed that the database is
//! current.
//!
//! A restored database may have erased people and deleted endpoints again, and only the producers
//! can tell. Each holds the last token that this database gave it in a check. A producer confirms
//! the database by echoing a token that was made after the start: by then it has shown any token or
//! receipt that the database has forgotten.

use std::{
    collections::HashMap,
    sync::{
        Arc, Mutex, PoisonError,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use chrono::{DateTime, Utc};
use service_host::{Background, Problem, Producers, Scheduler};
use shared_kernel::Task;
use tokio::time::{Instant, sleep};
use unit_of_work::Result;

use crate::db::producers::{self, Links};

const POLL: Duration = Duration::from_millis(100);
const POLL_AT_REST: Duration = Duration::from_millis(500);
const ASK_AGAIN_AFTER: Duration = Duration::from_secs(2);
/// After the first confirmation. Another producer may know more, but one that is away must not stop
/// everything.
const WAIT_FOR_THE_OTHERS: Duration = Duration::from_secs(3);
/// A request waits this long, so that an ordinary start refuses none.
const PATIENCE: Duration = Duration::from_secs(4);

/// What this replica knows of the database, from its start or from when it saw the database go
/// back.
struct Knowledge {
    /// Tokens up to this one prove nothing.
    first_token: DateTime<Utc>,
    newest_token: DateTime<Utc>,
    first_confirmed_at: Option<Instant>,
    is_confirmed: bool,
}

impl Knowledge {
    fn new(token: DateTime<Utc>) -> Self {
        Self {
            first_token: token,
            newest_token: token,
            first_confirmed_at: None,
            is_confirmed: false,
        }
    }

    fn learn(&mut self, links: &Links) {
        self.newest_token = self.newest_token.max(links.newest_token);
        let silent = links.not_heard_since(self.first_token).count();
        if silent < links.producers.len() {
            self.first_confirmed_at.get_or_insert_with(Instant::now);
        }
        self.is_confirmed |= silent == 0
            || self
                .first_confirmed_at
                .is_some_and(|first| first.elapsed() > WAIT_FOR_THE_OTHERS);
    }
}

struct Finding {
    links: Links,
    first_token: DateTime<Utc>,
    /// Why nothing may be sent or served.
    doubt: Option<String>,
}

pub struct Confirmation {
    scheduler: Scheduler,
    knowledge: Mutex<Option<Knowledge>>,
    /// Whether the last look left no doubt.
    was_given: AtomicBool,
}

impl Confirmation {
    pub fn start(background: &mut Background) -> Arc<Self> {
        let confirmation = Arc::new(Self {
            scheduler: background.scheduler(),
            knowledge: Mutex::default(),
            was_given: AtomicBool::new(false),
        });
        background.share(Arc::clone(&confirmation));
        let seeker = Seeker::new(&confirmation, background.producers());
        let stopping = background.stopping();
        background.spawn("confirmation", async move |task| {
            stopping.run_until_cancelled(seeker.run(&task)).await;
        });
        confirmation
    }

    fn with_knowledge<T>(&self, work: impl FnOnce(&mut Option<Knowledge>) -> T) -> T {
        work(
            &mut self
                .knowledge
                .lock()
                .unwrap_or_else(PoisonError::into_inner),
        )
    }

    async fn look(&self) -> Result<Finding> {
        // This is read first, so that another look which overtakes this one is not taken for a
        // restore.
        let seen_before =
            self.with_knowledge(|knowledge| knowledge.as_ref().map(|known| known.newest_token));
        let links = producers::links(self.scheduler.all_tenants()).await?;
        let (first_token, is_confirmed) = self.with_knowledge(|knowledge| {
            knowledge.take_if(|_| Some(links.newest_token) < seen_before);
            let known = knowledge.get_or_insert_with(|| Knowledge::new(links.newest_token));
            known.learn(&links);
            (known.first_token, known.is_confirmed)
        });
        let doubt = if !links.resending.is_empty() {
            Some(format!(
                "the database was restored, and waits for what it lost from {}",
                links.resending.join(", ")
            ))
        } else if !is_confirmed {
            let silent = Vec::from_iter(
                links
                    .not_heard_since(first_token)
                    .map(|link| link.name.as_str()),
            )
            .join(", ");
            Some(format!(
                "the database is not yet confirmed to be current; no word has come from {silent}"
            ))
        } else {
            None
        };
        self.was_given.store(doubt.is_none(), Ordering::SeqCst);
        Ok(Finding {
            links,
            first_token,
            doubt,
        })
    }

    /// Whether the database was free of doubt when it was last seen. It costs no query.
    pub fn was_given(&self) -> bool {
        self.was_given.load(Ordering::SeqCst)
    }

    /// Whether events may leave the database now.
    pub async fn holds(&self) -> Result<bool> {
        Ok(self.look().await?.doubt.is_none())
    }

    /// For a request that is about to read events.
    pub async fn wait(&self) -> Result<(), Problem> {
        let deadline = Instant::now() + PATIENCE;
        while !self.was_given() && Instant::now() < deadline {
            sleep(POLL).await;
        }
        if self.was_given() {
            Ok(())
        } else {
            self.require().await
        }
    }

    /// For a request that has read events. The database may have been restored while it waited for
    /// a connection.
    pub async fn require(&self) -> Result<(), Problem> {
        match self.look().await?.doubt {
            Some(doubt) => Err(Problem::busy(format!("no event is given out yet: {doubt}"))),
            None => Ok(()),
        }
    }
}

/// Asks the producers for checks: after the start, and after each change that a restore must not
/// undo unnoticed.
struct Seeker {
    confirmation: Arc<Confirmation>,
    producers: Producers,
    /// The newest token at the last such change. Each producer is to be given a later one.
    changed_at: DateTime<Utc>,
    /// When each producer was last asked, and its token then.
    asked: HashMap<String, (Instant, DateTime<Utc>)>,
    free_of_doubt_at: Instant,
}

impl Seeker {
    fn new(confirmation: &Arc<Confirmation>, producers: Producers) -> Self {
        Self {
            confirmation: Arc::clone(confirmation),
            producers,
            changed_at: DateTime::UNIX_EPOCH,
            asked: HashMap::new(),
            free_of_doubt_at: Instant::now(),
        }
    }

    async fn run(mut self, task: &Task) {
        loop {
            let is_in_doubt = task.observe(self.step(task).await.map_err(anyhow::Error::from));
            sleep(if is_in_doubt == Some(true) {
                POLL
            } else {
                POLL_AT_REST
            })
            .await;
        }
    }

    /// Tells whether the database is in doubt.
    async fn step(&mut self, task: &Task) -> Result<bool> {
        if producers::take_changes(self.confirmation.scheduler.all_tenants()).await? {
            // It stays so if the look fails.
            self.changed_at = DateTime::<Utc>::MAX_UTC;
        }
        let Finding {
            links,
            first_token,
            doubt,
        } = self.confirmation.look().await?;
        self.changed_at = self.changed_at.min(links.newest_token);
        self.report(doubt.as_deref(), &task.part("nothing is sent or served"));

        for link in links.not_heard_since(first_token.max(self.changed_at)) {
            // It takes two checks, and a new token shows that the first is over.
            let is_under_way =
                |&(at, token): &(Instant, _)| token == link.token && at.elapsed() < ASK_AGAIN_AFTER;
            if !self.asked.get(&link.name).is_some_and(is_under_way) {
                self.asked
                    .insert(link.name.clone(), (Instant::now(), link.token));
                let asked = self.producers.ask_for_a_check(&link.name).await;
                asked.unwrap_or_else(|error| {
                    task.part(format!("asking {} for a check", link.name))
                        .stumbled(error)
                });
            }
        }
        Ok(doubt.is_some())
    }

    /// A doubt is a failure only once requests are refused for it.
    fn report(&mut self, doubt: Option<&str>, part: &Task) {
        match doubt {
            Some(doubt) if self.free_of_doubt_at.elapsed() > PATIENCE => part.failed(doubt),
            Some(_) => {}
            None => {
                self.free_of_doubt_at = Instant::now();
                part.succeeded();
            }
        }
    }
}
