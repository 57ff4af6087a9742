//! Consuming one queue on a connection of its own.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use async_trait::async_trait;
use futures_util::{StreamExt, future::try_join_all};
use lapin::{
    Channel, Consumer,
    options::{BasicAckOptions, BasicConsumeOptions, BasicQosOptions},
    types::FieldTable,
};
use tokio::{task::JoinSet, time::sleep};

use super::{
    away,
    link::{ANSWER_TIMEOUT, INTERNAL_ERROR, Link, reply_code},
    wire,
};
use crate::{
    Error,
    broker::{Delivery, Queue, Subscription},
};

/// Longer than an election takes.
const LEADER_TIMEOUT: Duration = Duration::from_secs(8);
const LOOK_EVERY: Duration = Duration::from_secs(10);

pub(super) struct Consuming {
    link: Arc<Link>,
    channel: Channel,
    deliveries: Consumer,
    unacked: BTreeSet<u64>,
    /// Its one task ends if the queue has forgotten this subscription.
    watch: JoinSet<()>,
}

pub(super) async fn open(link: Link, queue: &Queue, prefetch: u16) -> Result<Consuming, Error> {
    let opening = async {
        let channel = link.take_channel().await?;
        channel
            .basic_qos(prefetch, BasicQosOptions::default())
            .await
            .map_err(away)?;
        let name = link.names.queue(&queue.name)?;
        let deliveries = channel
            .basic_consume(
                name,
                "".into(),
                BasicConsumeOptions::default(),
                FieldTable::default(),
            )
            .await
            .map_err(away)?;
        Ok((channel, deliveries))
    };
    let (channel, deliveries) = link.call(opening).await?;
    let link = Arc::new(link);
    let mut watch = JoinSet::new();
    watch.spawn(until_forgotten(Arc::clone(&link), queue.name.clone()));
    Ok(Consuming {
        link,
        channel,
        deliveries,
        unacked: BTreeSet::new(),
        watch,
    })
}

/// A queue that is deleted while it has no leader cancels none of its consumers, and the new one
/// does not know them.
async fn until_forgotten(link: Arc<Link>, queue: String) {
    loop {
        sleep(LOOK_EVERY).await;
        match link.counts(&queue).await {
            // Without a leader both counts are zero, which proves nothing.
            Ok(Some(counts)) if counts.consumers > 0 || counts.messages == 0 => {}
            Ok(_) => return,
            // A connection that is broken ends the deliveries too, and that is reported.
            Err(error) => {
                tracing::debug!(queue, %error, "cannot look at the queue of a subscription")
            }
        }
    }
}

/// Only a queue's leader can add a consumer. Without one, the broker reports an internal error, or
/// says nothing.
pub(super) async fn is_leaderless(link: Link, queue: &Queue) -> Result<bool, Error> {
    let channel = link.call(link.take_channel()).await?;
    let name = link.names.queue(&queue.name)?;
    let consuming = async {
        channel.basic_qos(1, BasicQosOptions::default()).await?;
        channel
            .basic_consume(
                name,
                "".into(),
                BasicConsumeOptions::default(),
                FieldTable::default(),
            )
            .await
    };
    let answer = tokio::time::timeout(LEADER_TIMEOUT, consuming).await;
    link.close().await;
    Ok(answer.map_or(true, |consumed| {
        consumed.is_err_and(|error| reply_code(&error) == Some(INTERNAL_ERROR))
    }))
}

#[async_trait]
impl Subscription for Consuming {
    async fn next(&mut self) -> Result<Delivery, Error> {
        let ended = || Error::Unavailable("the broker ended the subscription".into());
        let delivery = tokio::select! {
            biased;
            delivery = self.deliveries.next() => delivery.ok_or_else(ended)?.map_err(away)?,
            _ = self.watch.join_next() => return Err(ended()),
        };
        self.unacked.insert(delivery.delivery_tag);
        Ok(Delivery::new(
            delivery.delivery_tag,
            wire::received(&delivery.properties, delivery.data),
        ))
    }

    /// One frame covers every tag that has nothing older still in hand.
    async fn ack(&mut self, tags: &[u64]) -> Result<(), Error> {
        for tag in tags {
            self.unacked.remove(tag);
        }
        let oldest = self.unacked.first().copied().unwrap_or(u64::MAX);
        let together = tags
            .iter()
            .filter(|&&tag| tag < oldest)
            .max()
            .map(|&tag| (tag, true));
        let singly = tags
            .iter()
            .filter(|&&tag| tag > oldest)
            .map(|&tag| (tag, false));
        let acks = together
            .into_iter()
            .chain(singly)
            .map(|(tag, multiple)| self.channel.basic_ack(tag, BasicAckOptions { multiple }));
        let acks = try_join_all(acks);
        self.link
            .call(async { acks.await.map(drop).map_err(away) })
            .await
    }

    /// Closes rather than cancels: after a cancel, a standby would get newer messages before those
    /// held here.
    async fn close(self: Box<Self>) {
        let _ = tokio::time::timeout(ANSWER_TIMEOUT, async {
            let _ = self.channel.close(200, "done".into()).await;
            self.link.connection.close(200, "done".into()).await
        })
        .await;
    }
}
