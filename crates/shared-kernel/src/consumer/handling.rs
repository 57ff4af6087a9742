//! Runs handlers inside the inbox's transaction, with retries and dead letters.

use std::{panic::AssertUnwindSafe, sync::Arc, time::Duration};

use chrono::Utc;
use futures_util::FutureExt;
use tokio::time::{sleep, timeout};

use super::{Consumer, work::Work};
use crate::{
    BoxError, Envelope, Error,
    backoff::Backoff,
    error::{storable, within},
    receipt::Receipt,
    store::{DeadLetter, InboxStore, Terms},
};

const ROLLBACK_TIMEOUT: Duration = Duration::from_secs(10);

enum Fault {
    /// The store is at fault: wait, and use up no attempt.
    Outage(Error),
    /// The handler failed, and might not next time.
    Handler(BoxError),
    /// No attempt could ever work.
    Hopeless(String),
}

impl<S: InboxStore> Consumer<S> {
    /// Gives each event's receipt, in order, or `None` if they must be handled one by one.
    pub(super) async fn handle_together(&self, group: &[Work]) -> Option<Vec<Receipt>> {
        self.attempt(group).await.ok()
    }

    /// Ends only once the event is handled or stored as a dead letter.
    pub(super) async fn handle_alone(&self, work: &Work) -> Receipt {
        let backoff = Backoff { base: self.options.retry_base, max: Duration::from_secs(30) };
        let (mut attempts, mut outages) = (0, 0);
        let error = loop {
            match self.attempt(std::slice::from_ref(work)).await {
                Ok(mut receipts) => return receipts.remove(0),
                Err(Fault::Outage(error)) => self.wait_out(&error, &mut outages).await,
                Err(Fault::Hopeless(reason)) => break reason,
                Err(Fault::Handler(error)) => {
                    attempts += 1;
                    metrics::counter!("inbox_handler_failures_total").increment(1);
                    if attempts >= self.options.max_attempts {
                        break error.to_string();
                    }
                    sleep(backoff.after(attempts)).await;
                }
            }
        };
        let letter = DeadLetter {
            entry: work.entry.clone(),
            body: work.body.clone(),
            traceparent: work.event.as_ref().ok().and_then(|event| event.traceparent.clone()),
            error: storable(&error),
            attempts,
        };
        loop {
            match self.store.dead_letter(&self.name, &letter).await {
                Ok(receipt) => {
                    // The error may quote the payload, so it stays in the inbox and out of the log.
                    tracing::error!(event_id = %letter.entry.event_id, attempts, "dead-lettered a received message");
                    metrics::counter!("inbox_dead_lettered_total").increment(1);
                    return receipt;
                }
                Err(error) => self.wait_out(&error, &mut outages).await,
            }
        }
    }

    async fn wait_out(&self, error: &Error, outages: &mut u32) {
        self.status.set("consumer", self.status.get().state, Some(error));
        *outages += 1;
        sleep(Backoff::RECONNECT.after(*outages)).await;
    }

    async fn attempt(&self, group: &[Work]) -> Result<Vec<Receipt>, Fault> {
        let entries: Vec<_> = group.iter().map(|work| work.entry.clone()).collect();
        let time_limit = self.options.handler_timeout;
        let terms = Terms { shared: group.len() > 1, time_limit: Some(time_limit) };
        let transaction = Arc::new(self.store.begin(terms).await.map_err(Fault::Outage)?);
        let recorded = self.store.record(&transaction, &self.name, &entries).await.map_err(Fault::Outage)?;
        let new = || group.iter().zip(&recorded).filter(|(_, recorded)| recorded.is_new).map(|(work, _)| work);
        let mut handled = Ok(());
        for work in new() {
            handled = self.run_handler(&transaction, work).await;
            if handled.is_err() {
                break;
            }
        }
        let transaction =
            Arc::into_inner(transaction).ok_or(Fault::Handler("the handler kept its transaction".into()))?;
        if let Err(Fault::Handler(cause)) = &handled {
            let aborting = self.store.abort(transaction, cause);
            within(time_limit.saturating_add(ROLLBACK_TIMEOUT), "database", aborting).await.map_err(Fault::Outage)?;
            return handled.map(|()| Vec::new());
        }
        handled?;
        self.store.commit(transaction).await.map_err(|error| match error {
            Error::Unavailable(_) => Fault::Outage(error),
            _ => Fault::Handler(error.into()),
        })?;
        self.committed(new().filter_map(|work| work.event.as_ref().ok()), group.len());
        Ok(recorded.into_iter().map(|recorded| recorded.receipt).collect())
    }

    async fn run_handler(&self, transaction: &Arc<S::Transaction>, work: &Work) -> Result<(), Fault> {
        let event = work.event.as_ref().map_err(|reason| Fault::Hopeless(reason.clone()))?;
        let (name, version) = (event.event_type.as_str(), event.schema_version);
        let handler =
            self.handlers.get(name).ok_or_else(|| Fault::Hopeless(format!("there is no handler for {name}")))?;
        if version > handler.schema_version {
            let known = handler.schema_version;
            return Err(Fault::Hopeless(format!(
                "{name} has schema version {version}, and this consumer reads up to {known}"
            )));
        }
        let running = (handler.start)(Arc::clone(transaction), event)
            .map_err(|error| Fault::Hopeless(format!("the data is not that of {name}: {error}")))?;
        match timeout(self.options.handler_timeout, AssertUnwindSafe(running).catch_unwind()).await {
            Ok(Ok(result)) => result.map_err(Fault::Handler),
            Ok(Err(panic)) => {
                let text = panic.downcast_ref::<&str>().copied().or(panic.downcast_ref::<String>().map(String::as_str));
                Err(Fault::Handler(format!("the handler panicked: {}", text.unwrap_or("no message")).into()))
            }
            Err(_) => Err(Fault::Handler(format!("the handler took over {:?}", self.options.handler_timeout).into())),
        }
    }

    fn committed<'a>(&self, new: impl Iterator<Item = &'a Envelope>, delivered: usize) {
        let (now, latency) = (Utc::now(), metrics::histogram!("inbox_handling_latency_seconds"));
        let handled =
            new.map(|event| latency.record((now - event.occurred_at_utc).to_std().unwrap_or_default())).count();
        metrics::counter!("inbox_handled_total").increment(handled as u64);
        metrics::counter!("inbox_duplicates_total").increment((delivered - handled) as u64);
        if self.status.get().state == crate::LinkState::Running {
            self.status.set("consumer", crate::LinkState::Running, None);
        }
        if let Some(outbox) = self.outbox.as_ref().filter(|_| handled > 0) {
            outbox.wake();
        }
    }
}
