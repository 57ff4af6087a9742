//! The RabbitMQ broker: quorum queues, persistent messages and pipelined confirms.

mod address;
mod link;
mod lost_queue;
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
use lapin::{Connection, ConnectionProperties, uri::AMQPUri};
use tokio::sync::Mutex;

use self::link::{Link, Names, Taken};
use crate::{
    Error,
    broker::{Broker, Outcome, Outgoing, Queue, QueueRepair, Subscription},
    timeout::with_timeout,
};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
const CALL_TIMEOUT: Duration = Duration::from_secs(10);

/// A RabbitMQ broker with one durable topic exchange.
///
/// It publishes on one connection and gives each subscription another, because a broker under an
/// alarm blocks a publishing connection whole, acknowledgements included. It declares queues on yet
/// another, because the broker may answer a declaration by closing the connection.
pub struct RabbitMq {
    uris: Vec<AMQPUri>,
    /// The place in `uris` of the node to try first.
    preferred: AtomicUsize,
    names: Names,
    link: Mutex<Option<Arc<Link>>>,
    /// Taken out while it is used, so that one declaration's error cannot end another.
    idle_declarer: Mutex<Option<Link>>,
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
            preferred: AtomicUsize::new(0),
            names,
            link: Mutex::default(),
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

    async fn connect(&self, purpose: &str) -> Result<Link, Error> {
        let first = self.preferred.load(Ordering::Relaxed);
        let mut errors = Vec::new();
        for place in (0..self.uris.len())
            .cycle()
            .skip(first)
            .take(self.uris.len())
        {
            // Set before the try, so that a caller who gives up does not make the next begin with
            // dead nodes again.
            self.preferred.store(place, Ordering::Relaxed);
            match self.connect_to(place, purpose).await {
                Ok(link) => return Ok(link),
                Err(error) => errors.push(error.to_string()),
            }
        }
        errors.sort();
        Err(Error::Unavailable(errors.join("; ").into()))
    }

    async fn connect_to(&self, node: usize, purpose: &str) -> Result<Link, Error> {
        let uri = &self.uris[node];
        let properties = ConnectionProperties::default().with_connection_name(purpose.into());
        let connecting = Connection::connect_uri(uri.clone(), properties).map_err(away);
        match with_timeout(CONNECT_TIMEOUT, "broker", connecting).await {
            Ok(connection) => Ok(Link::new(connection, node, self.names.clone())),
            Err(error) => Err(Error::Unavailable(
                format!("{error} (at {}:{})", uri.authority.host, uri.authority.port).into(),
            )),
        }
    }

    /// Declares queues for the publishing connection, which an error then leaves open.
    async fn declare_for(&self, publisher: &Link, queues: &[Queue]) -> Result<(), Error> {
        if queues.is_empty() {
            return publisher.declare(&[]).await;
        }
        let declarer = self.take_declarer(publisher).await?;
        let declared = declarer.declare(queues).await;
        self.put_declarer_back(declarer, publisher).await;
        declared.inspect(|()| publisher.note_declared(queues))
    }

    async fn take_declarer(&self, publisher: &Link) -> Result<Link, Error> {
        let idle = self.idle_declarer.lock().await.take();
        match idle.filter(|declarer| declarer.is_usable() && declarer.node == publisher.node) {
            Some(declarer) => Ok(declarer),
            None => self.connect_to(publisher.node, "declarer").await,
        }
    }

    async fn put_declarer_back(&self, declarer: Link, publisher: &Link) {
        if declarer.is_abandoned() {
            // The node did not answer, so the next one gets its turn.
            return publisher.abandon();
        }
        let surplus = self.idle_declarer.lock().await.replace(declarer);
        if let Some(surplus) = surplus {
            surplus.close().await;
        }
    }

    /// A node may take connections and still not work, as one that is cut off from its cluster
    /// does.
    fn pass_over(&self, link: &Link) {
        let next = (link.node + 1) % self.uris.len();
        // It fails if another caller has already moved on.
        let _ =
            self.preferred
                .compare_exchange(link.node, next, Ordering::Relaxed, Ordering::Relaxed);
    }

    /// The publishing connection, made anew if the last one broke.
    async fn link(&self) -> Result<Arc<Link>, Error> {
        let mut slot = self.link.lock().await;
        if let Some(link) = slot.as_ref().filter(|link| link.is_usable()) {
            return if link.is_blocked() {
                Err(Error::Blocked)
            } else {
                Ok(Arc::clone(link))
            };
        }
        slot.take().inspect(|broken| self.pass_over(broken));
        // What broke one connection may have left the other half-open.
        self.idle_declarer.lock().await.take();
        let link = self.connect("publisher").await?;
        link.declare(&[])
            .await
            .inspect_err(|_| self.pass_over(&link))?;
        Ok(Arc::clone(slot.insert(Arc::new(link))))
    }
}

#[async_trait]
impl Broker for RabbitMq {
    async fn declare(&self, queues: &[Queue]) -> Result<(), Error> {
        self.declare_for(&*self.link().await?, queues).await
    }

    async fn prepare(&self, queues: &[Queue]) -> Result<(), Error> {
        let link = self.link().await?;
        if link.has_declared(queues) {
            Ok(())
        } else {
            self.declare_for(&link, queues).await
        }
    }

    async fn publish(&self, batch: &[Outgoing]) -> Vec<Outcome> {
        match self.link().await {
            Ok(link) => link.publish(batch).await,
            Err(error) => vec![Outcome::Interrupted(error.to_string()); batch.len()],
        }
    }

    async fn subscribe(
        &self,
        queue: &Queue,
        prefetch: u16,
    ) -> Result<Box<dyn Subscription>, Error> {
        let link = self.connect(&queue.name).await?;
        link.declare(std::slice::from_ref(queue))
            .await
            .inspect_err(|_| self.pass_over(&link))?;
        Ok(Box::new(subscription::open(link, queue, prefetch).await?))
    }

    async fn depth(&self, queue: &str) -> Result<Option<u64>, Error> {
        Ok(self
            .link()
            .await?
            .counts(queue)
            .await?
            .map(|counts| counts.messages.into()))
    }

    async fn unbind(&self, queue: &Queue) -> Result<(), Error> {
        let publisher = self.link().await?;
        let declarer = self.take_declarer(&publisher).await?;
        let unbound = declarer.unbind(queue).await;
        self.put_declarer_back(declarer, &publisher).await;
        unbound
    }

    fn queue_repair(&self) -> Option<&dyn QueueRepair> {
        Some(self)
    }
}

#[async_trait]
impl QueueRepair for RabbitMq {
    async fn is_dead(&self, queue: &Queue) -> Result<bool, Error> {
        // Asking a dead queue takes the connection with it.
        let is_dead = subscription::is_leaderless(self.connect("probe").await?, queue).await?;
        Ok(is_dead && self.link().await?.answers().await)
    }

    async fn replace(&self, queue: &Queue) -> Result<(), Error> {
        let link = self.connect("replacer").await?;
        let replaced = match link.lock_for_replacing(queue).await {
            Ok(Taken::ByThisLink) => link.remake(queue).await,
            Ok(Taken::ByAnother) => {
                Err(Error::Unavailable("another replica is replacing it".into()))
            }
            Err(error) => Err(error),
        };
        link.close().await;
        replaced
    }

    async fn is_lost(&self, queue: &Queue) -> Result<bool, Error> {
        self.has_lost(queue).await
    }

    async fn replace_if_lost(&self, queue: &Queue) -> Result<bool, Error> {
        let link = self.connect("replacer").await?;
        let replaced = self.replace_on(&link, queue).await;
        link.close().await;
        replaced
    }
}

/// Not a `From`, which would make lapin's version a part of the public API.
fn away(error: lapin::Error) -> Error {
    Error::Unavailable(format!("broker: {error}").into())
}
