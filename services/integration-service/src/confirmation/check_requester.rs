//! The task that asks the producers for checks: after the start, and after each change that a
//! restore must not undo unnoticed.

use std::{collections::HashMap, sync::Arc, time::Duration};

use chrono::{DateTime, Utc};
use service_host::{Background, Producers, Scheduler};
use shared_kernel::{Task, postgres::witnesses::ProducerLink};
use tokio::time::{Instant, sleep};
use unit_of_work::Result;

use super::{
    queries,
    state::{Confirmation, POLL_INTERVAL, REQUEST_TIMEOUT, Snapshot},
};

const IDLE_POLL_INTERVAL: Duration = Duration::from_millis(500);
const ASK_AGAIN_AFTER: Duration = Duration::from_secs(2);

/// Starts the task, and shares the confirmation with the routes.
pub fn start(background: &mut Background) -> Arc<Confirmation> {
    let confirmation = Arc::new(Confirmation::new(background.scheduler()));
    background.share(Arc::clone(&confirmation));

    let requester = CheckRequester {
        confirmation: Arc::clone(&confirmation),
        scheduler: background.scheduler(),
        producers: background.producers(),
        token_at_last_change: DateTime::UNIX_EPOCH,
        last_requests: HashMap::new(),
        last_confirmed_at: Instant::now(),
    };
    let stopping = background.stopping();
    background.spawn("confirmation", async move |task| {
        stopping.run_until_cancelled(requester.run(&task)).await;
    });
    confirmation
}

/// When a producer was asked for a check, and its token then.
struct CheckRequest {
    at: Instant,
    token: DateTime<Utc>,
}

struct CheckRequester {
    confirmation: Arc<Confirmation>,
    scheduler: Scheduler,
    producers: Producers,

    /// Each producer is asked for checks until it has echoed a later token than this.
    token_at_last_change: DateTime<Utc>,

    /// By the producer's name.
    last_requests: HashMap<String, CheckRequest>,
    last_confirmed_at: Instant,
}

impl CheckRequester {
    async fn run(mut self, task: &Task) {
        loop {
            let outcome = self.step(task).await.map_err(anyhow::Error::from);
            let interval = task.observe(outcome).unwrap_or(IDLE_POLL_INTERVAL);
            sleep(interval).await;
        }
    }

    /// Gives the time until the next step.
    async fn step(&mut self, task: &Task) -> Result<Duration> {
        if queries::take_check_requests(self.scheduler.all_tenants()).await? {
            // The token is set below. Until then this keeps the request, in case the refresh fails.
            self.token_at_last_change = DateTime::<Utc>::MAX_UTC;
        }

        let Snapshot {
            links,
            first_token,
            obstacle,
        } = self.confirmation.refresh().await?;
        self.token_at_last_change = self.token_at_last_change.min(links.newest_token);
        self.report(obstacle.as_deref(), task);

        for link in links.not_heard_since(first_token.max(self.token_at_last_change)) {
            if !self.is_check_under_way(link) {
                self.ask_for_check(link, task).await;
            }
        }

        Ok(match obstacle {
            Some(_) => POLL_INTERVAL,
            None => IDLE_POLL_INTERVAL,
        })
    }

    /// A confirmation takes two checks, and a new token shows that the first is over.
    fn is_check_under_way(&self, link: &ProducerLink) -> bool {
        self.last_requests
            .get(&link.producer)
            .is_some_and(|last| last.token == link.token && last.at.elapsed() < ASK_AGAIN_AFTER)
    }

    async fn ask_for_check(&mut self, link: &ProducerLink, task: &Task) {
        let request = CheckRequest {
            at: Instant::now(),
            token: link.token,
        };
        self.last_requests.insert(link.producer.clone(), request);

        if let Err(error) = self.producers.ask_for_a_check(&link.producer).await {
            let part = task.part(format!("asking {} for a check", link.producer));
            part.record_error(error);
        }
    }

    /// An obstacle is a failure of the task only once requests are refused for it.
    fn report(&mut self, obstacle: Option<&str>, task: &Task) {
        let part = task.part("nothing is sent or served");
        match obstacle {
            None => {
                self.last_confirmed_at = Instant::now();
                part.succeeded();
            }
            Some(obstacle) if self.last_confirmed_at.elapsed() > REQUEST_TIMEOUT => {
                part.failed(obstacle);
            }
            Some(_) => {}
        }
    }
}
