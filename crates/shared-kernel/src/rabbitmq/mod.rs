//! The RabbitMQ broker: quorum queues, persistent messages and pipelined confirms.

mod address;
mod link;
mod publish;
mod subscription;
mod wire;

use std::{
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
    time::Duration,
};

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

/// A RabbitMQ broker with one durable topic exchange.
///
/// It publishes on one connection and gives each subscription another, because a broker under an alarm
/// blocks a publishing connection whole, acknowledgements included.
pub struct RabbitMq {
    uris: Vec<AMQPUri>,
    /// The place in `uris` of the node to try first.
    preferred: AtomicUsize,
    names: Names,
    link: Mutex<Option<Arc<Link>>>,
}

impl RabbitMq {
    /// Remembers where the broker is, and connects when first used. `amqps://` trusts the system's certificates.
    /// `url` may be several, with commas between; each is tried in turn.
    ///
    /// # Errors
    /// [`Error::Invalid`] if `url` is not an AMQP URL.
    pub fn new(url: &str, exchange: &str) -> Result<Self, Error> {
        let names = Names { prefix: String::new(), exchange: exchange.to_owned() };
        Ok(Self { uris: address::parse_all(url)?, preferred: AtomicUsize::new(0), names, link: Mutex::default() })
    }

    /// Puts `prefix` before the exchange's name and every queue's, so that several systems can share a virtual host.
    #[must_use]
    pub fn prefix(mut self, prefix: &str) -> Self {
        prefix.clone_into(&mut self.names.prefix);
        self
    }

    async fn connect(&self, purpose: &str) -> Result<Link, Error> {
        let (first, mut errors) = (self.preferred.load(Ordering::Relaxed), Vec::new());
        for (place, uri) in self.uris.iter().enumerate().cycle().skip(first).take(self.uris.len()) {
            // Set before the try, so that a caller who gives up does not make the next begin with dead nodes again.
            self.preferred.store(place, Ordering::Relaxed);
            let properties = ConnectionProperties::default().with_connection_name(purpose.into());
            let connecting = Connection::connect_uri(uri.clone(), properties).map_err(away);
            match within(CONNECT_TIMEOUT, "broker", connecting).await {
                Ok(connection) => return Ok(Link::new(connection, place, self.names.clone())),
                Err(error) => errors.push(format!("{error} (at {}:{})", uri.authority.host, uri.authority.port)),
            }
        }
        errors.sort();
        Err(Error::Unavailable(errors.join("; ")))
    }

    /// A node may take connections and still not work, as one that is cut off from its cluster does.
    fn pass_over(&self, link: &Link) {
        let next = (link.node + 1) % self.uris.len();
        // It fails if another caller has already moved on.
        let _ = self.preferred.compare_exchange(link.node, next, Ordering::Relaxed, Ordering::Relaxed);
    }

    /// The publishing connection, made anew if the last one broke.
    async fn link(&self) -> Result<Arc<Link>, Error> {
        let mut slot = self.link.lock().await;
        if let Some(link) = slot.as_ref().filter(|link| link.is_usable()) {
            return if link.is_blocked() { Err(Error::Blocked) } else { Ok(Arc::clone(link)) };
        }
        slot.take().inspect(|broken| self.pass_over(broken));
        let link = self.connect("publisher").await?;
        link.declare(&[]).await.inspect_err(|_| self.pass_over(&link))?;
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
        let link = self.connect(&queue.name).await?;
        link.declare(std::slice::from_ref(queue)).await.inspect_err(|_| self.pass_over(&link))?;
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

    fn blames_a_queue(&self, outcome: &Outcome) -> bool {
        publish::blames_a_queue(outcome)
    }

    async fn unbind(&self, queue: &Queue) -> Result<(), Error> {
        self.link().await?.unbind(queue).await
    }

    async fn is_dead(&self, queue: &Queue) -> Result<bool, Error> {
        // Asking a dead queue takes the connection with it.
        let is_dead = subscription::is_leaderless(self.connect("probe").await?, queue).await?;
        Ok(is_dead && self.link().await?.answers().await)
    }

    async fn replace(&self, queue: &Queue) -> Result<(), Error> {
        let link = self.connect("replacer").await?;
        let replaced = async {
            // Where two deletions overlap, RabbitMQ can keep a part of the queue, and then never make it again.
            link.lock(&format!("replacing.{}", queue.name)).await?;
            link.delete(queue).await?;
            link.declare(std::slice::from_ref(queue)).await
        }
        .await;
        link.close().await;
        replaced
    }
}

/// Not a `From`, which would make lapin's version a part of the public API.
fn away(error: lapin::Error) -> Error {
    Error::Unavailable(format!("broker: {error}"))
}
