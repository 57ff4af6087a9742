//! The [`Broker`] for RabbitMQ: which node it connects to, and which connection does what.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering},
};

use async_trait::async_trait;
use futures_util::TryFutureExt;
use lapin::{ConnectionProperties, uri::AMQPUri};
use tokio::sync::Mutex;

use super::{
    address::{self, CONNECT_TIMEOUT},
    connection::Connection,
    errors::unavailable,
    names::Names,
    subscription::QueueSubscription,
};
use crate::{
    broker::{Broker, Outcome, Outgoing, Queue, QueueRepair, Subscription},
    error::Error,
    timeout::with_timeout,
};

/// A RabbitMQ broker with one durable topic exchange.
///
/// It publishes on one connection and gives each subscription another, because a broker under an
/// alarm blocks a publishing connection whole, acknowledgements included. It declares queues on yet
/// another, because the broker may answer a declaration by closing the connection.
pub struct RabbitMq {
    /// One for each node.
    uris: Vec<AMQPUri>,

    /// The index of the node to try first.
    preferred_node: AtomicUsize,

    names: Names,
    publisher: Mutex<Option<Arc<Connection>>>,

    /// It is taken out while it is used, so that one declaration's error cannot end another.
    idle_declarer: Mutex<Option<Connection>>,
}

impl RabbitMq {
    /// Remembers where the broker is, and connects when first used. `amqps://` trusts the system's
    /// certificates. `url` may be several, with commas between; each is tried in turn.
    ///
    /// # Errors
    /// [`Error::Invalid`] if `url` is not an AMQP URL.
    pub fn new(url: &str, exchange: &str) -> Result<Self, Error> {
        let names = Names {
            prefix: String::new(),
            exchange: exchange.to_owned(),
        };
        Ok(Self {
            uris: address::parse_all(url)?,
            preferred_node: AtomicUsize::new(0),
            names,
            publisher: Mutex::default(),
            idle_declarer: Mutex::default(),
        })
    }

    /// Puts `prefix` before the exchange's name and every queue's, so that several systems can
    /// share a virtual host.
    #[must_use]
    pub fn prefix(mut self, prefix: &str) -> Self {
        prefix.clone_into(&mut self.names.prefix);
        self
    }

    pub(super) fn node_count(&self) -> usize {
        self.uris.len()
    }

    /// Connects to the first node that answers. The broker shows `purpose` as the connection's
    /// name.
    pub(super) async fn connect(&self, purpose: &str) -> Result<Connection, Error> {
        let first = self.preferred_node.load(Ordering::Relaxed);
        let mut errors = Vec::new();
        for offset in 0..self.node_count() {
            let node = (first + offset) % self.node_count();
            // This comes before the try, so that a caller who gives up does not make the next one
            // begin with dead nodes again.
            self.preferred_node.store(node, Ordering::Relaxed);
            match self.connect_to(node, purpose).await {
                Ok(connection) => return Ok(connection),
                Err(error) => errors.push(error.to_string()),
            }
        }
        errors.sort();
        Err(Error::Unavailable(errors.join("; ").into()))
    }

    pub(super) async fn connect_to(&self, node: usize, purpose: &str) -> Result<Connection, Error> {
        let uri = &self.uris[node];
        let properties = ConnectionProperties::default().with_connection_name(purpose.into());
        let connecting =
            lapin::Connection::connect_uri(uri.clone(), properties).map_err(unavailable);
        match with_timeout(CONNECT_TIMEOUT, "broker", connecting).await {
            Ok(amqp) => Ok(Connection::new(amqp, node, self.names.clone())),
            Err(error) => {
                let message = format!("{error} (at {}:{})", uri.authority.host, uri.authority.port);
                Err(Error::Unavailable(message.into()))
            }
        }
    }

    /// The publishing connection, made anew if the last one broke.
    pub(super) async fn publisher(&self) -> Result<Arc<Connection>, Error> {
        let mut slot = self.publisher.lock().await;
        if let Some(publisher) = &*slot
            && publisher.is_usable()
        {
            if publisher.is_blocked() {
                return Err(Error::Blocked);
            }
            return Ok(Arc::clone(publisher));
        }

        if let Some(broken) = slot.take() {
            self.prefer_node_after(&broken);
        }
        // What broke one connection may have left the other half-open.
        self.idle_declarer.lock().await.take();

        let publisher = Arc::new(self.connect_and_declare("publisher", &[]).await?);
        *slot = Some(Arc::clone(&publisher));
        Ok(publisher)
    }

    async fn connect_and_declare(
        &self,
        purpose: &str,
        queues: &[Queue],
    ) -> Result<Connection, Error> {
        let connection = self.connect(purpose).await?;
        if let Err(error) = connection.declare(queues).await {
            self.prefer_node_after(&connection);
            return Err(error);
        }
        Ok(connection)
    }

    /// A node may take connections and still not work, as one that is cut off from its cluster
    /// does.
    fn prefer_node_after(&self, failed: &Connection) {
        let next = (failed.node + 1) % self.node_count();
        // It fails if another caller has already moved on.
        let _ = self.preferred_node.compare_exchange(
            failed.node,
            next,
            Ordering::Relaxed,
            Ordering::Relaxed,
        );
    }

    /// Declares queues on behalf of the publishing connection, which an error then leaves open.
    async fn declare_for(&self, publisher: &Connection, queues: &[Queue]) -> Result<(), Error> {
        if queues.is_empty() {
            return publisher.declare(&[]).await;
        }
        let declarer = self.take_declarer(publisher).await?;
        let declared = declarer.declare(queues).await;
        self.put_declarer_back(declarer, publisher).await;

        declared?;
        publisher.note_declared(queues);
        Ok(())
    }

    async fn take_declarer(&self, publisher: &Connection) -> Result<Connection, Error> {
        let idle = self.idle_declarer.lock().await.take();
        match idle.filter(|declarer| declarer.is_usable() && declarer.node == publisher.node) {
            Some(declarer) => Ok(declarer),
            None => self.connect_to(publisher.node, "declarer").await,
        }
    }

    async fn put_declarer_back(&self, declarer: Connection, publisher: &Connection) {
        if declarer.is_abandoned() {
            // The node did not answer, so the publisher moves on to the next one too.
            return publisher.abandon();
        }
        let surplus = self.idle_declarer.lock().await.replace(declarer);
        if let Some(surplus) = surplus {
            surplus.close().await;
        }
    }
}

#[async_trait]
impl Broker for RabbitMq {
    async fn declare(&self, queues: &[Queue]) -> Result<(), Error> {
        let publisher = self.publisher().await?;
        self.declare_for(&publisher, queues).await
    }

    async fn prepare(&self, queues: &[Queue]) -> Result<(), Error> {
        let publisher = self.publisher().await?;
        if publisher.has_declared(queues) {
            return Ok(());
        }
        self.declare_for(&publisher, queues).await
    }

    async fn publish(&self, batch: &[Outgoing]) -> Vec<Outcome> {
        match self.publisher().await {
            Ok(publisher) => publisher.publish(batch).await,
            Err(error) => vec![Outcome::Interrupted(error.to_string()); batch.len()],
        }
    }

    async fn subscribe(
        &self,
        queue: &Queue,
        prefetch: u16,
    ) -> Result<Box<dyn Subscription>, Error> {
        let connection = self
            .connect_and_declare(&queue.name, std::slice::from_ref(queue))
            .await?;
        let subscription = QueueSubscription::open(connection, queue, prefetch).await?;
        Ok(Box::new(subscription))
    }

    async fn depth(&self, queue: &str) -> Result<Option<u64>, Error> {
        let counts = self.publisher().await?.counts(queue).await?;
        Ok(counts.map(|counts| counts.messages.into()))
    }

    async fn unbind(&self, queue: &Queue) -> Result<(), Error> {
        let publisher = self.publisher().await?;
        let declarer = self.take_declarer(&publisher).await?;
        let unbound = declarer.unbind(queue).await;
        self.put_declarer_back(declarer, &publisher).await;
        unbound
    }

    fn queue_repair(&self) -> Option<&dyn QueueRepair> {
        Some(self)
    }
}
