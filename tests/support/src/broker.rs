//! A test's own exchange and queues, and what an outside program or an administrator could do to
//! them.

use futures_util::StreamExt;
use lapin::{
    BasicProperties, Channel, Connection, ConnectionProperties, ExchangeKind,
    options::{BasicConsumeOptions, ExchangeDeclareOptions, QueueDeclareOptions},
    types::{AMQPValue, FieldTable, ShortString},
};

use crate::{
    isolation::{clean_up, unique_name},
    servers,
    tap::{Received, Tap},
};

/// An exchange and queues under a prefix that no other test has. They are deleted with it.
pub struct TestBroker {
    pub url: String,
    pub prefix: String,
    exchange: String,
    queues: Vec<String>,
}

/// A channel, with the connection that must stay open for it.
struct Session {
    channel: Channel,
    connection: Connection,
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

    async fn connect(&self) -> lapin::Result<Session> {
        let connection = Connection::connect(&self.url, ConnectionProperties::default()).await?;
        let channel = connection.create_channel().await?;
        channel.confirm_select(Default::default()).await?;
        Ok(Session {
            channel,
            connection,
        })
    }

    /// With no name, a queue that lasts as long as the session.
    async fn bound_queue(
        &self,
        name: Option<&str>,
        pattern: &str,
        arguments: FieldTable,
    ) -> lapin::Result<(Session, ShortString)> {
        let session = self.connect().await?;
        let exchange = self.name(&self.exchange);
        let durable = ExchangeDeclareOptions {
            durable: true,
            ..Default::default()
        };
        session
            .channel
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
        let queue = session
            .channel
            .queue_declare(name, options, arguments)
            .await?
            .name()
            .clone();
        session
            .channel
            .queue_bind(
                queue.clone(),
                exchange,
                pattern.into(),
                Default::default(),
                FieldTable::default(),
            )
            .await?;
        Ok((session, queue))
    }

    /// Records every message whose routing key matches.
    pub async fn tap(&self, pattern: &str) -> Tap {
        let (session, queue) = self
            .bound_queue(None, pattern, FieldTable::default())
            .await
            .expect("a queue to tap");
        let options = BasicConsumeOptions {
            no_ack: true,
            ..Default::default()
        };
        let consuming = session
            .channel
            .basic_consume(queue, "".into(), options, FieldTable::default())
            .await;
        Tap::start(
            session.connection,
            session.channel,
            consuming.expect("a subscription"),
        )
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
        let (session, queue) = self
            .bound_queue(name, pattern, arguments)
            .await
            .expect("a queue that refuses");
        async move {
            let session = session;
            session
                .channel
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
        let session = self.connect().await.expect("the broker");
        let private = QueueDeclareOptions {
            exclusive: true,
            ..Default::default()
        };
        session
            .channel
            .queue_declare(self.name(queue), private, FieldTable::default())
            .await
            .expect("a queue");
        session
    }

    /// Makes a queue that no one else can consume, for as long as the returned value is kept.
    pub async fn occupy(&self, queue: &str) -> impl Sized + use<> {
        let session = self.connect().await.expect("the broker");
        let name = self.name(queue);
        let declaring = session.channel.queue_declare(
            name.clone(),
            QueueDeclareOptions::durable(),
            FieldTable::default(),
        );
        declaring.await.expect("a queue");
        let exclusive = BasicConsumeOptions {
            exclusive: true,
            ..Default::default()
        };
        let consuming = session
            .channel
            .basic_consume(name, "".into(), exclusive, FieldTable::default())
            .await;
        (consuming.expect("a subscription"), session)
    }

    /// Puts messages of one AMQP `type` straight into a queue.
    pub async fn send(
        &self,
        queue: &str,
        kind: &str,
        bodies: impl IntoIterator<Item = impl AsRef<[u8]>>,
    ) {
        let session = self.connect().await.expect("the broker");
        for body in bodies {
            let properties = BasicProperties::default().with_type(kind.into());
            let confirm = session
                .channel
                .basic_publish(
                    "".into(),
                    self.name(queue),
                    Default::default(),
                    body.as_ref(),
                    properties,
                )
                .await
                .expect("a publish");
            assert!(confirm.await.expect("a confirm").is_ack());
        }
    }

    /// Messages that wait undelivered, or `None` if there is no such queue.
    pub async fn depth(&self, queue: &str) -> Option<u32> {
        let session = self.connect().await.expect("the broker");
        let passive = QueueDeclareOptions::default().passive();
        session
            .channel
            .queue_declare(self.name(queue), passive, FieldTable::default())
            .await
            .ok()
            .map(|queue| queue.message_count())
    }

    /// Takes every message out of a queue that nobody reads.
    pub async fn drain(&self, queue: &str) -> Vec<Received> {
        let session = self.connect().await.expect("the broker");
        let Some(depth) = self.depth(queue).await else {
            return Vec::new();
        };
        // A queue with a single active consumer refuses `basic.get`.
        let options = BasicConsumeOptions {
            no_ack: true,
            ..Default::default()
        };
        let consuming = session
            .channel
            .basic_consume(self.name(queue), "".into(), options, FieldTable::default())
            .await;
        let deliveries = consuming.expect("a subscription").take(depth as usize);
        deliveries
            .map(|delivery| Received::from(delivery.expect("a delivery")))
            .collect()
            .await
    }

    pub async fn purge(&self, queue: &str) -> u32 {
        let session = self.connect().await.expect("the broker");
        session
            .channel
            .queue_purge(self.name(queue), Default::default())
            .await
            .expect("the queue is purged")
    }

    pub async fn delete(&self, queue: &str) {
        let session = self.connect().await.expect("the broker");
        session
            .channel
            .queue_delete(self.name(queue), Default::default())
            .await
            .expect("the queue is deleted");
    }

    /// Leaves nothing under the prefix, as on a broker with a new disk.
    pub async fn empty(&self) -> anyhow::Result<()> {
        let session = self.connect().await?;
        for queue in &self.queues {
            session
                .channel
                .queue_delete(self.name(queue), Default::default())
                .await?;
        }
        session
            .channel
            .exchange_delete(self.name(&self.exchange), Default::default())
            .await?;
        Ok(())
    }
}

impl Drop for TestBroker {
    fn drop(&mut self) {
        clean_up(|| self.empty());
    }
}
