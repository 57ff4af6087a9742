//! One attempt at a group of messages, inside the inbox's transaction.
//!
//! An attempt opens a transaction, records the messages in the inbox, calls the handlers of those
//! that are new, and commits. If any of that fails, it all rolls back. The attempt then only notes
//! in each message when it may go again, so a message that waits holds no connection and no slot.
//!
//! Nobody can tell which message made a shared transaction fail. So none is blamed, and each goes
//! alone from then on. Only a message that is alone can become a dead letter.

use std::{any::Any, panic::AssertUnwindSafe, sync::Arc, time::Duration};

use futures_util::FutureExt;
use tokio::time::{Instant, timeout};

use super::{
    context::Context,
    in_flight::InFlight,
    retry::{GiveUp, RetryReason},
};
use crate::{
    clock,
    error::{BoxError, Error, storable},
    outbox::Outbox,
    receipt::Receipt,
    store::{DeadLetter, DeadLetterCause, InboxStore, Recorded, TransactionOptions},
    timeout::with_timeout,
};

const ROLLBACK_TIMEOUT: Duration = Duration::from_secs(10);

enum AttemptError {
    /// The store is away, or a lock is taken.
    Store(Error),
    /// The handler failed, and might not next time.
    Handler { error: BoxError, took: Duration },
    /// No attempt could ever work.
    Permanent(GiveUp),
}

impl AttemptError {
    /// A handler's failure that cannot have been a short wait for a lock.
    fn handler_bug(error: impl Into<BoxError>) -> Self {
        Self::Handler {
            error: error.into(),
            took: Duration::ZERO,
        }
    }
}

/// Gives each message's receipt, in order. After an error, each message's `retry` says when it may
/// go again.
pub(super) async fn attempt<S: InboxStore>(
    context: &Context<S>,
    group: &mut [InFlight],
) -> Result<Vec<Receipt>, RetryReason> {
    let outcome = match group {
        [message] => attempt_alone(context, message).await,
        _ => attempt_together(context, group).await,
    };
    if let Err(reason) = &outcome {
        let group_size = group.len();
        for message in group {
            message.retry.postpone(reason, group_size, &context.options);
        }
    }
    outcome
}

async fn attempt_together<S: InboxStore>(
    context: &Context<S>,
    group: &[InFlight],
) -> Result<Vec<Receipt>, RetryReason> {
    run_transaction(context, group)
        .await
        .map_err(|error| match error {
            AttemptError::Store(error) => RetryReason::from_store_error(error),
            AttemptError::Handler { .. } | AttemptError::Permanent(_) => RetryReason::HandlerFailed,
        })
}

async fn attempt_alone<S: InboxStore>(
    context: &Context<S>,
    message: &mut InFlight,
) -> Result<Vec<Receipt>, RetryReason> {
    if let Some(give_up) = message.retry.give_up.clone() {
        return store_dead_letter(context, message, give_up).await;
    }

    let give_up = match run_transaction(context, std::slice::from_ref(message)).await {
        Ok(receipts) => return Ok(receipts),
        Err(AttemptError::Store(error)) => return Err(RetryReason::from_store_error(error)),
        Err(AttemptError::Permanent(give_up)) => give_up,
        Err(AttemptError::Handler { error, took }) => {
            let was_last_attempt = message.retry.count_failure(took, &context.options);
            if !was_last_attempt {
                return Err(RetryReason::HandlerFailed);
            }
            GiveUp {
                cause: DeadLetterCause::HandlerFailed,
                error: error.to_string(),
            }
        }
    };
    store_dead_letter(context, message, give_up).await
}

async fn store_dead_letter<S: InboxStore>(
    context: &Context<S>,
    message: &mut InFlight,
    give_up: GiveUp,
) -> Result<Vec<Receipt>, RetryReason> {
    let event = message.event.as_ref().ok();
    let letter = DeadLetter {
        entry: message.entry.clone(),
        body: message.body.clone(),
        traceparent: event.and_then(|event| event.traceparent.clone()),
        cause: give_up.cause,
        error: storable(&give_up.error),
        attempts: message.retry.failures,
    };
    message.retry.give_up = Some(give_up);

    let stored = context.store.dead_letter(&context.name, &letter).await;
    let receipt = stored.map_err(RetryReason::from_store_error)?;

    // The error may quote the payload, so it stays in the inbox and out of the log.
    tracing::error!(
        event_id = %letter.entry.event_id,
        letter.attempts,
        "dead-lettered a received message"
    );
    metrics::counter!("inbox_dead_lettered_total").increment(1);
    Ok(vec![receipt])
}

async fn run_transaction<S: InboxStore>(
    context: &Context<S>,
    group: &[InFlight],
) -> Result<Vec<Receipt>, AttemptError> {
    let Context { store, options, .. } = context;
    let entries: Vec<_> = group.iter().map(|message| message.entry.clone()).collect();
    let limits = TransactionOptions {
        shared: group.len() > 1,
        time_limit: Some(options.handler_timeout),
        lock_wait: group[0].retry.lock_wait(options),
    };
    let transaction = Arc::new(store.begin(limits).await.map_err(AttemptError::Store)?);
    let recorded = store
        .record(&transaction, &context.name, &entries)
        .await
        .map_err(AttemptError::Store)?;
    let new_messages = without_repeats(group, &recorded);

    let started = Instant::now();
    let stage_count = || context.outbox.as_ref().map(Outbox::stage_count);
    let stage_count_before = stage_count();
    let handled = run_handlers(context, &transaction, &new_messages).await;

    let Some(transaction) = Arc::into_inner(transaction) else {
        return Err(AttemptError::handler_bug(
            "the handler kept its transaction",
        ));
    };
    if let Err(failure) = handled {
        // The store may find that the handler's error was an outage or a busy lock.
        if let AttemptError::Handler { error, .. } = &failure {
            let limit = options.handler_timeout.saturating_add(ROLLBACK_TIMEOUT);
            let aborted = with_timeout(limit, "database", store.abort(transaction, error)).await;
            aborted.map_err(AttemptError::Store)?;
        }
        return Err(failure);
    }
    store
        .commit(transaction)
        .await
        .map_err(|error| match error {
            Error::Unavailable(_) => AttemptError::Store(error),
            _ => AttemptError::Handler {
                error: error.into(),
                took: started.elapsed(),
            },
        })?;

    record_metrics(&new_messages, group.len());
    if let Some(outbox) = &context.outbox
        && stage_count() != stage_count_before
    {
        outbox.wake();
    }
    Ok(recorded.into_iter().map(|answer| answer.receipt).collect())
}

fn without_repeats<'a>(group: &'a [InFlight], recorded: &[Recorded]) -> Vec<&'a InFlight> {
    group
        .iter()
        .zip(recorded)
        .filter(|(_, answer)| answer.is_new)
        .map(|(message, _)| message)
        .collect()
}

/// Calls the handlers in order, and stops at the first failure.
async fn run_handlers<S: InboxStore>(
    context: &Context<S>,
    transaction: &Arc<S::Transaction>,
    messages: &[&InFlight],
) -> Result<(), AttemptError> {
    let handlers = &context.handlers;
    let time_limit = context.options.handler_timeout;
    for chunk in messages.chunk_by(|first, next| handlers.share_a_call(first, next)) {
        let call = handlers
            .call(Arc::clone(transaction), chunk)
            .map_err(AttemptError::Permanent)?;

        let started = Instant::now();
        let Ok(ended) = timeout(time_limit, AssertUnwindSafe(call).catch_unwind()).await else {
            let message = format!("the handler took over {time_limit:?}");
            return Err(AttemptError::handler_bug(message));
        };
        let result = ended.map_err(|panic| AttemptError::handler_bug(describe_panic(&*panic)))?;
        result.map_err(|error| AttemptError::Handler {
            error,
            took: started.elapsed(),
        })?;
    }
    Ok(())
}

fn describe_panic(panic: &(dyn Any + Send)) -> String {
    let literal = panic.downcast_ref::<&str>().copied();
    let formatted = panic.downcast_ref::<String>().map(String::as_str);
    let text = literal.or(formatted).unwrap_or("no message");
    format!("the handler panicked: {text}")
}

fn record_metrics(handled: &[&InFlight], delivered: usize) {
    let now = clock::now();
    let latency = metrics::histogram!("inbox_handling_latency_seconds");
    for event in handled.iter().flat_map(|message| &message.event) {
        latency.record((now - event.occurred_at_utc).to_std().unwrap_or_default());
    }
    metrics::counter!("inbox_handled_total").increment(handled.len() as u64);
    metrics::counter!("inbox_duplicates_total").increment((delivered - handled.len()) as u64);
}
