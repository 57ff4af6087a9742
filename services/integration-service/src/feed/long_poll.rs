//! Readers who wait for the feed to grow.
//!
//! A waiting reader holds no database connection. It subscribes to its tenant's last number, and
//! one task polls those numbers for all the readers of this replica, in a single query.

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

use super::queries::{self, FeedHead};

const POLL_INTERVAL: Duration = Duration::from_millis(100);

/// The task wakes this often with no readers, so that the time of its last success stays recent.
const IDLE_INTERVAL: Duration = Duration::from_secs(60);

const MAX_READERS: usize = 1024;
const MAX_READERS_PER_TENANT: usize = 256;

/// The last number of each feed that has readers waiting, by its tenant's id.
type LastNumbers = HashMap<i64, watch::Sender<i64>>;

fn count_readers(last_numbers: &LastNumbers) -> usize {
    last_numbers
        .values()
        .map(watch::Sender::receiver_count)
        .sum()
}

pub struct LongPolls {
    last_numbers: Mutex<LastNumbers>,
    reader_joined: Notify,
    stopping: CancellationToken,
}

impl LongPolls {
    /// Starts the task, and shares its state with the routes.
    pub fn start(background: &mut Background) {
        let polls = Arc::new(Self {
            last_numbers: Mutex::default(),
            reader_joined: Notify::new(),
            stopping: background.stopping(),
        });
        background.share(Arc::clone(&polls));

        let scheduler = background.scheduler();
        background.spawn("feed-readers", async move |task| {
            let work = polls.run(&task, &scheduler);
            polls.stopping.run_until_cancelled(work).await;
        });
    }

    /// Waits until the feed has entries after `number`, and tells whether that happened by the
    /// deadline. A replica that is stopping waits no longer.
    pub async fn wait_for_entries(
        &self,
        tenant: Tenant,
        number: i64,
        deadline: Instant,
    ) -> Result<bool, Problem> {
        if deadline <= Instant::now() {
            return Ok(false);
        }

        let mut last_number = self.subscribe(tenant)?;
        let growth = async { last_number.wait_for(|last| *last > number).await.is_ok() };
        let outcome = timeout_at(deadline, self.stopping.run_until_cancelled(growth)).await;
        Ok(matches!(outcome, Ok(Some(true))))
    }

    fn subscribe(&self, tenant: Tenant) -> Result<watch::Receiver<i64>, Problem> {
        let mut last_numbers = self.lock_last_numbers();
        let all_readers = count_readers(&last_numbers);
        let sender = last_numbers.entry(tenant.0).or_default();
        if all_readers >= MAX_READERS || sender.receiver_count() >= MAX_READERS_PER_TENANT {
            return Err(Problem::busy(format!(
                "too many readers are waiting: a replica holds {MAX_READERS_PER_TENANT} for one \
                 tenant and {MAX_READERS} in all; try again, or leave `wait` out"
            )));
        }

        self.reader_joined.notify_one();
        Ok(sender.subscribe())
    }

    async fn run(&self, task: &Task, scheduler: &Scheduler) {
        loop {
            let outcome = self.poll(scheduler).await.map_err(anyhow::Error::from);
            let tenant_count = task.observe(outcome);

            // The task sleeps while nobody waits, since each wake-up costs an idle replica CPU.
            if tenant_count == Some(0) {
                let _ = timeout(IDLE_INTERVAL, self.reader_joined.notified()).await;
            }
            sleep(POLL_INTERVAL).await;
        }
    }

    /// Wakes the readers whose feed has grown, and tells how many tenants have readers.
    async fn poll(&self, scheduler: &Scheduler) -> Result<usize> {
        let tenant_ids = self.tenants_with_readers();
        let tenant_count = tenant_ids.len();
        if tenant_count > 0 {
            for head in queries::heads(scheduler.all_tenants(), tenant_ids).await? {
                self.publish(&head);
            }
        }
        Ok(tenant_count)
    }

    /// Forgets the tenants whose readers have all gone, and gives the others.
    fn tenants_with_readers(&self) -> Vec<i64> {
        let mut last_numbers = self.lock_last_numbers();
        last_numbers.retain(|_, sender| !sender.is_closed());
        metrics::gauge!("feed_waiting_readers").set(count_readers(&last_numbers) as f64);
        last_numbers.keys().copied().collect()
    }

    fn publish(&self, head: &FeedHead) {
        if let Some(sender) = self.lock_last_numbers().get(&head.tenant_id) {
            sender.send_if_modified(|last_number| {
                let is_changed = *last_number != head.last_number;
                *last_number = head.last_number;
                is_changed
            });
        }
    }

    fn lock_last_numbers(&self) -> MutexGuard<'_, LastNumbers> {
        self.last_numbers
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }
}
