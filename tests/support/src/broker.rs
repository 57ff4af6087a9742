//! A test's own corner of the broker, and a stranger's view of it.

use std::sync::{Arc, Mutex};

use futures_util::StreamExt;
use lapin::{
    BasicProperties, Channel, Connection, ConnectionProperties, ExchangeKind,
    message::Delivery,
    options::{BasicConsumeOptions, ExchangeDeclareOptions, QueueDeclareOptions},
    types::{AMQPValue, FieldTable, ShortString},
};
use serde_json::Value;

use crate::{clean_up, servers, unique_name, wait_until};

/// An exchange and queues under a prefix that no other test has. They are deleted with it.
pub struct TestBroker {
    pub url: String,
    pub prefix: String,
    exchange: String,
    queues: Vec<String>,
}

/// A connection that lasts as long as its channel is needed.
struct Line {
    channel: Channel,
    _connection: Connection,
}

impl TestBroker {
    /// `parties` are the producers and consumers whose queues the test will bring about.
    pub async fn create(exchange: &str, parties: &[&str]) -> Self {
        let queues = parties
            .iter()
            .flat_map(|name| [format!("{name}.events"), format!("{name}.receipts")])
            .collect();
        Self {
            url: servers::amqp_url().await,
            prefix: format!("{}.", unique_name()),
            exchange: exchange.into(),
            queues,
        }
    }

    fn name(&self, name: &str) -> ShortString {
        format!("{}{name}", self.prefix).into()
    }

    async fn line(&self) -> lapin::Result<Line> {
        let connection = Connection::connect(&self.url, ConnectionProperties::default()).await?;
        let channel = connection.create_channel().await?;
        channel.confirm_select(Default::default()).await?;
        Ok(Line {
            channel,
            _connection: connection,
        })
    }

    /// With no name, a queue that lasts as long as the line.
    async fn bound_queue(
        &self,
        name: Option<&str>,
        pattern: &str,
        arguments: FieldTable,
    ) -> lapin::Result<(Line, ShortString)> {
        let line = self.line().await?;
        let exchange = self.name(&self.exchange);
        let durable = ExchangeDeclareOptions {
            durable: true,
            ..Default::default()
        };
        line.channel
            .exchange_declare(
                exchange.clone(),
                ExchangeKind::Topic,
                durable,
                FieldTable::default(),
            )
            .await?;
        let options = QueueDeclareOptions {
            exclusive: name.is_none(),
            durable: name.is_some(),
            ..Default::default()
        };
        let name = name.map(|name| self.name(name)).unwrap_or_default();
        let queue = line
            .channel
            .queue_declare(name, options, arguments)
            .await?
            .name()
            .clone();
        line.channel
            .queue_bind(
                queue.clone(),
                exchange,
                pattern.into(),
                Default::default(),
                FieldTable::default(),
            )
            .await?;
        Ok((line, queue))
    }

    /// Records every message whose routing key matches.
    pub async fn tap(&self, pattern: &str) -> Tap {
        let (line, queue) = self
            .bound_queue(None, pattern, FieldTable::default())
            .await
            .expect("a queue to tap");
        let options = BasicConsumeOptions {
            no_ack: true,
            ..Default::default()
        };
        let consuming = line
            .channel
            .basic_consume(queue, "".into(), options, FieldTable::default())
            .await;
        let mut deliveries = consuming.expect("a subscription");
        let received = Arc::<Mutex<Vec<Received>>>::default();
        let log = Arc::clone(&received);
        tokio::spawn(async move {
            while let Some(Ok(delivery)) = deliveries.next().await {
                log.lock().expect("the log").push(Received::of(delivery));
            }
        });
        Tap {
            received,
            _line: line,
        }
    }

    /// An unnamed outsider's full queue. The broker nacks whatever matches, until the returned
    /// future is awaited.
    pub async fn refuse(&self, pattern: &str) -> impl Future<Output = ()> + use<> {
        self.full_queue(None, pattern).await
    }

    /// As [`refuse`](Self::refuse), in a queue of this name, which must not exist yet.
    pub async fn refuse_in(&self, queue: &str, pattern: &str) -> impl Future<Output = ()> + use<> {
        self.full_queue(Some(queue), pattern).await
    }

    async fn full_queue(
        &self,
        name: Option<&str>,
        pattern: &str,
    ) -> impl Future<Output = ()> + use<> {
        let mut arguments = FieldTable::default();
        arguments.insert("x-max-length".into(), AMQPValue::LongInt(0));
        arguments.insert(
            "x-overflow".into(),
            AMQPValue::LongString("reject-publish".into()),
        );
        let (line, queue) = self
            .bound_queue(name, pattern, arguments)
            .await
            .expect("a queue that refuses");
        async move {
            let line = line;
            line.channel
                .queue_delete(queue, Default::default())
                .await
                .expect("the queue is deleted");
        }
    }

    /// A plain durable queue, which lives on the node that this broker's URL names.
    pub async fn bind_classic(&self, queue: &str, pattern: &str) {
        self.bound_queue(Some(queue), pattern, FieldTable::default())
            .await
            .expect("a classic queue");
    }

    /// A quorum queue with this many members, led by the node that this broker's URL names.
    pub async fn bind_quorum(&self, queue: &str, pattern: &str, members: i32) {
        let mut arguments = FieldTable::default();
        arguments.insert(
            "x-queue-type".into(),
            AMQPValue::LongString("quorum".into()),
        );
        arguments.insert(
            "x-quorum-initial-group-size".into(),
            AMQPValue::LongInt(members),
        );
        self.bound_queue(Some(queue), pattern, arguments)
            .await
            .expect("a quorum queue");
    }

    /// Takes a queue's name, so that no one else can declare it for as long as the returned value
    /// is kept.
    pub async fn reserve(&self, queue: &str) -> impl Sized + use<> {
        let line = self.line().await.expect("the broker");
        let private = QueueDeclareOptions {
            exclusive: true,
            ..Default::default()
        };
        line.channel
            .queue_declare(self.name(queue), private, FieldTable::default())
            .await
            .expect("a queue");
        line
    }

    /// Makes a queue that no one else can consume, for as long as the returned value is kept.
    pub async fn occupy(&self, queue: &str) -> impl Sized + use<> {
        let line = self.line().await.expect("the broker");
        let name = self.name(queue);
        let declaring = line.channel.queue_declare(
            name.clone(),
            QueueDeclareOptions::durable(),
            FieldTable::default(),
        );
        declaring.await.expect("a queue");
        let alone = BasicConsumeOptions {
            exclusive: true,
            ..Default::default()
        };
        let consuming = line
            .channel
            .basic_consume(name, "".into(), alone, FieldTable::default())
            .await;
        (consuming.expect("a subscription"), line)
    }

    /// Puts messages of one AMQP `type` straight into a queue.
    pub async fn send(
        &self,
        queue: &str,
        kind: &str,
        bodies: impl IntoIterator<Item = impl AsRef<[u8]>>,
    ) {
        let line = self.line().await.expect("the broker");
        for body in bodies {
            let properties = BasicProperties::default().with_type(kind.into());
            let sent = line.channel.basic_publish(
                "".into(),
                self.name(queue),
                Default::default(),
                body.as_ref(),
                properties,
            );
            assert!(
                sent.await
                    .expect("a publish")
                    .await
                    .expect("a confirm")
                    .is_ack()
            );
        }
    }

    /// Messages that wait undelivered, or `None` if there is no such queue.
    pub async fn depth(&self, queue: &str) -> Option<u32> {
        let line = self.line().await.expect("the broker");
        let passive = QueueDeclareOptions::default().passive();
        line.channel
            .queue_declare(self.name(queue), passive, FieldTable::default())
            .await
            .ok()
            .map(|queue| queue.message_count())
    }

    /// Takes every message out of a queue that nobody reads.
    pub async fn drain(&self, queue: &str) -> Vec<Received> {
        let line = self.line().await.expect("the broker");
        let Some(depth) = self.depth(queue).await else {
            return Vec::new();
        };
        // A queue with a single active consumer refuses `basic.get`.
        let options = BasicConsumeOptions {
            no_ack: true,
            ..Default::default()
        };
        let consuming = line
            .channel
            .basic_consume(self.name(queue), "".into(), options, FieldTable::default())
            .await;
        let deliveries = consuming.expect("a subscription").take(depth as usize);
        deliveries
            .map(|delivery| Received::of(delivery.expect("a delivery")))
            .collect()
            .await
    }

    pub async fn purge(&self, queue: &str) -> u32 {
        let line = self.line().await.expect("the broker");
        line.channel
            .queue_purge(self.name(queue), Default::default())
            .await
            .expect("the queue is purged")
    }

    pub async fn delete(&self, queue: &str) {
        let line = self.line().await.expect("the broker");
        line.channel
            .queue_delete(self.name(queue), Default::default())
            .await
            .expect("the queue is deleted");
    }

    /// Leaves nothing under the prefix, as on a broker with a new disk.
    pub async fn empty(&self) -> anyhow::Result<()> {
        let line = self.line().await?;
        for queue in &self.queues {
            line.channel
                .queue_delete(self.name(queue), Default::default())
                .await?;
        }
        Ok(line
            .channel
            .exchange_delete(self.name(&self.exchange), Default::default())
            .await?)
    }
}

impl Drop for TestBroker {
    fn drop(&mut self) {
        clean_up(|| self.empty());
    }
}

#[derive(Clone, Debug)]
pub struct Received {
    pub key: String,
    pub properties: BasicProperties,
    pub body: Value,
}

impl Received {
    fn of(delivery: Delivery) -> Self {
        let body = serde_json::from_slice(&delivery.data).unwrap_or_default();
        Self {
            key: delivery.routing_key.to_string(),
            properties: delivery.properties,
            body,
        }
    }
}

pub struct Tap {
    received: Arc<Mutex<Vec<Received>>>,
    _line: Line,
}

impl Tap {
    /// In the order of arrival, with repeats.
    pub fn all(&self) -> Vec<Received> {
        self.received.lock().expect("the log").clone()
    }

    /// Waits for `count` distinct events, and gives each one's first arrival.
    pub async fn first_arrivals(&self, count: usize) -> Vec<Received> {
        let distinct = || {
            let mut seen = std::collections::HashSet::new();
            self.all()
                .into_iter()
                .filter(|message| seen.insert(message.properties.message_id().clone()))
                .collect::<Vec<_>>()
        };
        wait_until(
            &format!("{count} events"),
            async || distinct().len(),
            |arrived| *arrived >= count,
        )
        .await;
        distinct()
    }

    /// Waits for `count` distinct events, and checks that each aggregate's first came in the order
    /// of its versions.
    pub async fn expect_in_order(&self, count: usize) {
        let arrivals = self.first_arrivals(count).await;
        let mut versions = std::collections::HashMap::new();
        assert_eq!(arrivals.len(), count);
        for Received { body, .. } in arrivals {
            let version = body["aggregateVersion"].as_i64();
            let before = versions
                .insert(body["aggregateId"].to_string(), version)
                .flatten();
            assert!(
                before < version,
                "version {version:?} of {} came after {before:?}",
                body["aggregateId"]
            );
        }
    }
}
