//! One connection: its channels, what was declared on it, and whether it can still be trusted.

use std::{
    sync::{
        Mutex, PoisonError,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use lapin::{
    Channel, Connection, ErrorKind, ExchangeKind,
    options::{
        ConfirmSelectOptions, ExchangeDeclareOptions, QueueBindOptions, QueueDeclareOptions,
        QueueDeleteOptions,
    },
    types::{AMQPValue, FieldTable, ShortString},
};

use super::{CALL_TIMEOUT, away};
use crate::{Error, broker::Queue, timeout::with_timeout};

pub(super) const ACCESS_REFUSED: u16 = 403;
pub(super) const NOT_FOUND: u16 = 404;
const RESOURCE_LOCKED: u16 = 405;
pub(super) const PRECONDITION_FAILED: u16 = 406;
pub(super) const INTERNAL_ERROR: u16 = 541;
pub(super) const ANSWER_TIMEOUT: Duration = Duration::from_secs(2);
/// RabbitMQ 4 drops a message after 20 redeliveries unless told otherwise, and each consumer crash
/// is one.
const DELIVERY_LIMIT: i32 = 1_000_000;

#[derive(Clone)]
pub(super) struct Names {
    pub prefix: String,
    pub exchange: String,
}

impl Names {
    pub fn exchange(&self) -> Result<ShortString, Error> {
        self.queue(&self.exchange)
    }

    pub fn queue(&self, name: &str) -> Result<ShortString, Error> {
        short(&format!("{}{name}", self.prefix))
    }
}

pub(super) fn short(text: &str) -> Result<ShortString, Error> {
    ShortString::try_new(text)
        .map_err(|_| Error::Invalid("a name is over AMQP's limit of 255 bytes".into()))
}

pub(super) fn reply_code(error: &lapin::Error) -> Option<u16> {
    match error.kind() {
        ErrorKind::ProtocolError(error) => Some(error.get_id()),
        _ => None,
    }
}

pub(super) struct Counts {
    /// Those that wait undelivered.
    pub messages: u32,
    pub consumers: u32,
}

/// Who holds a lock.
#[derive(PartialEq)]
pub(super) enum Taken {
    ByThisLink,
    ByAnother,
}

pub(super) struct Link {
    pub connection: Connection,
    /// The place of its URL among the broker's.
    pub node: usize,
    pub names: Names,
    idle_channels: Mutex<Vec<Channel>>,
    declared: Mutex<Vec<Queue>>,
    abandoned: AtomicBool,
}

impl Link {
    pub fn new(connection: Connection, node: usize, names: Names) -> Self {
        Self {
            connection,
            node,
            names,
            idle_channels: Mutex::default(),
            declared: Mutex::default(),
            abandoned: false.into(),
        }
    }

    pub fn is_usable(&self) -> bool {
        self.connection.status().connected() && !self.is_abandoned()
    }

    pub fn is_abandoned(&self) -> bool {
        self.abandoned.load(Ordering::Relaxed)
    }

    pub fn is_blocked(&self) -> bool {
        self.connection.status().blocked()
    }

    /// Makes the next use connect, and declare, anew.
    pub fn abandon(&self) {
        self.abandoned.store(true, Ordering::Relaxed);
    }

    /// Bounds a call. A blocked connection is kept, since it alone will hear of the unblocking.
    pub async fn call<T>(&self, call: impl Future<Output = Result<T, Error>>) -> Result<T, Error> {
        let blocked = async {
            while !self.is_blocked() {
                tokio::time::sleep(Duration::from_millis(250)).await;
            }
        };
        tokio::select! {
            biased;
            result = with_timeout(CALL_TIMEOUT, "broker", call) => {
                if matches!(result, Err(Error::Unavailable(_))) {
                    self.abandon();
                }
                result
            }
            () = blocked => Err(Error::Blocked),
        }
    }

    /// Whether the broker still answers on this connection, and does the work of its virtual host.
    pub async fn answers(&self) -> bool {
        matches!(
            tokio::time::timeout(ANSWER_TIMEOUT, self.connection.create_channel()).await,
            Ok(Ok(_))
        )
    }

    /// Bounds a call about queues. A refusal says nothing against the node, so the link is not
    /// abandoned.
    async fn manage(
        &self,
        call: impl Future<Output = Result<lapin::Result<()>, Error>>,
    ) -> Result<(), Error> {
        self.call(call).await?.map_err(away)
    }

    /// A confirming channel for the caller alone. After any error it is dropped, not put back.
    pub async fn take_channel(&self) -> Result<Channel, Error> {
        let idle = self
            .idle_channels
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .pop();
        if let Some(channel) = idle.filter(|channel| channel.status().connected()) {
            return Ok(channel);
        }
        let channel = self.connection.create_channel().await.map_err(away)?;
        channel
            .confirm_select(ConfirmSelectOptions::default())
            .await
            .map_err(away)?;
        Ok(channel)
    }

    pub fn put_back(&self, channel: Channel) {
        self.idle_channels
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .push(channel);
    }

    pub fn has_declared(&self, queues: &[Queue]) -> bool {
        let declared = self.declared.lock().unwrap_or_else(PoisonError::into_inner);
        queues.iter().all(|queue| declared.contains(queue))
    }

    pub async fn declare(&self, queues: &[Queue]) -> Result<(), Error> {
        self.manage(self.declare_unbounded(queues)).await?;
        self.note_declared(queues);
        Ok(())
    }

    pub fn note_declared(&self, queues: &[Queue]) {
        let mut declared = self.declared.lock().unwrap_or_else(PoisonError::into_inner);
        declared.retain(|queue| !queues.contains(queue));
        declared.extend_from_slice(queues);
    }

    async fn declare_unbounded(&self, queues: &[Queue]) -> Result<lapin::Result<()>, Error> {
        let mut channel = self.take_channel().await?;
        let exchange = self.names.exchange()?;
        let durable = ExchangeDeclareOptions {
            durable: true,
            ..ExchangeDeclareOptions::default()
        };
        channel
            .exchange_declare(
                exchange.clone(),
                ExchangeKind::Topic,
                durable,
                FieldTable::default(),
            )
            .await
            .map_err(away)?;
        for queue in queues {
            let name = self.names.queue(&queue.name)?;
            match channel
                .queue_declare(
                    name.clone(),
                    QueueDeclareOptions::durable(),
                    queue_arguments(),
                )
                .await
            {
                Ok(_) => {}
                // One subscriber's own idea of its queue must not stop everyone's events.
                Err(error) if reply_code(&error) == Some(PRECONDITION_FAILED) => {
                    if !self.has_declared(std::slice::from_ref(queue)) {
                        tracing::warn!(queue = queue.name, %error, "the queue exists with other arguments; using it as it is");
                    }
                    channel = self.take_channel().await?;
                }
                Err(error) => return Ok(Err(error)),
            }
            for pattern in &queue.bindings {
                let options = QueueBindOptions::default();
                let arguments = FieldTable::default();
                let bound = channel.queue_bind(
                    name.clone(),
                    exchange.clone(),
                    short(pattern)?,
                    options,
                    arguments,
                );
                if let Err(error) = bound.await {
                    return Ok(Err(error));
                }
            }
        }
        self.put_back(channel);
        Ok(Ok(()))
    }

    pub async fn unbind(&self, queue: &Queue) -> Result<(), Error> {
        for pattern in &queue.bindings {
            let name = self.names.queue(&queue.name)?;
            let exchange = self.names.exchange()?;
            let pattern = short(pattern)?;
            self.manage(async {
                let unbound = self
                    .take_channel()
                    .await?
                    .queue_unbind(name, exchange, pattern, FieldTable::default())
                    .await;
                Ok(unbound.or_else(|error| {
                    if reply_code(&error) == Some(NOT_FOUND) {
                        Ok(())
                    } else {
                        Err(error)
                    }
                }))
            })
            .await?;
        }
        Ok(())
    }

    /// `None` if there is no such queue.
    pub async fn counts(&self, queue: &str) -> Result<Option<Counts>, Error> {
        let name = self.names.queue(queue)?;
        self.call(async {
            let channel = self.take_channel().await?;
            match channel
                .queue_declare(
                    name,
                    QueueDeclareOptions::default().passive(),
                    FieldTable::default(),
                )
                .await
            {
                Ok(queue) => {
                    self.put_back(channel);
                    Ok(Ok(Some(Counts {
                        messages: queue.message_count(),
                        consumers: queue.consumer_count(),
                    })))
                }
                Err(error) if reply_code(&error) == Some(NOT_FOUND) => Ok(Ok(None)),
                Err(error) => Ok(Err(error)),
            }
        })
        .await?
        .map_err(away)
    }

    /// The lock lasts until this connection ends. Where two deletions overlap, RabbitMQ can keep a
    /// part of the queue, and then never make it again.
    pub async fn lock_for_replacing(&self, queue: &Queue) -> Result<Taken, Error> {
        let name = self.names.queue(&format!("replacing.{}", queue.name))?;
        self.call(async {
            let channel = self.take_channel().await?;
            match channel
                .queue_declare(
                    name,
                    QueueDeclareOptions::exclusive(),
                    FieldTable::default(),
                )
                .await
            {
                Ok(_) => Ok(Taken::ByThisLink),
                Err(error) if reply_code(&error) == Some(RESOURCE_LOCKED) => Ok(Taken::ByAnother),
                Err(error) => Err(away(error)),
            }
        })
        .await
    }

    /// A connection that does not close in time ends when it is dropped.
    pub async fn close(&self) {
        let _ =
            tokio::time::timeout(ANSWER_TIMEOUT, self.connection.close(200, "done".into())).await;
    }

    /// Deletes the queue with what it holds, and declares it again.
    pub async fn remake(&self, queue: &Queue) -> Result<(), Error> {
        let name = self.names.queue(&queue.name)?;
        self.manage(async {
            Ok(self
                .take_channel()
                .await?
                .queue_delete(name, QueueDeleteOptions::default())
                .await
                .map(drop))
        })
        .await?;
        self.declare(std::slice::from_ref(queue)).await
    }
}

/// These can never change: redeclaring a queue with other arguments fails.
fn queue_arguments() -> FieldTable {
    let mut arguments = FieldTable::default();
    arguments.insert(
        "x-queue-type".into(),
        AMQPValue::LongString("quorum".into()),
    );
    arguments.insert("x-single-active-consumer".into(), AMQPValue::Boolean(true));
    arguments.insert(
        "x-delivery-limit".into(),
        AMQPValue::LongInt(DELIVERY_LIMIT),
    );
    arguments
}
