//! Recording the messages that reach a queue, as an outside subscriber sees them.

use std::{
    collections::{HashMap, HashSet},
    sync::{Arc, Mutex},
};

use futures_util::StreamExt;
use lapin::{BasicProperties, Connection, Consumer, message::Delivery};
use serde_json::Value;

use crate::wait::wait_until;

#[derive(Clone, Debug)]
pub struct Received {
    /// The routing key.
    pub key: String,
    pub properties: BasicProperties,
    /// Null if it is not JSON.
    pub body: Value,
}

impl From<Delivery> for Received {
    fn from(delivery: Delivery) -> Self {
        Self {
            key: delivery.routing_key.to_string(),
            body: serde_json::from_slice(&delivery.data).unwrap_or_default(),
            properties: delivery.properties,
        }
    }
}

/// It records for as long as it is kept.
pub struct Tap {
    received: Arc<Mutex<Vec<Received>>>,
    _channel: lapin::Channel,
    _connection: Connection,
}

impl Tap {
    pub(crate) fn start(
        connection: Connection,
        channel: lapin::Channel,
        mut deliveries: Consumer,
    ) -> Self {
        let received = Arc::<Mutex<Vec<Received>>>::default();
        let log = Arc::clone(&received);
        tokio::spawn(async move {
            while let Some(Ok(delivery)) = deliveries.next().await {
                log.lock().expect("the log").push(delivery.into());
            }
        });
        Self {
            received,
            _channel: channel,
            _connection: connection,
        }
    }

    /// In the order of arrival, with repeats.
    pub fn all(&self) -> Vec<Received> {
        self.received.lock().expect("the log").clone()
    }

    fn without_repeats(&self) -> Vec<Received> {
        let mut seen_ids = HashSet::new();
        let mut messages = Vec::new();
        for message in self.all() {
            if seen_ids.insert(message.properties.message_id().clone()) {
                messages.push(message);
            }
        }
        messages
    }

    /// Waits for `count` distinct events, and gives each one's first arrival.
    pub async fn first_arrivals(&self, count: usize) -> Vec<Received> {
        let what = format!("{count} events");
        let count_arrivals = async || self.without_repeats().len();
        wait_until(&what, count_arrivals, |arrived| *arrived >= count).await;
        self.without_repeats()
    }

    /// Waits for `count` distinct events, and checks that those of each aggregate first arrived in
    /// the order of their versions.
    pub async fn expect_in_order(&self, count: usize) {
        let arrivals = self.first_arrivals(count).await;
        assert_eq!(arrivals.len(), count);

        let mut last_versions = HashMap::new();
        for Received { body, .. } in arrivals {
            let aggregate = body["aggregateId"].to_string();
            let version = body["aggregateVersion"].as_i64();
            let previous = last_versions.insert(aggregate.clone(), version).flatten();
            assert!(
                previous < version,
                "version {version:?} of {aggregate} came after {previous:?}"
            );
        }
    }
}
