//! Readers who wait for the feed to grow. They hold no connection: one query looks for them all.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use service_host::{Background, Problem, Scheduler};
use shared_kernel::{CancellationToken, Task};
use tokio::{
    sync::{Notify, watch},
    time::{Instant, sleep, timeout, timeout_at},
};
use unit_of_work::{Result, Tenant};

use crate::db::feed;

const POLL: Duration = Duration::from_millis(100);
/// Keeps the time of the task's last success recent.
const LONGEST_REST: Duration = Duration::from_secs(60);
const READERS: usize = 1024;
const READERS_OF_A_TENANT: usize = 256;

type Ends = HashMap<i64, watch::Sender<i64>>;

pub struct Waiting {
    /// Each awaited tenant's last number.
    ends: Mutex<Ends>,
    joined: Notify,
    stopping: CancellationToken,
}

fn readers(ends: &Ends) -> usize {
    ends.values().map(watch::Sender::receiver_count).sum()
}

impl Waiting {
    pub fn start(background: &mut Background) {
        let waiting = Arc::new(Self {
            ends: Mutex::default(),
            joined: Notify::new(),
            stopping: background.stopping(),
        });
        background.share(Arc::clone(&waiting));
        let scheduler = background.scheduler();
        background.spawn("feed-readers", async move |task| {
            waiting
                .stopping
                .run_until_cancelled(waiting.serve(&task, &scheduler))
                .await;
        });
    }

    /// It rests while nobody waits, since each wake-up costs an idle replica CPU.
    async fn serve(&self, task: &Task, scheduler: &Scheduler) {
        loop {
            if task.observe(self.look(scheduler).await.map_err(anyhow::Error::from)) == Some(0) {
                let _ = timeout(LONGEST_REST, self.joined.notified()).await;
            }
            sleep(POLL).await;
        }
    }

    fn ends(&self) -> MutexGuard<'_, Ends> {
        self.ends.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Wakes the readers whose feed has grown, and tells how many tenants were awaited.
    async fn look(&self, scheduler: &Scheduler) -> Result<usize> {
        let tenants: Vec<i64> = {
            let mut ends = self.ends();
            ends.retain(|_, end| !end.is_closed());
            metrics::gauge!("feed_waiting_readers").set(readers(&ends) as f64);
            ends.keys().copied().collect()
        };
        let awaited = tenants.len();
        if awaited > 0 {
            for (tenant, last) in feed::ends(scheduler.all_tenants(), tenants).await? {
                self.ends().get(&tenant).map(|end| {
                    end.send_if_modified(|known| std::mem::replace(known, last) != last)
                });
            }
        }
        Ok(awaited)
    }

    fn join(&self, tenant: Tenant) -> Result<watch::Receiver<i64>, Problem> {
        let mut ends = self.ends();
        let all = readers(&ends);
        let end = ends.entry(tenant.0).or_default();
        if all >= READERS || end.receiver_count() >= READERS_OF_A_TENANT {
            return Err(Problem::busy(format!(
                "too many readers are waiting: a replica holds {READERS_OF_A_TENANT} for one tenant and {READERS} in all; try again, or leave `wait` out"
            )));
        }
        self.joined.notify_one();
        Ok(end.subscribe())
    }

    /// Whether the feed came to have entries after `number` by the deadline. A replica that is
    /// stopping waits no longer.
    pub async fn grows(
        &self,
        tenant: Tenant,
        number: i64,
        deadline: Instant,
    ) -> Result<bool, Problem> {
        if deadline <= Instant::now() {
            return Ok(false);
        }
        let mut end = self.join(tenant)?;
        let growth = async { end.wait_for(|last| *last > number).await.is_ok() };
        Ok(matches!(
            timeout_at(deadline, self.stopping.run_until_cancelled(growth)).await,
            Ok(Some(true))
        ))
    }
}
