//! One try at some events, inside the inbox's transaction. It never waits for the next, so it holds
//! nothing meanwhile.

use std::{panic::AssertUnwindSafe, sync::Arc, time::Duration};

use futures_util::{FutureExt, future::BoxFuture};
use tokio::time::{Instant, timeout};

use super::{
    Consumer, HandlerResult,
    work::{Tries, Work},
};
use crate::{
    BoxError, Envelope, Error, Outbox,
    backoff::Backoff,
    broker::Message,
    error::storable,
    receipt::Receipt,
    store::{DeadLetter, DeadLetterCause, InboxStore, TransactionOptions},
    timeout::with_timeout,
};

const ROLLBACK_TIMEOUT: Duration = Duration::from_secs(10);

enum Fault {
    /// The store is away, or a lock is taken: wait, and use up no attempt.
    Store(Error),
    /// The handler gave an error after this long, and might not next time.
    Handler(BoxError, Duration),
    /// No attempt could ever work.
    Hopeless(DeadLetterCause, String),
}

impl Fault {
    /// A failure that cannot have been a wait for a lock.
    fn broken(error: impl Into<BoxError>) -> Self {
        Self::Handler(error.into(), Duration::ZERO)
    }
}

/// Why a try gave no receipts. Each event's `tries` says when it may go again.
pub(super) enum Setback {
    Lock,
    Outage(Error),
    Failure,
}

impl<S: InboxStore> Consumer<S> {
    /// Gives each event's receipt, in order. Events that fail together are not charged, and go one
    /// by one after that.
    pub(super) async fn try_once(&self, group: &mut [Work]) -> Result<Vec<Receipt>, Setback> {
        let outcome = match group {
            [work] => self.try_alone(work).await.map(|receipt| vec![receipt]),
            _ => self.attempt(group).await.map_err(|fault| match fault {
                Fault::Store(error) => store_setback(error),
                _ => Setback::Failure,
            }),
        };
        if let Err(setback) = &outcome {
            let is_alone = group.len() == 1;
            group
                .iter_mut()
                .for_each(|work| self.put_off(work, setback, is_alone));
        }
        outcome
    }

    fn put_off(&self, Work { tries, .. }: &mut Work, setback: &Setback, was_alone: bool) {
        let now = Instant::now();
        let since = tries.waiting_for_a_lock_since.take();
        tries.waiting_for_a_lock_since =
            matches!(setback, Setback::Lock).then(|| since.unwrap_or(now));
        tries.is_patient &= !matches!(setback, Setback::Lock);
        tries.is_suspect |= !matches!(setback, Setback::Outage(_));
        tries.ready_at = now
            + match setback {
                Setback::Lock | Setback::Failure if !was_alone => Duration::ZERO,
                Setback::Failure => Backoff {
                    base: self.options.retry_base,
                    max: Duration::from_secs(30),
                }
                .after(tries.failures),
                Setback::Lock | Setback::Outage(_) => {
                    tries.waits += 1;
                    Backoff::RECONNECT.after(tries.waits)
                }
            };
    }

    async fn try_alone(&self, work: &mut Work) -> Result<Receipt, Setback> {
        let (cause, error) = match &work.tries.verdict {
            Some(verdict) => verdict.clone(),
            None => match self.attempt(std::slice::from_ref(work)).await {
                Ok(mut receipts) => return Ok(receipts.remove(0)),
                Err(Fault::Store(error)) => return Err(store_setback(error)),
                Err(Fault::Hopeless(cause, reason)) => (cause, reason),
                Err(Fault::Handler(error, took)) => self
                    .charge(work, took)
                    .then(|| (DeadLetterCause::HandlerFailed, error.to_string()))
                    .ok_or(Setback::Failure)?,
            },
        };
        let letter = DeadLetter {
            entry: work.entry.clone(),
            body: work.body.clone(),
            traceparent: work
                .event
                .as_ref()
                .ok()
                .and_then(|event| event.traceparent.clone()),
            cause,
            error: storable(&error),
            attempts: work.tries.failures,
        };
        work.tries.verdict = Some((cause, error));
        let receipt = self
            .store
            .dead_letter(&self.name, &letter)
            .await
            .map_err(store_setback)?;
        // The error may quote the payload, so it stays in the inbox and out of the log.
        tracing::error!(event_id = %letter.entry.event_id, letter.attempts, "dead-lettered a received message");
        metrics::counter!("inbox_dead_lettered_total").increment(1);
        Ok(receipt)
    }

    /// Counts a handler's failure, and tells whether it was the last.
    fn charge(&self, Work { tries, .. }: &mut Work, took: Duration) -> bool {
        // A handler may hide the cause of its error. A short wait for a lock must not be held
        // against it.
        if took >= self.options.lock_wait && !std::mem::replace(&mut tries.is_patient, true) {
            return false;
        }
        tries.failures += 1;
        metrics::counter!("inbox_handler_failures_total").increment(1);
        tries.failures >= self.options.max_attempts
    }

    /// It grows while an event is kept out, or a lock whose queue never empties would starve it.
    fn lock_wait(&self, tries: &Tries) -> Option<Duration> {
        let waited = tries
            .waiting_for_a_lock_since
            .map_or(Duration::ZERO, |since| since.elapsed());
        let first = self.options.lock_wait;
        (!tries.is_patient).then(|| (waited / 5).clamp(first, first.saturating_mul(10)))
    }

    async fn attempt(&self, group: &[Work]) -> Result<Vec<Receipt>, Fault> {
        let entries: Vec<_> = group.iter().map(|work| work.entry.clone()).collect();
        let time_limit = self.options.handler_timeout;
        let lock_wait = self
            .lock_wait(&group[0].tries)
            .map(|wait| wait.min(time_limit / 2));
        let terms = TransactionOptions {
            shared: group.len() > 1,
            time_limit: Some(time_limit),
            lock_wait,
        };
        let transaction = Arc::new(self.store.begin(terms).await.map_err(Fault::Store)?);
        let recorded = self
            .store
            .record(&transaction, &self.name, &entries)
            .await
            .map_err(Fault::Store)?;
        let new = || {
            group
                .iter()
                .zip(&recorded)
                .filter(|(_, recorded)| recorded.is_new)
                .map(|(work, _)| work)
        };
        let mut handled = Ok(());
        let started = Instant::now();
        let stagings = self.outbox.as_ref().map(Outbox::stagings);
        for run in Vec::from_iter(new()).chunk_by(|one, next| self.share_a_call(one, next)) {
            handled = self.run_handler(&transaction, run).await;
            if handled.is_err() {
                break;
            }
        }
        let transaction = Arc::into_inner(transaction)
            .ok_or_else(|| Fault::broken("the handler kept its transaction"))?;
        if let Err(Fault::Handler(cause, _)) = &handled {
            let aborting = self.store.abort(transaction, cause);
            with_timeout(
                time_limit.saturating_add(ROLLBACK_TIMEOUT),
                "database",
                aborting,
            )
            .await
            .map_err(Fault::Store)?;
            return handled.map(|()| Vec::new());
        }
        handled?;
        self.store
            .commit(transaction)
            .await
            .map_err(|error| match error {
                Error::Unavailable(_) => Fault::Store(error),
                _ => Fault::Handler(error.into(), started.elapsed()),
            })?;
        self.committed(
            new().filter_map(|work| work.event.as_ref().ok()),
            group.len(),
        );
        self.outbox
            .iter()
            .filter(|outbox| Some(outbox.stagings()) != stagings)
            .for_each(Outbox::wake);
        Ok(recorded
            .into_iter()
            .map(|recorded| recorded.receipt)
            .collect())
    }

    fn is_for_any(&self, work: &Work) -> bool {
        self.fallback.is_some()
            && work
                .event
                .as_ref()
                .is_ok_and(|event| !self.handlers.contains_key(&*event.event_type))
    }

    pub(super) fn work_for(&self, tag: u64, message: Message) -> Work {
        let work = Work::delivered(tag, message);
        let handler = work
            .event
            .as_ref()
            .ok()
            .and_then(|event| self.handlers.get(&*event.event_type));
        Work {
            is_batched: handler.is_some_and(|handler| handler.takes_batches),
            ..work
        }
    }

    fn share_a_call(&self, one: &Work, next: &Work) -> bool {
        (self.is_for_any(one) && self.is_for_any(next))
            || (one.is_batched && one.entry.event_type == next.entry.event_type)
    }

    /// `run` is one event, or several that [share a call](Self::share_a_call).
    fn start(
        &self,
        transaction: Arc<S::Transaction>,
        run: &[&Work],
    ) -> Result<BoxFuture<'static, HandlerResult>, Fault> {
        if let Some(start) = self.fallback.as_ref().filter(|_| self.is_for_any(run[0])) {
            return Ok(start(
                transaction,
                run.iter()
                    .filter_map(|work| work.event.clone().ok())
                    .collect(),
            ));
        }
        let events: Result<Vec<&Envelope>, &String> =
            run.iter().map(|work| work.event.as_ref()).collect();
        let events = events
            .map_err(|reason| Fault::Hopeless(DeadLetterCause::Undecodable, reason.clone()))?;
        let name = events[0].event_type.as_str();
        let version = events
            .iter()
            .map(|event| event.schema_version)
            .max()
            .unwrap_or_default();
        let handler = self
            .handlers
            .get(name)
            .ok_or_else(|| Fault::Hopeless(DeadLetterCause::NoHandler, no_handler(name)))?;
        if version > handler.schema_version {
            let known = handler.schema_version;
            return Err(Fault::Hopeless(
                DeadLetterCause::Undecodable,
                format!(
                    "{name} has schema version {version}, and this consumer reads up to {known}"
                ),
            ));
        }
        (handler.start)(transaction, &events).map_err(|error| {
            Fault::Hopeless(
                DeadLetterCause::Undecodable,
                format!("the data is not that of {name}: {error}"),
            )
        })
    }

    async fn run_handler(
        &self,
        transaction: &Arc<S::Transaction>,
        run: &[&Work],
    ) -> Result<(), Fault> {
        let running = self.start(Arc::clone(transaction), run)?;
        let started = Instant::now();
        match timeout(
            self.options.handler_timeout,
            AssertUnwindSafe(running).catch_unwind(),
        )
        .await
        {
            Ok(Ok(result)) => result.map_err(|error| Fault::Handler(error, started.elapsed())),
            Ok(Err(panic)) => {
                let text = panic
                    .downcast_ref::<&str>()
                    .copied()
                    .or(panic.downcast_ref::<String>().map(String::as_str));
                Err(Fault::broken(format!(
                    "the handler panicked: {}",
                    text.unwrap_or("no message")
                )))
            }
            Err(_) => Err(Fault::broken(format!(
                "the handler took over {:?}",
                self.options.handler_timeout
            ))),
        }
    }

    fn committed<'a>(&self, new: impl Iterator<Item = &'a Envelope>, delivered: usize) {
        let now = crate::clock::now();
        let latency = metrics::histogram!("inbox_handling_latency_seconds");
        let handled = new
            .map(|event| latency.record((now - event.occurred_at_utc).to_std().unwrap_or_default()))
            .count();
        metrics::counter!("inbox_handled_total").increment(handled as u64);
        metrics::counter!("inbox_duplicates_total").increment((delivered - handled) as u64);
    }
}

fn no_handler(event_type: &str) -> String {
    format!("there is no handler for {event_type}")
}

fn store_setback(error: Error) -> Setback {
    if error.is_busy() {
        Setback::Lock
    } else {
        Setback::Outage(error)
    }
}
