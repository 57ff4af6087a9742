//! Consuming one queue on a connection of its own.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use async_trait::async_trait;
use futures_util::{StreamExt, TryFutureExt, future::try_join_all};
use lapin::{
    Channel,
    options::{BasicAckOptions, BasicConsumeOptions, BasicQosOptions},
    types::{FieldTable, ShortString},
};
use tokio::{
    task::JoinSet,
    time::{sleep, timeout},
};

use super::{
    connection::{Connection, QUICK_CALL_TIMEOUT},
    errors::{REPLY_SUCCESS, unavailable},
    wire,
};
use crate::{
    broker::{Delivery, Queue, Subscription},
    error::Error,
};

const WATCH_INTERVAL: Duration = Duration::from_secs(10);

pub(super) struct QueueSubscription {
    connection: Arc<Connection>,
    channel: Channel,
    deliveries: lapin::Consumer,
    unacked: BTreeSet<u64>,

    /// Its one task ends if the queue has forgotten this subscription.
    watchdog: JoinSet<()>,
}

impl QueueSubscription {
    pub async fn open(connection: Connection, queue: &Queue, prefetch: u16) -> Result<Self, Error> {
        let opening = async {
            let channel = connection.take_channel().await?;
            let name = connection.names.queue(&queue.name)?;
            let deliveries = start_consuming(&channel, name, prefetch)
                .await
                .map_err(unavailable)?;
            Ok((channel, deliveries))
        };
        let (channel, deliveries) = connection.call(opening).await?;

        let connection = Arc::new(connection);
        let mut watchdog = JoinSet::new();
        watchdog.spawn(until_forgotten(Arc::clone(&connection), queue.name.clone()));
        Ok(Self {
            connection,
            channel,
            deliveries,
            unacked: BTreeSet::new(),
            watchdog,
        })
    }
}

pub(super) async fn start_consuming(
    channel: &Channel,
    queue: ShortString,
    prefetch: u16,
) -> lapin::Result<lapin::Consumer> {
    channel
        .basic_qos(prefetch, BasicQosOptions::default())
        .await?;
    let options = BasicConsumeOptions::default();
    channel
        .basic_consume(queue, "".into(), options, FieldTable::default())
        .await
}

/// A queue that is deleted while it has no leader cancels none of its consumers, and the new one
/// does not know them. That shows as a queue with messages and no consumer, or as no queue.
async fn until_forgotten(connection: Arc<Connection>, queue: String) {
    loop {
        sleep(WATCH_INTERVAL).await;
        match connection.counts(&queue).await {
            // Without a leader both counts are zero, which proves nothing.
            Ok(Some(counts)) if counts.consumers > 0 || counts.messages == 0 => {}
            Ok(_) => return,
            // A connection that is broken ends the deliveries too, and that is reported.
            Err(error) => {
                tracing::debug!(queue, %error, "cannot look at the queue of a subscription");
            }
        }
    }
}

#[async_trait]
impl Subscription for QueueSubscription {
    async fn next(&mut self) -> Result<Delivery, Error> {
        let ended = || Error::Unavailable("the broker ended the subscription".into());
        let delivery = tokio::select! {
            biased;
            delivery = self.deliveries.next() => delivery.ok_or_else(ended)?.map_err(unavailable)?,
            _ = self.watchdog.join_next() => return Err(ended()),
        };
        self.unacked.insert(delivery.delivery_tag);
        let message = wire::received(&delivery.properties, delivery.data);
        Ok(Delivery::new(delivery.delivery_tag, message))
    }

    async fn ack(&mut self, tags: &[u64]) -> Result<(), Error> {
        for tag in tags {
            self.unacked.remove(tag);
        }
        let oldest_unacked = self.unacked.first().copied().unwrap_or(u64::MAX);

        // One frame covers all tags below the oldest unacknowledged one. The rest need one each.
        let mut acks = Vec::new();
        if let Some(&tag) = tags.iter().filter(|&&tag| tag < oldest_unacked).max() {
            acks.push(
                self.channel
                    .basic_ack(tag, BasicAckOptions { multiple: true }),
            );
        }
        for &tag in tags.iter().filter(|&&tag| tag > oldest_unacked) {
            acks.push(
                self.channel
                    .basic_ack(tag, BasicAckOptions { multiple: false }),
            );
        }
        self.connection
            .call(try_join_all(acks).map_err(unavailable))
            .await?;
        Ok(())
    }

    /// Closes rather than cancels: after a cancel, a standby would get newer messages before those
    /// held here.
    async fn close(self: Box<Self>) {
        let closing = async {
            let _ = self.channel.close(REPLY_SUCCESS, "done".into()).await;
            self.connection
                .amqp
                .close(REPLY_SUCCESS, "done".into())
                .await
        };
        let _ = timeout(QUICK_CALL_TIMEOUT, closing).await;
    }
}
