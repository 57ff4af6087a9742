//! Sends to one endpoint for as long as it has something due.
//!
//! A sender works in *rounds*. Each round is one short transaction, which:
//!
//! 1. locks the endpoint,
//! 2. stores the outcomes of the requests that have ended, and renews the lease,
//! 3. claims the next deliveries.
//!
//! After the commit those are sent, while the sender collects outcomes for its next round. An
//! aggregate's next event is claimed only in the commit that settles the one before, so no crash
//! can put them out of order.
//!
//! A fast endpoint would sit idle between rounds, so a sender also claims deliveries that must wait
//! for a connection. This *prefetch* grows by one with each success, and is halved when deliveries
//! are given up unsent.

use std::{collections::HashSet, panic, sync::Arc, time::Duration};

use service_host::Scheduler;
use shared_kernel::{Backoff, CancellationToken, Task};
use tokio::{
    sync::Semaphore,
    task::JoinSet,
    time::{Instant, timeout, timeout_at},
};
use unit_of_work::{Error, Result, Tenant, Tracked, Unit};
use uuid::Uuid;

use super::{
    claim::{Attempted, CLAIM_LIFETIME, Claim, Connections, MAX_CONNECTIONS},
    http_client::HttpClient,
};
use crate::webhooks::{
    model::{PausedReason, Webhook},
    queries::{
        deliveries::{Deliveries, Delivery},
        endpoints::lock_without_waiting,
        leases::{LEASE_DURATION, Lease},
    },
    rules::retries::SendResult,
};

const MAX_PREFETCH: usize = 1024;

/// How long an outcome waits for others to share its round.
const BATCH_DELAY: Duration = Duration::from_millis(20);

/// The longest time between two rounds.
const POLL_INTERVAL: Duration = Duration::from_millis(200);

/// On a half-open connection a round would never end, and would keep its permit.
const ROUND_TIMEOUT: Duration = Duration::from_secs(60);

/// How long the requests in flight may go on once the replica stops.
const SHUTDOWN_GRACE: Duration = Duration::from_secs(5);

/// What all the senders of a replica share.
pub struct SenderContext {
    pub scheduler: Scheduler,
    pub client: Arc<HttpClient>,
    pub backoff: Backoff,
    pub task: Task,
    pub stopping: CancellationToken,
    pub round_permits: Semaphore,

    /// For senders whose endpoint was locked, so that their waiting holds up no other.
    pub blocked_round_permits: Semaphore,
}

enum Next {
    Continue,
    Stop,
}

/// What the task of one delivery gives.
struct Finished {
    aggregate_id: Uuid,
    attempted: Option<Attempted>,
}

pub struct Sender {
    context: Arc<SenderContext>,
    lease: Lease,
    connections: Arc<Connections>,
    requests: JoinSet<Finished>,
    aggregates_in_flight: HashSet<Uuid>,
    prefetch: usize,

    /// What the next round stores.
    attempted: Vec<Attempted>,

    /// Whether the last round found the endpoint locked, so that the next must wait for it.
    is_blocked: bool,
}

impl Sender {
    pub fn new(context: Arc<SenderContext>, lease: Lease) -> Self {
        Self {
            context,
            lease,
            connections: Arc::new(Connections::new()),
            requests: JoinSet::new(),
            aggregates_in_flight: HashSet::new(),
            prefetch: 0,
            attempted: Vec::new(),
            is_blocked: false,
        }
    }

    /// If a round fails, the lease runs out, and another sender repeats what was not stored.
    pub async fn run(mut self) {
        let mut stopping_since = None;
        loop {
            if self.context.stopping.is_cancelled() {
                let since = stopping_since.get_or_insert_with(Instant::now);
                if since.elapsed() > SHUTDOWN_GRACE {
                    // Dropping the set aborts its requests.
                    self.requests = JoinSet::new();
                }
            }

            match self.round_with_timeout().await {
                Ok(Next::Continue) => {}
                Ok(Next::Stop) => return,
                Err(error @ Error::Busy(_)) => {
                    self.task_part().failed_for(POLL_INTERVAL * 2, error);
                }
                Err(error) => {
                    let error = anyhow::Error::from(error);
                    self.task_part().failed_for(LEASE_DURATION * 2, error);
                    return;
                }
            }
            self.collect_outcomes().await;
        }
    }

    async fn round_with_timeout(&mut self) -> Result<Next> {
        match timeout(ROUND_TIMEOUT, self.round()).await {
            Ok(outcome) => outcome,
            Err(_) => {
                let message = format!("a round took over {ROUND_TIMEOUT:?}");
                Err(Error::Internal(message.into()))
            }
        }
    }

    async fn round(&mut self) -> Result<Next> {
        let context = Arc::clone(&self.context);
        let permits = if self.is_blocked {
            &context.blocked_round_permits
        } else {
            &context.round_permits
        };
        let _permit = permits.acquire().await;

        let unit = context.scheduler.unit(Tenant(self.lease.tenant_id)).await?;
        // A replica that freezes here must not keep the endpoint's row from the next sender.
        unit.allow_idle(LEASE_DURATION).await?;

        if !self.is_blocked && !lock_without_waiting(&unit, self.lease.id).await? {
            self.is_blocked = true;
            return Ok(Next::Continue);
        }
        let Some(mut webhook) = unit.try_lock::<Webhook>(self.lease.id).await? else {
            return Ok(Next::Stop);
        };
        self.is_blocked = false;

        let renewed_at = Instant::now();
        let has_lease = self.store_outcomes(&unit, &mut webhook).await?;
        if !has_lease {
            return Ok(Next::Stop);
        }

        let claimed = self.claim_deliveries(&unit, &webhook).await?;
        let is_idle = claimed.is_empty() && self.requests.is_empty();
        if is_idle {
            Deliveries::of(&unit, &webhook).release_lease().await?;
        }

        let key = unit.key()?;
        let target = context.client.target(&webhook, &key);
        unit.commit().await?;
        self.clear_stored_outcomes();

        let claim = Claim {
            client: Arc::clone(&context.client),
            backoff: context.backoff,
            stopping: context.stopping.clone(),
            connections: Arc::clone(&self.connections),
            target,
            encrypted_url: webhook.encrypted_url.clone(),
            expires_at: (Instant::now() + CLAIM_LIFETIME).min(renewed_at + LEASE_DURATION),
        };
        self.start_requests(claim, claimed);
        Ok(if is_idle { Next::Stop } else { Next::Continue })
    }

    /// Stores the outcomes, and renews the lease. It gives `false` if another sender has the lease.
    async fn store_outcomes(
        &mut self,
        unit: &Unit,
        webhook: &mut Tracked<Webhook>,
    ) -> Result<bool> {
        let mut endpoint_delay = None;
        let mut is_gone = false;
        for attempted in &mut self.attempted {
            if attempted.claim.encrypted_url == webhook.encrypted_url {
                let delay = attempted.result.endpoint_delay(self.context.backoff);
                endpoint_delay = endpoint_delay.max(delay);
                is_gone |= attempted.result == SendResult::Gone;
            } else if attempted.outcome.retry_in.is_some() {
                // A failure at an earlier URL says nothing about the present one.
                attempted.outcome.retry_in = Some(Duration::ZERO);
            }
        }

        let outcomes: Vec<_> = self
            .attempted
            .iter()
            .map(|attempted| &attempted.outcome)
            .collect();
        let has_lease = Deliveries::of(unit, webhook)
            .settle(self.lease, &outcomes, endpoint_delay)
            .await?;

        if has_lease && is_gone && webhook.paused_reason.is_none() {
            webhook.apply(|webhook| webhook.pause(PausedReason::Gone))?;
            unit.save(webhook).await?;
        }
        Ok(has_lease)
    }

    async fn claim_deliveries(
        &self,
        unit: &Unit,
        webhook: &Tracked<Webhook>,
    ) -> Result<Vec<Delivery>> {
        let may_send = webhook.paused_reason.is_none() && !self.context.stopping.is_cancelled();
        let limit = self.capacity().saturating_sub(self.requests.len());
        if !may_send || limit == 0 {
            return Ok(Vec::new());
        }

        let in_flight = self.aggregates_in_flight.iter().copied().collect();
        Deliveries::of(unit, webhook).claim(in_flight, limit).await
    }

    /// How many deliveries may be claimed and not yet finished.
    fn capacity(&self) -> usize {
        MAX_CONNECTIONS + self.prefetch
    }

    /// For after the commit that stored them.
    fn clear_stored_outcomes(&mut self) {
        // An endpoint's failure is its tenant's to mend, so it does not make the task Failing.
        let part = self.task_part();
        part.clear_failure();
        let last_error = self
            .attempted
            .iter()
            .rev()
            .find_map(|attempted| attempted.outcome.attempt.error.as_ref());
        if let Some(error) = last_error {
            part.record_error(error);
        }

        let has_stored_a_halt = self
            .attempted
            .iter()
            .any(|attempted| attempted.result.halts_the_endpoint());
        if has_stored_a_halt {
            self.connections.end_halt();
        }
        self.attempted.clear();
    }

    fn start_requests(&mut self, claim: Claim, deliveries: Vec<Delivery>) {
        let claim = Arc::new(claim);
        for delivery in deliveries {
            let aggregate_id = delivery.aggregate_id;
            self.aggregates_in_flight.insert(aggregate_id);

            let claim = Arc::clone(&claim);
            self.requests.spawn(async move {
                Finished {
                    aggregate_id,
                    attempted: claim.send(delivery).await,
                }
            });
        }
    }

    /// Collects outcomes until the next round is due: half of the capacity is free, an outcome has
    /// waited long enough, or it is time to look for new events.
    async fn collect_outcomes(&mut self) {
        let low_water_mark = self.capacity() / 2;
        let mut deadline = Instant::now() + POLL_INTERVAL;
        let mut was_any_given_up = false;

        while let Ok(Some(joined)) = timeout_at(deadline, self.requests.join_next()).await {
            let finished = joined.unwrap_or_else(|error| panic::resume_unwind(error.into_panic()));
            self.aggregates_in_flight.remove(&finished.aggregate_id);
            match finished.attempted {
                Some(attempted) => self.record(attempted),
                None => was_any_given_up = true,
            }

            let delay = if self.requests.len() <= low_water_mark {
                Duration::ZERO
            } else {
                BATCH_DELAY
            };
            deadline = deadline.min(Instant::now() + delay);
        }

        if was_any_given_up {
            self.prefetch /= 2;
        }
    }

    fn record(&mut self, attempted: Attempted) {
        if attempted.result == SendResult::Delivered {
            self.prefetch = (self.prefetch + 1).min(MAX_PREFETCH);
        }
        self.attempted.push(attempted);
    }

    /// This endpoint's part of the task's status.
    fn task_part(&self) -> Task {
        let id = self.lease.id.uuid();
        let tenant_id = self.lease.tenant_id;
        let name = format!("webhook {id} of tenant {tenant_id}");
        self.context.task.part(name)
    }
}
