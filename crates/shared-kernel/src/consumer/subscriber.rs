//! Subscribes to the consumer's queue, and does so again after each session ends.

use std::sync::Arc;

use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use super::{
    checks::Witnesses, context::Context, health::StoreHealth, reporter::Reporter, session::Session,
};
use crate::{backoff::Backoff, broker::Subscription, error::Error, store::InboxStore};

pub(super) struct Subscriber<'a, S: InboxStore> {
    pub context: &'a Arc<Context<S>>,
    pub reporter: &'a Reporter,
    pub witnesses: &'a Witnesses,
    pub health: &'a StoreHealth,
}

impl<S: InboxStore> Subscriber<'_, S> {
    pub async fn run(self, stop: &CancellationToken) {
        let context = self.context;
        let part = context.consumer_task.part("subscribing");
        let mut failures = 0;
        while let Some(subscribed) = stop.run_until_cancelled(self.subscribe()).await {
            if let Some(subscription) = context.status.observe_connection(&part, subscribed) {
                failures = 0;
                if context.options.asks_for_checks {
                    let requests = self
                        .witnesses
                        .request_checks(&*context.broker, self.reporter);
                    stop.run_until_cancelled(requests).await;
                }
                let session = Session::new(context, self.reporter, self.witnesses, subscription);
                let ended = session.run(self.health, stop).await;
                context.status.observe_connection(&part, ended);
            }

            failures += 1;
            stop.run_until_cancelled(sleep(Backoff::RECONNECT.after(failures)))
                .await;
        }
    }

    /// Waits for a working store first, so that another replica has the queue meanwhile.
    async fn subscribe(&self) -> Result<Box<dyn Subscription>, Error> {
        self.health.until_healthy().await;
        let prefetch = self.context.options.prefetch.max(1);
        self.context
            .broker
            .subscribe(&self.context.queue, prefetch)
            .await
    }
}
