//! The producer's side: who it is, who listens, and staging events in its transactions.

use std::{
    collections::BTreeMap,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
};

use chrono::{DateTime, Utc};
use serde::Deserialize;
use tokio::sync::Notify;
use uuid::Uuid;

use crate::{
    broker::{Message, Outgoing, Queue, Route},
    error::Error,
    event::Envelope,
    guard,
    store::{Binding, OutboxMessage, OutboxWriter, StagedMessage},
    topic::{matches_within, routing_key},
};

/// What an outbox asks of an event's tenant.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum TenantPolicy {
    /// Events may have none.
    #[default]
    Optional,
    /// The guard refuses an event with none.
    Required,
    /// As `Required`, but the `tenant_id` column stays null and only the payload has it.
    PayloadOnly,
}

/// A consumer that owes a receipt for each event that its queue is bound to.
#[derive(Clone, Debug)]
struct NamedConsumer {
    name: String,
    queue: Queue,
}

/// A service's outbox. Its clones share the signal that wakes the relay.
#[derive(Clone, Debug)]
pub struct Outbox {
    source: String,
    topic: String,

    /// The event types that have another topic, each with its own.
    event_topics: BTreeMap<String, String>,
    tenants: TenantPolicy,
    consumers: Vec<NamedConsumer>,

    /// The bindings that came from [`subscriber`](Self::subscriber).
    operator_bindings: Vec<Binding>,
    witnesses: Vec<String>,
    committed: Arc<Notify>,

    /// How often this outbox or a clone has staged events.
    stage_count: Arc<AtomicU64>,
}

impl Outbox {
    /// An outbox for the service `source`, whose routing keys are `<source>.<event name>`.
    pub fn new(source: &str) -> Self {
        Self {
            source: source.to_owned(),
            topic: source.to_owned(),
            event_topics: BTreeMap::new(),
            tenants: TenantPolicy::default(),
            consumers: Vec::new(),
            operator_bindings: Vec::new(),
            witnesses: Vec::new(),
            committed: Arc::default(),
            stage_count: Arc::default(),
        }
    }

    /// Publishes as `<topic>.<event name>` instead.
    #[must_use]
    pub fn topic(mut self, topic: &str) -> Self {
        topic.clone_into(&mut self.topic);
        self
    }

    /// Publishes one type of event under a topic of its own, for one that the usual topic's
    /// subscribers do not expect.
    #[must_use]
    pub fn event_topic(mut self, event_type: &str, topic: &str) -> Self {
        self.event_topics
            .insert(event_type.to_owned(), topic.to_owned());
        self
    }

    /// Sets what is asked of an event's tenant.
    #[must_use]
    pub fn tenants(mut self, policy: TenantPolicy) -> Self {
        self.tenants = policy;
        self
    }

    /// Names a consumer that is owed the events matching `patterns`. The relay declares its queue
    /// before it publishes, awaits its receipts, and sends again what it never got.
    #[must_use]
    pub fn consumer(
        mut self,
        name: &str,
        patterns: impl IntoIterator<Item = impl Into<String>>,
    ) -> Self {
        let patterns = patterns.into_iter().map(Into::into);
        match self.consumers.iter_mut().find(|known| known.name == name) {
            Some(known) => known.queue.bindings.extend(patterns),
            None => self.consumers.push(NamedConsumer {
                name: name.to_owned(),
                queue: Queue::events(name, patterns.collect()),
            }),
        }
        self
    }

    /// As [`consumer`](Self::consumer), for patterns that an operator sets. The relay remembers
    /// each one that it binds, and unbinds it once it is no longer given. Set the topics first.
    #[must_use]
    pub fn subscriber(
        mut self,
        name: &str,
        patterns: impl IntoIterator<Item = impl Into<String>>,
    ) -> Self {
        let queue = Queue::events(name, patterns.into_iter().map(Into::into).collect());
        for pattern in &queue.bindings {
            // A pattern that matches none of this producer's events is another's to take away.
            let mut topics = self.event_topics.values().chain([&self.topic]);
            if topics.any(|topic| matches_within(pattern, topic)) {
                self.operator_bindings.push(Binding {
                    queue: queue.name.clone(),
                    pattern: pattern.clone(),
                });
            }
        }
        self.consumer(name, queue.bindings)
    }

    /// Trusts these named consumers to tell when this database has gone back in time, and tells
    /// them when theirs has. Each must name this producer in
    /// [`Consumer::witnesses`](crate::Consumer::witnesses). [`Relay::new`](crate::Relay::new) then
    /// refuses a store that cannot take part in the [protocol](crate::recovery).
    #[must_use]
    pub fn witnesses(mut self, consumers: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.witnesses.extend(consumers.into_iter().map(Into::into));
        self
    }

    /// Whether the named consumer with this queue is owed events of this type; `None` if it is no
    /// named consumer's.
    pub fn is_owed(&self, queue: &str, event_type: &str) -> Option<bool> {
        let known = self.consumer_queues().find(|known| known.name == queue)?;
        Some(known.is_bound_to(&self.routing_key(event_type)))
    }

    /// Writes events in the caller's transaction, so that they exist exactly if it commits.
    ///
    /// Hold the aggregate's row lock while you stage: that makes the order of staging the order of
    /// commit.
    ///
    /// # Errors
    /// [`Error::Incomplete`] if the guard refuses any of the events. None is written; roll the
    /// transaction back.
    pub async fn stage(
        &self,
        transaction: &impl OutboxWriter,
        events: impl IntoIterator<Item = Envelope>,
    ) -> Result<(), Error> {
        let rows: Vec<StagedMessage> = events
            .into_iter()
            .map(|event| self.row_for(event))
            .collect::<Result<_, _>>()
            .map_err(Error::Incomplete)?;
        if rows.is_empty() {
            return Ok(());
        }
        self.stage_count.fetch_add(1, Ordering::Relaxed);
        transaction.append(rows).await
    }

    /// Tells this process's relay that a transaction has committed. Without it, events wait for the
    /// next poll.
    pub fn wake(&self) {
        self.committed.notify_one();
    }

    /// Applies the guard, whose reason is the error.
    fn row_for(&self, mut event: Envelope) -> Result<StagedMessage, String> {
        event.source_service.clone_from(&self.source);
        guard::check_envelope(&event)?;
        if self.tenants != TenantPolicy::Optional && event.tenant_id.is_none() {
            return Err("tenantId is missing".into());
        }
        let key = self.routing_key(&event.event_type);
        guard::check_routing_key(&key)?;
        let payload = serde_json::to_string(&event).map_err(|error| error.to_string())?;
        guard::check_payload_size(&payload)?;

        let tenant_id = match self.tenants {
            TenantPolicy::PayloadOnly => None,
            TenantPolicy::Optional | TenantPolicy::Required => event.tenant_id,
        };
        Ok(StagedMessage {
            message: OutboxMessage {
                id: Uuid::now_v7(),
                event_id: event.event_id,
                event_type: event.event_type,
                aggregate_id: event.aggregate_id,
                payload,
                traceparent: event.traceparent,
                tracestate: event.tracestate,
                refusals: 0,
            },
            occurred_at_utc: event.occurred_at_utc,
            correlation_id: event.correlation_id,
            tenant_id: tenant_id.map(|tenant| Uuid::from_u64_pair(0, tenant.unsigned_abs())),
            source_service: event.source_service,
            consumers: self.consumers_bound_to(&key).cloned().collect(),
        })
    }

    fn routing_key(&self, event_type: &str) -> String {
        let topic = self.event_topics.get(event_type).unwrap_or(&self.topic);
        routing_key(topic, event_type)
    }

    fn consumers_bound_to(&self, key: &str) -> impl Iterator<Item = &String> {
        self.consumers
            .iter()
            .filter(move |consumer| consumer.queue.is_bound_to(key))
            .map(|consumer| &consumer.name)
    }
}

/// What the relay, the consumer and the stores read.
impl Outbox {
    pub(crate) fn source(&self) -> &str {
        &self.source
    }

    pub(crate) fn consumer_names(&self) -> impl Iterator<Item = &String> {
        self.consumers.iter().map(|consumer| &consumer.name)
    }

    pub(crate) fn consumer_queues(&self) -> impl Iterator<Item = &Queue> {
        self.consumers.iter().map(|consumer| &consumer.queue)
    }

    /// The named consumers that take events of this type.
    #[cfg(feature = "postgres")]
    pub(crate) fn consumers_for(&self, event_type: &str) -> Vec<String> {
        let key = self.routing_key(event_type);
        self.consumers_bound_to(&key).cloned().collect()
    }

    /// The named consumers' queues that take events of this type.
    pub(crate) fn queues_for(&self, event_type: &str) -> impl Iterator<Item = &str> {
        let key = self.routing_key(event_type);
        self.consumer_queues()
            .filter(move |queue| queue.is_bound_to(&key))
            .map(|queue| queue.name.as_str())
    }

    pub(crate) fn operator_bindings(&self) -> &[Binding] {
        &self.operator_bindings
    }

    /// The witnesses that are also named consumers. No other can be sent a check.
    pub(crate) fn named_witnesses(&self) -> Vec<String> {
        self.consumer_names()
            .filter(|name| self.witnesses.contains(name))
            .cloned()
            .collect()
    }

    pub(crate) fn stage_count(&self) -> u64 {
        self.stage_count.load(Ordering::Relaxed)
    }

    pub(crate) async fn woken(&self) {
        self.committed.notified().await;
    }

    /// The broker must return the message only if a named consumer should have got it.
    pub(crate) fn address_to_topic(&self, row: OutboxMessage) -> Outgoing {
        let key = self.routing_key(&row.event_type);
        let mandatory = self.consumers_bound_to(&key).next().is_some();
        Outgoing::new(Route::Topic { key, mandatory }, self.message_for(row))
    }

    pub(crate) fn address_to_queue(&self, row: OutboxMessage, queue: &str) -> Outgoing {
        Outgoing::new(Route::Queue(queue.to_owned()), self.message_for(row))
    }

    fn message_for(&self, row: OutboxMessage) -> Message {
        let properties: Properties = serde_json::from_str(&row.payload).unwrap_or_default();
        Message {
            id: row.event_id,
            kind: row.event_type,
            source: self.source.clone(),
            timestamp: properties.occurred_at_utc,
            correlation_id: properties.correlation_id,
            tenant_id: properties.tenant_id,
            schema_version: properties.schema_version,
            causation_id: properties.causation_id,
            user_id: properties.user_id,
            traceparent: row.traceparent,
            tracestate: row.tracestate,
            body: row.payload.into_bytes(),
        }
    }
}

/// The fields of an envelope that a message repeats outside its body.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Properties {
    occurred_at_utc: DateTime<Utc>,
    correlation_id: Option<String>,
    tenant_id: Option<i64>,
    schema_version: Option<u32>,
    causation_id: Option<Uuid>,
    user_id: Option<String>,
}
