//! The RabbitMQ broker: quorum queues, persistent messages and pipelined confirms.

mod link;
mod publish;
mod subscription;
mod wire;

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use futures_util::TryFutureExt;
use lapin::{Connection, ConnectionProperties, options::QueueDeclareOptions, types::FieldTable, uri::AMQPUri};
use tokio::sync::Mutex;

use self::link::{Link, Names, reply_code};
use crate::{
    Error,
    broker::{Broker, Outcome, Outgoing, Queue, Subscription},
    error::within,
};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
const CALL_TIMEOUT: Duration = Duration::from_secs(10);
/// A dead peer is noticed after two of these.
const HEARTBEAT_SECONDS: u16 = 5;

/// A RabbitMQ broker with one durable topic exchange.
///
/// It publishes on one connection and gives each subscription another, because a broker under an alarm
/// blocks a publishing connection whole, acknowledgements included.
pub struct RabbitMq {
    uri: AMQPUri,
    names: Names,
    link: Mutex<Option<Arc<Link>>>,
}

impl RabbitMq {
    /// Remembers where the broker is, and connects when first used. `amqps://` trusts the system's certificates.
    ///
    /// # Errors
    /// [`Error::Invalid`] if `url` is not an AMQP URL.
    pub fn new(url: &str, exchange: &str) -> Result<Self, Error> {
        // The parser's own message may quote the password.
        let mut uri: AMQPUri =
            url.parse().map_err(|_| Error::Invalid("expected amqp://user:password@host:port/vhost".into()))?;
        if uri.vhost.is_empty() {
            uri.vhost = "/".into();
        }
        uri.query.heartbeat.get_or_insert(HEARTBEAT_SECONDS);
        uri.query.connection_timeout.get_or_insert(CONNECT_TIMEOUT.as_secs() * 1000);
        Ok(Self { uri, names: Names { prefix: String::new(), exchange: exchange.to_owned() }, link: Mutex::default() })
    }

    /// Puts `prefix` before the exchange's name and every queue's, so that several systems can share a virtual host.
    #[must_use]
    pub fn prefix(mut self, prefix: &str) -> Self {
        prefix.clone_into(&mut self.names.prefix);
        self
    }

    async fn connect(&self, purpose: &str) -> Result<Connection, Error> {
        let properties = ConnectionProperties::default().with_connection_name(purpose.into());
        within(CONNECT_TIMEOUT, "broker", Connection::connect_uri(self.uri.clone(), properties).map_err(away)).await
    }

    /// The publishing connection, made anew if the last one broke.
    async fn link(&self) -> Result<Arc<Link>, Error> {
        let mut slot = self.link.lock().await;
        if let Some(link) = slot.as_ref().filter(|link| link.is_usable()) {
            return if link.is_blocked() { Err(Error::Blocked) } else { Ok(Arc::clone(link)) };
        }
        *slot = None;
        let link = Link::new(self.connect("publisher").await?, self.names.clone());
        link.declare(&[]).await?;
        Ok(Arc::clone(slot.insert(Arc::new(link))))
    }
}

#[async_trait]
impl Broker for RabbitMq {
    async fn declare(&self, queues: &[Queue]) -> Result<(), Error> {
        self.link().await?.declare(queues).await
    }

    async fn prepare(&self, queues: &[Queue]) -> Result<(), Error> {
        let link = self.link().await?;
        if link.has_declared(queues) { Ok(()) } else { link.declare(queues).await }
    }

    async fn publish(&self, batch: &[Outgoing]) -> Vec<Outcome> {
        match self.link().await {
            Ok(link) => link.publish(batch).await,
            Err(error) => vec![Outcome::Interrupted(error.to_string()); batch.len()],
        }
    }

    async fn subscribe(&self, queue: &Queue, prefetch: u16) -> Result<Box<dyn Subscription>, Error> {
        let link = Link::new(self.connect(&queue.name).await?, self.names.clone());
        link.declare(std::slice::from_ref(queue)).await?;
        Ok(Box::new(subscription::open(link, queue, prefetch).await?))
    }

    async fn depth(&self, queue: &str) -> Result<Option<u64>, Error> {
        let (link, name) = (self.link().await?, self.names.queue(queue)?);
        link.call(async {
            let channel = link.take_channel().await?;
            match channel.queue_declare(name, QueueDeclareOptions::default().passive(), FieldTable::default()).await {
                Ok(queue) => {
                    link.put_back(channel);
                    Ok(Some(queue.message_count().into()))
                }
                Err(error) if reply_code(&error) == Some(link::NOT_FOUND) => Ok(None),
                Err(error) => Err(away(error)),
            }
        })
        .await
    }
}

/// Not a `From`, which would make lapin's version a part of the public API.
fn away(error: lapin::Error) -> Error {
    Error::Unavailable(format!("broker: {error}"))
}
