//! Declaring, inspecting, unbinding and deleting queues on one connection.

use lapin::{
    ExchangeKind,
    options::{ExchangeDeclareOptions, QueueBindOptions, QueueDeclareOptions, QueueDeleteOptions},
    types::{AMQPValue, FieldTable},
};

use super::{
    connection::Connection,
    errors::{NOT_FOUND, PRECONDITION_FAILED, RESOURCE_LOCKED, reply_code, unavailable},
    names::short_string,
};
use crate::{broker::Queue, error::Error};

/// RabbitMQ 4 drops a message after 20 redeliveries unless told otherwise, and each consumer crash
/// is one.
const DELIVERY_LIMIT: i32 = 1_000_000;

/// The inner error is the broker's refusal of a command about a queue. It says nothing against the
/// node, so unlike an outer error it does not make the connection abandoned.
type CommandResult<T> = Result<lapin::Result<T>, Error>;

pub(super) struct QueueCounts {
    /// Those that wait undelivered.
    pub messages: u32,
    pub consumers: u32,
}

#[derive(PartialEq)]
pub(super) enum LockHolder {
    ThisConnection,
    Another,
}

impl Connection {
    /// Declares the exchange, the queues and their bindings.
    pub async fn declare(&self, queues: &[Queue]) -> Result<(), Error> {
        self.run_command(self.send_declarations(queues)).await?;
        self.note_declared(queues);
        Ok(())
    }

    pub async fn unbind(&self, queue: &Queue) -> Result<(), Error> {
        for pattern in &queue.bindings {
            let name = self.names.queue(&queue.name)?;
            let exchange = self.names.exchange()?;
            let key = short_string(pattern)?;
            self.run_command(async {
                let channel = self.take_channel().await?;
                match channel
                    .queue_unbind(name, exchange, key, FieldTable::default())
                    .await
                {
                    Err(error) if reply_code(&error) == Some(NOT_FOUND) => Ok(Ok(())),
                    unbound => Ok(unbound),
                }
            })
            .await?;
        }
        Ok(())
    }

    /// `None` if there is no such queue.
    pub async fn counts(&self, queue: &str) -> Result<Option<QueueCounts>, Error> {
        let name = self.names.queue(queue)?;
        self.run_command(async {
            let channel = self.take_channel().await?;
            let passive = QueueDeclareOptions::default().passive();
            match channel
                .queue_declare(name, passive, FieldTable::default())
                .await
            {
                Ok(found) => {
                    self.put_back(channel);
                    Ok(Ok(Some(QueueCounts {
                        messages: found.message_count(),
                        consumers: found.consumer_count(),
                    })))
                }
                Err(error) if reply_code(&error) == Some(NOT_FOUND) => Ok(Ok(None)),
                Err(error) => Ok(Err(error)),
            }
        })
        .await
    }

    /// Tries to take the lock for replacing a queue. The lock is an exclusive queue, so it lasts
    /// until this connection ends. It is needed because, where two deletions overlap, RabbitMQ can
    /// keep a part of the queue and then never make it again.
    pub async fn lock_for_replacing(&self, queue: &Queue) -> Result<LockHolder, Error> {
        let name = self.names.queue(&format!("replacing.{}", queue.name))?;
        self.call(async {
            let channel = self.take_channel().await?;
            let exclusive = QueueDeclareOptions::exclusive();
            match channel
                .queue_declare(name, exclusive, FieldTable::default())
                .await
            {
                Ok(_) => Ok(LockHolder::ThisConnection),
                Err(error) if reply_code(&error) == Some(RESOURCE_LOCKED) => {
                    Ok(LockHolder::Another)
                }
                Err(error) => Err(unavailable(error)),
            }
        })
        .await
    }

    /// Deletes the queue with what it holds, and declares it again.
    pub async fn recreate(&self, queue: &Queue) -> Result<(), Error> {
        let name = self.names.queue(&queue.name)?;
        self.run_command(async {
            let channel = self.take_channel().await?;
            Ok(channel
                .queue_delete(name, QueueDeleteOptions::default())
                .await)
        })
        .await?;
        self.declare(std::slice::from_ref(queue)).await
    }

    async fn run_command<T>(
        &self,
        command: impl Future<Output = CommandResult<T>>,
    ) -> Result<T, Error> {
        self.call(command).await?.map_err(unavailable)
    }

    async fn send_declarations(&self, queues: &[Queue]) -> CommandResult<()> {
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
            .map_err(unavailable)?;

        for queue in queues {
            let name = self.names.queue(&queue.name)?;
            let options = QueueDeclareOptions::durable();
            match channel
                .queue_declare(name.clone(), options, queue_arguments())
                .await
            {
                Ok(_) => {}
                // A subscriber that has made its queue in its own way must not stop everyone's
                // events. The refusal has closed the channel.
                Err(error) if reply_code(&error) == Some(PRECONDITION_FAILED) => {
                    if !self.has_declared(std::slice::from_ref(queue)) {
                        tracing::warn!(
                            queue = queue.name,
                            %error,
                            "the queue exists with other arguments; using it as it is"
                        );
                    }
                    channel = self.take_channel().await?;
                }
                Err(error) => return Ok(Err(error)),
            }

            for pattern in &queue.bindings {
                let binding = channel.queue_bind(
                    name.clone(),
                    exchange.clone(),
                    short_string(pattern)?,
                    QueueBindOptions::default(),
                    FieldTable::default(),
                );
                if let Err(error) = binding.await {
                    return Ok(Err(error));
                }
            }
        }

        self.put_back(channel);
        Ok(Ok(()))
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
