//! One line of an event catalog.

use serde_json::Value;

use crate::{event::Event, topic::routing_key};

/// Who publishes an event type, who consumes it and what it looks like.
///
/// A system keeps these in one list, from which it derives its bindings and its documentation.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct EventSpec {
    /// [`Event::NAME`].
    pub name: &'static str,

    /// [`Event::SCHEMA_VERSION`].
    pub schema_version: u32,

    /// The service that raises it.
    pub producer: &'static str,

    /// The key under which it is published.
    pub routing_key: String,

    /// The services that owe a receipt for it.
    pub consumers: &'static [&'static str],

    /// The JSON Schema of `data`.
    pub schema: Value,
}

impl EventSpec {
    /// Describes `E`, published by `producer` as `<topic>.<name>`.
    pub fn of<E: Event>(
        producer: &'static str,
        topic: &str,
        consumers: &'static [&'static str],
        schema: Value,
    ) -> Self {
        Self {
            name: E::NAME,
            schema_version: E::SCHEMA_VERSION,
            producer,
            routing_key: routing_key(topic, E::NAME),
            consumers,
            schema,
        }
    }

    /// Its routing key without its name.
    pub fn topic(&self) -> &str {
        self.routing_key
            .rsplit_once('.')
            .map_or("", |(topic, _)| topic)
    }
}
