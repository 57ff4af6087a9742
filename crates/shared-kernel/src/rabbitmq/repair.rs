//! Finds and replaces quorum queues that have no leader.
//!
//! Such a queue can still be declared, and shows no messages and no consumers. The only test is to
//! consume from it. A queue that fails that test is *dead*. It is *lost* only if every node is up,
//! since otherwise a node that is away may bring it back with all its messages.

use std::time::Duration;

use async_trait::async_trait;
use futures_util::future::join_all;
use tokio::time::timeout;

use super::{
    broker::RabbitMq,
    connection::Connection,
    errors::{INTERNAL_ERROR, reply_code},
    subscription::start_consuming,
    topology::LockHolder,
};
use crate::{
    broker::{Queue, QueueRepair},
    error::Error,
};

/// Longer than an election takes.
const LEADER_TIMEOUT: Duration = Duration::from_secs(8);

#[async_trait]
impl QueueRepair for RabbitMq {
    async fn is_dead(&self, queue: &Queue) -> Result<bool, Error> {
        // The test needs a connection of its own, since a dead queue takes the connection with it.
        let probe = self.connect("probe").await?;
        let lacks_leader = lacks_leader(probe, queue).await?;
        Ok(lacks_leader && self.publisher().await?.is_responsive().await)
    }

    async fn replace(&self, queue: &Queue) -> Result<(), Error> {
        let connection = self.connect("replacer").await?;
        let replaced = match connection.lock_for_replacing(queue).await {
            Ok(LockHolder::ThisConnection) => connection.recreate(queue).await,
            Ok(LockHolder::Another) => {
                Err(Error::Unavailable("another replica is replacing it".into()))
            }
            Err(error) => Err(error),
        };
        connection.close().await;
        replaced
    }

    async fn is_lost(&self, queue: &Queue) -> Result<bool, Error> {
        // Only a leader counts messages and consumers. Asking this first also keeps the test by
        // consuming from taking a message.
        let counts = self.publisher().await?.counts(&queue.name).await?;
        if counts.is_none_or(|counts| counts.messages > 0 || counts.consumers > 0) {
            return Ok(false);
        }
        Ok(self.is_dead(queue).await? && self.all_nodes_answer().await)
    }

    async fn replace_if_lost(&self, queue: &Queue) -> Result<bool, Error> {
        let connection = self.connect("replacer").await?;
        let replaced = self.lock_and_replace_if_lost(&connection, queue).await;
        connection.close().await;
        replaced
    }
}

impl RabbitMq {
    async fn all_nodes_answer(&self) -> bool {
        let probes = (0..self.node_count()).map(|node| self.node_answers(node));
        join_all(probes).await.into_iter().all(|answers| answers)
    }

    async fn node_answers(&self, node: usize) -> bool {
        let Ok(connection) = self.connect_to(node, "probe").await else {
            return false;
        };
        connection.close().await;
        true
    }

    async fn lock_and_replace_if_lost(
        &self,
        connection: &Connection,
        queue: &Queue,
    ) -> Result<bool, Error> {
        // The lock also stops this in a cluster that has lost its majority, which grants no lock.
        // Such a cluster would carry a deletion out later, when it has its majority again.
        if connection.lock_for_replacing(queue).await? == LockHolder::Another {
            return Ok(false);
        }
        // Another producer may have replaced it since the caller looked.
        if !self.is_lost(queue).await? {
            return Ok(false);
        }
        connection.recreate(queue).await?;
        Ok(true)
    }
}

/// Only a queue's leader can add a consumer. Without one, the broker reports an internal error, or
/// says nothing.
async fn lacks_leader(probe: Connection, queue: &Queue) -> Result<bool, Error> {
    let channel = probe.call(probe.take_channel()).await?;
    let name = probe.names.queue(&queue.name)?;
    let answer = timeout(LEADER_TIMEOUT, start_consuming(&channel, name, 1)).await;
    probe.close().await;

    Ok(match answer {
        Ok(Ok(_)) => false,
        Ok(Err(error)) => reply_code(&error) == Some(INTERNAL_ERROR),
        Err(_) => true,
    })
}
