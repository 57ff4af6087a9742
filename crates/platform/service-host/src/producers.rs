//! Asks a producer to send its check for a rewind now, and not at its next interval.

use std::{sync::Arc, time::Duration};

use anyhow::{Context, ensure};
use shared_kernel::adapter::{Broker, Outcome, Queue, check_request};
use tokio::time::timeout;

const BROKER_TIMEOUT: Duration = Duration::from_secs(5);

/// The services whose events this one consumes.
#[derive(Clone)]
pub struct Producers {
    pub(crate) consumer: &'static str,
    pub(crate) broker: Arc<dyn Broker>,
}

impl Producers {
    /// It asks nothing of a producer whose queue of receipts is not empty, so that requests do not
    /// pile up while the producer is down.
    pub async fn ask_for_a_check(&self, producer: &str) -> anyhow::Result<()> {
        timeout(BROKER_TIMEOUT, self.ask(producer))
            .await
            .context("the broker did not answer")?
    }

    async fn ask(&self, producer: &str) -> anyhow::Result<()> {
        let unread = self.broker.depth(&Queue::receipts(producer).name).await?;
        if unread != Some(0) {
            return Ok(());
        }

        let request = check_request(self.consumer, producer);
        let outcomes = self.broker.publish(&[request]).await;
        ensure!(
            outcomes == [Outcome::Confirmed],
            "the broker did not take the request: {outcomes:?}"
        );
        Ok(())
    }
}
