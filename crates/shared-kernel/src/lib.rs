#![doc = include_str!("../README.md")]
#![warn(missing_docs)]

mod backoff;
mod broker;
mod catalog;
pub mod clock;
pub mod conformance;
mod consumer;
mod control;
mod error;
mod event;
mod guard;
pub mod memory;
mod mutex;
mod outbox;
#[cfg(feature = "postgres")]
pub mod postgres;
#[cfg(feature = "rabbitmq")]
mod rabbitmq;
mod receipt;
pub mod recovery;
mod redaction;
mod relay;
mod status;
mod store;
mod task;
mod timeout;
mod topic;

pub use async_trait::async_trait;
pub use backoff::Backoff;
pub use catalog::EventSpec;
pub use consumer::{Consumer, ConsumerOptions, HandlerResult};
pub use error::{BoxError, Error, Outage, OutageKind};
pub use event::{Envelope, Event, Republished};
pub use outbox::{Outbox, TenantPolicy};
#[cfg(feature = "rabbitmq")]
pub use rabbitmq::RabbitMq;
pub use redaction::{Proof, ProofStatus, Redaction};
pub use relay::{Relay, RelayOptions};
pub use status::{LinkState, Status, StatusHandle};
pub use task::{Task, TaskState, TaskStatus};
pub use tokio_util::sync::CancellationToken;

/// What a broker or a store implements. Applications that use the bundled ones need none of this.
pub mod adapter {
    pub use crate::broker::{
        Broker, Delivery, Message, Outcome, Outgoing, Queue, QueueRepair, Route, Subscription,
    };
    pub use crate::control::check_request;
    pub use crate::receipt::{DeliveryStatus, Receipt};
    pub use crate::store::{
        Binding, BindingStore, Claim, DeadLetter, DeadLetterCause, DueReport, Failure, InboxEntry,
        InboxStore, Marker, OutboxMessage, OutboxStore, OutboxWriter, ReceiptStore, Recorded,
        Resend, Settled, Settlement, StagedMessage, TransactionOptions,
    };
    pub use crate::topic::topic_matches;
}
