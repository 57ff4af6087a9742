//! Sending the deliveries that one round has claimed.
//!
//! A claim holds the bodies, the URL and the secrets as they were in that round. It is good only
//! for a moment, so that an erasure, a pause or a new secret reaches whatever has not been sent. A
//! delivery that gets no connection in that time is given up, and a later round claims it again.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use shared_kernel::{Backoff, CancellationToken};
use tokio::{
    sync::Semaphore,
    time::{Instant, timeout_at},
};

use super::http_client::{HttpClient, Message, Sent, Target};
use crate::webhooks::{
    queries::deliveries::{Delivery, DeliveryOutcome},
    rules::retries::SendResult,
};

pub const CLAIM_LIFETIME: Duration = Duration::from_millis(100);

/// Requests in flight to one endpoint.
pub const MAX_CONNECTIONS: usize = 16;

/// What all the requests to one endpoint share, across claims.
pub struct Connections {
    permits: Semaphore,

    /// Set from an answer that holds the whole endpoint back, until that answer is stored.
    is_halted: AtomicBool,
}

impl Connections {
    pub fn new() -> Self {
        Self {
            permits: Semaphore::new(MAX_CONNECTIONS),
            is_halted: AtomicBool::new(false),
        }
    }

    /// From here on the database holds the endpoint back, for as long as that is needed.
    pub fn end_halt(&self) {
        self.is_halted.store(false, Ordering::SeqCst);
    }
}

pub struct Claim {
    pub client: Arc<HttpClient>,
    pub backoff: Backoff,
    pub stopping: CancellationToken,
    pub connections: Arc<Connections>,
    pub target: Target,

    /// Shows later whether the endpoint still has the same URL.
    pub encrypted_url: Vec<u8>,

    pub expires_at: Instant,
}

/// A delivery that was tried, whether or not it arrived.
pub struct Attempted {
    pub outcome: DeliveryOutcome,
    pub result: SendResult,
    pub claim: Arc<Claim>,
}

impl Claim {
    /// Gives `None` if the delivery was not even tried.
    pub async fn send(self: Arc<Self>, delivery: Delivery) -> Option<Attempted> {
        let Connections { permits, is_halted } = &*self.connections;
        let permit = timeout_at(self.expires_at, permits.acquire()).await.ok()?;
        if Instant::now() > self.expires_at
            || is_halted.load(Ordering::SeqCst)
            || self.stopping.is_cancelled()
        {
            return None;
        }

        let message = Message {
            event_id: delivery.event_id,
            event_type: delivery.event_type,
            body: delivery.body,
        };
        let timeout = self.client.options.timeout;
        let Sent { attempt, result } = self.client.post(&self.target, message, timeout).await;

        // The halt is set before the permit is freed, so that the next delivery sees it.
        if result.halts_the_endpoint() {
            is_halted.store(true, Ordering::SeqCst);
        }
        drop(permit);

        let failures = delivery.failures.unsigned_abs() + 1;
        let outcome = DeliveryOutcome {
            aggregate_id: delivery.aggregate_id,
            number: delivery.number,
            attempt,
            retry_in: result.retry_in(self.backoff, failures),
        };
        Some(Attempted {
            outcome,
            result,
            claim: self,
        })
    }
}
