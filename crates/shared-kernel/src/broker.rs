//! What the relay and the consumer need of a message broker.

use async_trait::async_trait;
use chrono::{DateTime, Utc};
use uuid::Uuid;

use crate::{error::Error, topic::topic_matches};

/// A durable queue with one active consumer at a time, and the topic patterns bound to it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Queue {
    /// The queue's name.
    pub name: String,

    /// Patterns as [`topic_matches`](crate::adapter::topic_matches) reads them.
    pub bindings: Vec<String>,
}

impl Queue {
    /// The queue `<consumer>.events`.
    pub fn events(consumer: &str, bindings: Vec<String>) -> Self {
        Self {
            name: format!("{consumer}.events"),
            bindings,
        }
    }

    /// The queue `<producer>.receipts`, which is reached by name alone.
    pub fn receipts(producer: &str) -> Self {
        Self {
            name: format!("{producer}.receipts"),
            bindings: Vec::new(),
        }
    }

    pub(crate) fn is_bound_to(&self, routing_key: &str) -> bool {
        self.bindings
            .iter()
            .any(|pattern| topic_matches(pattern, routing_key))
    }
}

/// A body with the properties that tools can read without parsing it.
///
/// A broker must carry `id`, `kind`, `source`, `traceparent` and `body` to the subscriber.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Message {
    /// The event id. Distinct within one call of [`Broker::publish`].
    pub id: Uuid,

    /// The event type, or the name of a control message.
    pub kind: String,

    /// The sending service.
    pub source: String,

    /// When the event occurred.
    pub timestamp: DateTime<Utc>,

    /// As in the envelope.
    pub correlation_id: Option<String>,

    /// As in the envelope.
    pub tenant_id: Option<i64>,

    /// As in the envelope.
    pub schema_version: Option<u32>,

    /// As in the envelope.
    pub causation_id: Option<Uuid>,

    /// As in the envelope.
    pub user_id: Option<String>,

    /// The W3C trace context.
    pub traceparent: Option<String>,

    /// The rest of the trace context, which a broker should carry too.
    pub tracestate: Option<String>,

    /// JSON, unless an outsider sent something else.
    pub body: Vec<u8>,
}

/// Where a message goes. Every broker must serve every route, so this will not grow.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Route {
    /// To every queue with a matching binding.
    Topic {
        /// The routing key.
        key: String,
        /// Whether matching no queue is [`Outcome::Returned`] rather than a success.
        mandatory: bool,
    },
    /// To this queue alone. It is [`Outcome::Returned`] if there is no such queue.
    Queue(String),
}

/// A message on its way out.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Outgoing {
    /// Where it goes.
    pub route: Route,

    /// What goes.
    pub message: Message,
}

impl Outgoing {
    /// Addresses a message.
    pub fn new(route: Route, message: Message) -> Self {
        Self { route, message }
    }
}

/// What became of one published message.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Outcome {
    /// The broker has stored it durably.
    Confirmed,
    /// It had to reach a queue, and reached none.
    Returned,
    /// The broker will not take this message. Enough of these dead-letter it.
    Refused(String),
    /// The connection broke, and the message may or may not have arrived. This is never held
    /// against it.
    Interrupted(String),
    /// As `Refused`, but the fault lies with some queue that the message is routed to, as when that
    /// is full. The relay then tries the named consumers' queues one by one.
    QueueRefused(String),
    /// As `Interrupted`, but the broker works, and some queue that the message is routed to does
    /// not confirm it. The relay then tries the named consumers' queues one by one.
    QueueSilent(String),
}

impl Outcome {
    /// Why the message may not have arrived. `None` if it was confirmed.
    pub(crate) fn error(&self) -> Option<&str> {
        match self {
            Self::Confirmed => None,
            Self::Returned => Some("the broker returned it: no queue is bound to its routing key"),
            Self::Refused(reason)
            | Self::Interrupted(reason)
            | Self::QueueRefused(reason)
            | Self::QueueSilent(reason) => Some(reason),
        }
    }

    /// Fails with the first error, unless the whole publish was confirmed.
    pub(crate) fn all_confirmed(outcomes: &[Self]) -> Result<(), &str> {
        match outcomes.iter().find_map(Self::error) {
            Some(error) => Err(error),
            None => Ok(()),
        }
    }

    /// Whether the broker gave no verdict, so that the message may or may not have arrived.
    pub(crate) fn is_unknown(&self) -> bool {
        matches!(self, Self::Interrupted(_) | Self::QueueSilent(_))
    }

    /// Whether some queue was at fault, and neither the message nor the connection.
    pub(crate) fn blames_a_queue(&self) -> bool {
        matches!(self, Self::QueueRefused(_) | Self::QueueSilent(_))
    }
}

/// A message on its way in.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Delivery {
    /// Rises with each delivery of a subscription.
    pub tag: u64,

    /// What came.
    pub message: Message,
}

impl Delivery {
    /// Numbers a message.
    pub fn new(tag: u64, message: Message) -> Self {
        Self { tag, message }
    }
}

/// A publisher and subscriber that connects, and reconnects, when it is used. Every call must end
/// in bounded time.
#[async_trait]
pub trait Broker: Send + Sync + 'static {
    /// Declares the queues and their bindings now, whatever was declared before.
    async fn declare(&self, queues: &[Queue]) -> Result<(), Error>;

    /// Succeeds if messages can be published and the queues were declared on this connection. The
    /// relay calls it before each claim, so a broker with a connection should remember the answer.
    async fn prepare(&self, queues: &[Queue]) -> Result<(), Error> {
        self.declare(queues).await
    }

    /// Publishes the batch in order, without waiting between messages, and gives each message's
    /// outcome.
    async fn publish(&self, batch: &[Outgoing]) -> Vec<Outcome>;

    /// Declares the queue and consumes it, with at most `prefetch` deliveries unacknowledged.
    async fn subscribe(&self, queue: &Queue, prefetch: u16)
    -> Result<Box<dyn Subscription>, Error>;

    /// How many messages wait undelivered, or `None` if there is no such queue.
    async fn depth(&self, queue: &str) -> Result<Option<u64>, Error>;

    /// Takes the queue's `bindings` away, and leaves its others. One that is not there is no error.
    /// By default it fails, and the relay reports that the pattern must be unbound by hand.
    async fn unbind(&self, queue: &Queue) -> Result<(), Error> {
        let message = format!("this broker cannot unbind {}", queue.name);
        Err(Error::Invalid(message))
    }

    /// `Some(self)` for a broker on which one queue can die while the others work. On any other
    /// broker there is nothing to repair, and the relay does not watch the queues.
    fn queue_repair(&self) -> Option<&dyn QueueRepair> {
        None
    }
}

/// Finding and replacing dead queues, for a broker that replicates each queue by itself.
#[async_trait]
pub trait QueueRepair: Send + Sync {
    /// Whether the broker works and this queue does not, as when it has no leader.
    async fn is_dead(&self, queue: &Queue) -> Result<bool, Error>;

    /// Deletes a dead queue with what it holds, and declares it again.
    async fn replace(&self, queue: &Queue) -> Result<(), Error>;

    /// Whether the queue is dead, and no node that is away can bring it back. The relay asks this
    /// of each consumer's queue again and again, so it must be cheap for a queue that works, and
    /// take no message from it.
    async fn is_lost(&self, queue: &Queue) -> Result<bool, Error>;

    /// Replaces the queue if it is still lost and nobody else is replacing it, and tells whether it
    /// did.
    async fn replace_if_lost(&self, queue: &Queue) -> Result<bool, Error>;
}

/// One consumer's hold on a queue. When it ends, what it did not acknowledge is delivered again, in
/// order.
#[async_trait]
pub trait Subscription: Send {
    /// The next delivery. An error ends the subscription. Cancelling the call must lose nothing.
    async fn next(&mut self) -> Result<Delivery, Error>;

    /// Removes these deliveries from the queue.
    async fn ack(&mut self, tags: &[u64]) -> Result<(), Error>;

    /// Ends the subscription.
    async fn close(self: Box<Self>);
}
