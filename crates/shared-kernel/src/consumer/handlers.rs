//! The application's handlers, by event type. `T` is the store's transaction.

use std::{collections::HashMap, sync::Arc};

use futures_util::{FutureExt, future::BoxFuture};

use super::{in_flight::InFlight, retry::GiveUp};
use crate::{
    error::BoxError,
    event::{Envelope, Event},
    store::DeadLetterCause,
};

/// What a handler returns. An error rolls its work back, and it is tried again.
pub type HandlerResult = Result<(), BoxError>;

/// A call of a handler. None of the handler's code runs before the first poll, so whoever polls it
/// can catch any panic.
pub(super) type Call = BoxFuture<'static, HandlerResult>;

/// Decodes the events for a typed handler, and makes its call.
type TypedHandlerFn<T> = dyn Fn(Arc<T>, &[&Envelope]) -> serde_json::Result<Call> + Send + Sync;
type FallbackFn<T> = dyn Fn(Arc<T>, Vec<Envelope>) -> Call + Send + Sync;

/// How many events a handler takes in one call.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum CallMode {
    Single,
    Batch,
}

struct TypedHandler<T> {
    schema_version: u32,
    mode: CallMode,
    make_call: Box<TypedHandlerFn<T>>,
}

pub(super) struct Handlers<T> {
    by_event_type: HashMap<&'static str, TypedHandler<T>>,

    /// It takes each event whose type has no handler of its own.
    fallback: Option<Box<FallbackFn<T>>>,
}

impl<T: Send + Sync + 'static> Handlers<T> {
    pub fn new() -> Self {
        Self {
            by_event_type: HashMap::new(),
            fallback: None,
        }
    }

    pub fn add<E, F, Fut>(&mut self, mode: CallMode, handler: F)
    where
        E: Event,
        F: Fn(Arc<T>, Vec<Envelope<E>>) -> Fut + Send + Sync + 'static,
        Fut: Future<Output = HandlerResult> + Send + 'static,
    {
        let handler = Arc::new(handler);
        let make_call = move |transaction, events: &[&Envelope]| {
            let decoded = events
                .iter()
                .map(|event| event.decode::<E>())
                .collect::<Result<_, _>>()?;
            let handler = Arc::clone(&handler);
            Ok(async move { handler(transaction, decoded).await }.boxed())
        };
        let typed = TypedHandler {
            schema_version: E::SCHEMA_VERSION,
            mode,
            make_call: Box::new(make_call),
        };
        let replaced = self.by_event_type.insert(E::NAME, typed);
        assert!(replaced.is_none(), "{} already has a handler", E::NAME);
    }

    pub fn set_fallback<F, Fut>(&mut self, handler: F)
    where
        F: Fn(Arc<T>, Vec<Envelope>) -> Fut + Send + Sync + 'static,
        Fut: Future<Output = HandlerResult> + Send + 'static,
    {
        let handler = Arc::new(handler);
        self.fallback = Some(Box::new(move |transaction, events| {
            let handler = Arc::clone(&handler);
            async move { handler(transaction, events).await }.boxed()
        }));
    }

    pub fn event_types(&self) -> Vec<&'static str> {
        self.by_event_type.keys().copied().collect()
    }

    pub fn has_batch_handler(&self, message: &InFlight) -> bool {
        let Ok(event) = &message.event else {
            return false;
        };
        let handler = self.by_event_type.get(event.event_type.as_str());
        handler.is_some_and(|handler| handler.mode == CallMode::Batch)
    }

    /// Whether two messages that follow each other in a transaction go to their handler together.
    pub fn share_a_call(&self, first: &InFlight, next: &InFlight) -> bool {
        let are_for_fallback = self.is_for_fallback(first) && self.is_for_fallback(next);
        let are_one_batch = first.is_batched && first.entry.event_type == next.entry.event_type;
        are_for_fallback || are_one_batch
    }

    /// Makes the call for one message, or for several that [share one](Self::share_a_call). An
    /// error says that no attempt could ever work.
    pub fn call(&self, transaction: Arc<T>, messages: &[&InFlight]) -> Result<Call, GiveUp> {
        let events = messages.iter().map(|message| message.event.as_ref());
        if let Some(fallback) = &self.fallback
            && self.is_for_fallback(messages[0])
        {
            return Ok(fallback(transaction, events.flatten().cloned().collect()));
        }

        let events: Vec<&Envelope> = events
            .collect::<Result<_, _>>()
            .map_err(|reason| undecodable(reason.clone()))?;
        let name = events[0].event_type.as_str();
        let Some(handler) = self.by_event_type.get(name) else {
            return Err(GiveUp {
                cause: DeadLetterCause::NoHandler,
                error: format!("there is no handler for {name}"),
            });
        };

        let versions = events.iter().map(|event| event.schema_version);
        let version = versions.max().unwrap_or_default();
        let known = handler.schema_version;
        if version > known {
            return Err(undecodable(format!(
                "{name} has schema version {version}, and this consumer reads up to {known}"
            )));
        }

        (handler.make_call)(transaction, &events)
            .map_err(|error| undecodable(format!("the data is not that of {name}: {error}")))
    }

    fn is_for_fallback(&self, message: &InFlight) -> bool {
        let Ok(event) = &message.event else {
            return false;
        };
        self.fallback.is_some() && !self.by_event_type.contains_key(event.event_type.as_str())
    }
}

fn undecodable(error: String) -> GiveUp {
    GiveUp {
        cause: DeadLetterCause::Undecodable,
        error,
    }
}
