//! What the consumer's loops and its handlers' tasks share.

use std::sync::Arc;

use super::{handlers::Handlers, options::ConsumerOptions};
use crate::{
    broker::{Broker, Queue},
    outbox::Outbox,
    status::StatusHandle,
    store::InboxStore,
    task::Task,
};

pub(super) struct Context<S: InboxStore> {
    pub name: String,
    pub queue: Queue,
    pub store: Arc<S>,
    pub broker: Arc<dyn Broker>,
    pub handlers: Handlers<S::Transaction>,
    pub options: ConsumerOptions,

    /// The outbox to wake after a handler has staged events in it.
    pub outbox: Option<Outbox>,

    pub status: StatusHandle,
    pub consumer_task: Task,
    pub reporter_task: Task,
}

impl<S: InboxStore> Context<S> {
    pub fn new(name: &str, store: Arc<S>, broker: Arc<dyn Broker>) -> Self {
        let consumer_task = Task::new("consumer");
        let reporter_task = Task::new("reporter");
        Self {
            name: name.to_owned(),
            queue: Queue::events(name, Vec::new()),
            store,
            broker,
            handlers: Handlers::new(),
            options: ConsumerOptions::default(),
            outbox: None,
            status: StatusHandle::of([&consumer_task, &reporter_task]),
            consumer_task,
            reporter_task,
        }
    }
}
