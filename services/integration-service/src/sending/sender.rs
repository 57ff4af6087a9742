//! Sends to one endpoint for as long as it has something due.
//!
//! It works in rounds, each one short transaction that stores the outcomes and claims more. An
//! aggregate's next event is claimed only in the commit that settles the one before, so no crash
//! can put them out of order.

use std::{
    collections::HashSet,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use service_host::Scheduler;
use shared_kernel::{Backoff, CancellationToken, Task};
use tokio::{
    sync::Semaphore,
    task::JoinSet,
    time::{Instant, timeout, timeout_at},
};
use unit_of_work::{Error, Result, Tenant};
use uuid::Uuid;

use super::{
    courier::{Address, Courier, Letter},
    verdict::Verdict,
};
use crate::{
    db::deliveries::{self, Deliveries, Delivery, LEASE, Lease, Outcome},
    domain::{PausedReason, Webhook},
};

/// Requests in flight to one endpoint.
const CONNECTIONS: usize = 16;
/// Deliveries that wait for a connection, for an endpoint that is fast enough to take them while
/// they are fresh.
const MOST_AHEAD: usize = 1024;
/// A claim that is older is read again, so that an erasure, a pause or a new secret reaches
/// whatever has not set out.
pub const FRESH_FOR: Duration = Duration::from_millis(100);
/// How long an outcome waits for others to share its round, and how long a round waits for any.
const GATHER: Duration = Duration::from_millis(20);
const POLL: Duration = Duration::from_millis(200);
const ROUND_TIMEOUT: Duration = Duration::from_secs(60);
/// For requests in flight when the replica stops.
const GRACE: Duration = Duration::from_secs(5);

pub(super) struct Shared {
    pub scheduler: Scheduler,
    pub courier: Arc<Courier>,
    pub backoff: Backoff,
    pub task: Task,
    pub stopping: CancellationToken,
    pub rounds: Semaphore,
    /// For senders whose endpoint was locked, so that their waiting holds up no other.
    pub waiting_rounds: Semaphore,
}

/// What one sender's requests share.
struct Line {
    connections: Semaphore,
    /// An answer that is not yet stored holds the whole endpoint back.
    is_halted: AtomicBool,
}

/// What the deliveries of one round share.
struct Claim {
    shared: Arc<Shared>,
    line: Arc<Line>,
    address: Address,
    /// It changes when the URL does.
    encrypted_url: Vec<u8>,
    fresh_until: Instant,
}

struct Tried {
    outcome: Outcome,
    verdict: Verdict,
    claim: Arc<Claim>,
}

impl Claim {
    /// `None` if it never set out.
    async fn send(self: Arc<Self>, delivery: Delivery) -> Option<Tried> {
        let Delivery {
            aggregate_id,
            number,
            failures,
            event_id,
            event_type,
            body,
        } = delivery;
        let Shared {
            courier,
            backoff,
            stopping,
            ..
        } = &*self.shared;
        let line = &self.line;
        let connection = timeout_at(self.fresh_until, line.connections.acquire())
            .await
            .ok()?;
        if Instant::now() > self.fresh_until
            || line.is_halted.load(Ordering::SeqCst)
            || stopping.is_cancelled()
        {
            return None;
        }
        let (attempt, verdict) = courier
            .post(
                &self.address,
                Letter {
                    event_id,
                    event_type,
                    body,
                },
                courier.timeout,
            )
            .await;
        line.is_halted
            .fetch_or(verdict.halts_the_endpoint(), Ordering::SeqCst);
        drop(connection);
        let retry_in = verdict.retry_in(*backoff, failures.unsigned_abs() + 1);
        Some(Tried {
            outcome: Outcome {
                aggregate_id,
                number,
                attempt,
                retry_in,
            },
            verdict,
            claim: self,
        })
    }
}

pub(super) struct Sender {
    shared: Arc<Shared>,
    lease: Lease,
    line: Arc<Line>,
    sending: JoinSet<(Uuid, Option<Tried>)>,
    aggregates_in_hand: HashSet<Uuid>,
    ahead: usize,
    /// What the next round stores.
    tried: Vec<Tried>,
    is_locked_out: bool,
}

impl Sender {
    pub fn new(shared: Arc<Shared>, lease: Lease) -> Self {
        let line = Arc::new(Line {
            connections: Semaphore::new(CONNECTIONS),
            is_halted: AtomicBool::new(false),
        });
        let (sending, aggregates_in_hand, tried) = Default::default();
        Self {
            shared,
            lease,
            line,
            sending,
            aggregates_in_hand,
            ahead: 0,
            tried,
            is_locked_out: false,
        }
    }

    fn part(&self) -> Task {
        self.shared.task.part(format!(
            "webhook {} of tenant {}",
            self.lease.id.uuid(),
            self.lease.tenant_id
        ))
    }

    /// If it fails, its lease runs out, and another sender repeats what it had not stored.
    pub async fn run(mut self) {
        let mut stopping_since = None;
        loop {
            if self.shared.stopping.is_cancelled()
                && stopping_since.get_or_insert_with(Instant::now).elapsed() > GRACE
            {
                self.sending = JoinSet::new();
            }
            // On a half-open connection a round would never end, and would keep its turn.
            let late = |_| {
                Err(Error::Internal(
                    format!("a round took over {ROUND_TIMEOUT:?}").into(),
                ))
            };
            match timeout(ROUND_TIMEOUT, self.round())
                .await
                .unwrap_or_else(late)
            {
                Ok(true) => {}
                Ok(false) => return,
                Err(error @ Error::Busy(_)) => self.part().failed_for(POLL * 2, error),
                Err(error) => {
                    return self
                        .part()
                        .failed_for(LEASE * 2, anyhow::Error::from(error));
                }
            }
            self.gather().await;
        }
    }

    /// Tells whether to go on.
    async fn round(&mut self) -> Result<bool> {
        let shared = Arc::clone(&self.shared);
        let _turn = if self.is_locked_out {
            &shared.waiting_rounds
        } else {
            &shared.rounds
        }
        .acquire()
        .await;
        let unit = shared.scheduler.unit(Tenant(self.lease.tenant_id)).await?;
        // A replica that freezes here must not keep the endpoint's row from the next sender.
        unit.allow_idle(LEASE).await?;
        if !self.is_locked_out && !deliveries::lock_at_once(&unit, self.lease.id).await? {
            self.is_locked_out = true;
            return Ok(true);
        }
        let Some(mut webhook) = unit.try_lock::<Webhook>(self.lease.id).await? else {
            return Ok(false);
        };
        self.is_locked_out = false;
        let deliveries = Deliveries::of(&unit, &webhook);
        let renewed_at = Instant::now();
        let verdicts = self.verdicts_of(&webhook.encrypted_url);
        let rest = verdicts
            .iter()
            .filter_map(|verdict| verdict.rest(shared.backoff))
            .max();
        if !deliveries
            .settle(
                self.lease,
                &Vec::from_iter(self.tried.iter().map(|tried| &tried.outcome)),
                rest,
            )
            .await?
        {
            return Ok(false);
        }
        if verdicts.contains(&Verdict::Gone) && webhook.paused_reason.is_none() {
            webhook.apply(|webhook| webhook.pause(PausedReason::Gone))?;
            unit.save(&mut webhook).await?;
        }
        let may_send = webhook.paused_reason.is_none() && !shared.stopping.is_cancelled();
        let room = if may_send {
            (CONNECTIONS + self.ahead).saturating_sub(self.sending.len())
        } else {
            0
        };
        let in_hand = self.aggregates_in_hand.iter().copied().collect();
        let claimed = if room > 0 {
            deliveries.claim(in_hand, room).await?
        } else {
            Vec::new()
        };
        let is_idle = claimed.is_empty() && self.sending.is_empty();
        if is_idle {
            deliveries.release().await?;
        }
        let key = unit.key()?;
        let address = shared.courier.address(&webhook, &key);
        unit.commit().await?;

        self.forget_stored();
        let line = Arc::clone(&self.line);
        let encrypted_url = webhook.encrypted_url.clone();
        let fresh_until = (Instant::now() + FRESH_FOR).min(renewed_at + LEASE);
        let claim = Arc::new(Claim {
            shared: Arc::clone(&shared),
            line,
            address,
            encrypted_url,
            fresh_until,
        });
        for delivery in claimed {
            let aggregate_id = delivery.aggregate_id;
            let claim = Arc::clone(&claim);
            self.aggregates_in_hand.insert(aggregate_id);
            self.sending
                .spawn(async move { (aggregate_id, claim.send(delivery).await) });
        }
        Ok(!is_idle)
    }

    /// An endpoint's failure is its tenant's to mend, so it does not make the task Failing.
    fn forget_stored(&mut self) {
        let part = self.part();
        part.withdraw();
        if let Some(error) = self
            .tried
            .iter()
            .rev()
            .find_map(|tried| tried.outcome.attempt.error.as_ref())
        {
            part.stumbled(error);
        }
        if self
            .tried
            .iter()
            .any(|tried| tried.verdict.halts_the_endpoint())
        {
            self.line.is_halted.store(false, Ordering::SeqCst);
        }
        self.tried.clear();
    }

    /// What the endpoint has answered at this URL. Whatever failed at an earlier one is made due at
    /// once.
    fn verdicts_of(&mut self, encrypted_url: &[u8]) -> Vec<Verdict> {
        for Tried { outcome, .. } in self
            .tried
            .iter_mut()
            .filter(|tried| tried.claim.encrypted_url != encrypted_url)
        {
            outcome.retry_in = outcome.retry_in.and(Some(Duration::ZERO));
        }
        self.tried
            .iter()
            .filter(|tried| tried.claim.encrypted_url == encrypted_url)
            .map(|tried| tried.verdict)
            .collect()
    }

    /// Collects outcomes until there is room for a round's worth, or it is time to look for new
    /// events.
    async fn gather(&mut self) {
        let mut deadline = Instant::now() + POLL;
        let mut was_too_far_ahead = false;
        let low_water = (CONNECTIONS + self.ahead) / 2;
        while let Ok(Some(ended)) = timeout_at(deadline, self.sending.join_next()).await {
            let (aggregate_id, tried) =
                ended.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()));
            self.aggregates_in_hand.remove(&aggregate_id);
            match tried {
                Some(tried) => self.note(tried),
                None => was_too_far_ahead = true,
            }
            let now = Instant::now();
            deadline = deadline.min(if self.sending.len() <= low_water {
                now
            } else {
                now + GATHER
            });
        }
        if was_too_far_ahead {
            self.ahead /= 2;
        }
    }

    fn note(&mut self, tried: Tried) {
        if tried.verdict == Verdict::Delivered {
            self.ahead = (self.ahead + 1).min(MOST_AHEAD);
        }
        self.tried.push(tried);
    }
}
