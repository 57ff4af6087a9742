//! Consuming one queue on a connection of its own.

use std::{collections::BTreeSet, time::Duration};

use async_trait::async_trait;
use futures_util::{StreamExt, future::try_join_all};
use lapin::{
    Channel, Consumer,
    options::{BasicAckOptions, BasicConsumeOptions, BasicQosOptions},
    types::FieldTable,
};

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

pub(super) struct Consuming {
    link: Link,
    channel: Channel,
    deliveries: Consumer,
    unacked: BTreeSet<u64>,
}

pub(super) async fn open(link: Link, queue: &Queue, prefetch: u16) -> Result<Consuming, Error> {
    let opening = async {
        let channel = link.take_channel().await?;
        channel.basic_qos(prefetch, BasicQosOptions::default()).await.map_err(away)?;
        let name = link.names.queue(&queue.name)?;
        let deliveries = channel
            .basic_consume(name, "".into(), BasicConsumeOptions::default(), FieldTable::default())
            .await
            .map_err(away)?;
        Ok((channel, deliveries))
    };
    let (channel, deliveries) = link.call(opening).await?;
    Ok(Consuming { link, channel, deliveries, unacked: BTreeSet::new() })
}

/// Only a queue's leader can add a consumer. Without one, the broker reports an internal error, or says nothing.
pub(super) async fn is_leaderless(link: Link, queue: &Queue) -> Result<bool, Error> {
    let (channel, name) = (link.call(link.take_channel()).await?, link.names.queue(&queue.name)?);
    let consuming = async {
        channel.basic_qos(1, BasicQosOptions::default()).await?;
        channel.basic_consume(name, "".into(), BasicConsumeOptions::default(), FieldTable::default()).await
    };
    let answer = tokio::time::timeout(LEADER_TIMEOUT, consuming).await;
    link.close().await;
    Ok(answer.map_or(true, |consumed| consumed.is_err_and(|error| reply_code(&error) == Some(INTERNAL_ERROR))))
}

#[async_trait]
impl Subscription for Consuming {
    async fn next(&mut self) -> Result<Delivery, Error> {
        let ended = || Error::Unavailable("the broker ended the subscription".into());
        let delivery = self.deliveries.next().await.ok_or_else(ended)?.map_err(away)?;
        self.unacked.insert(delivery.delivery_tag);
        Ok(Delivery::new(delivery.delivery_tag, wire::received(&delivery.properties, delivery.data)))
    }

    /// One frame covers every tag that has nothing older still in hand.
    async fn ack(&mut self, tags: &[u64]) -> Result<(), Error> {
        for tag in tags {
            self.unacked.remove(tag);
        }
        let oldest = self.unacked.first().copied().unwrap_or(u64::MAX);
        let together = tags.iter().filter(|&&tag| tag < oldest).max().map(|&tag| (tag, true));
        let singly = tags.iter().filter(|&&tag| tag > oldest).map(|&tag| (tag, false));
        let acks = together
            .into_iter()
            .chain(singly)
            .map(|(tag, multiple)| self.channel.basic_ack(tag, BasicAckOptions { multiple }));
        let acks = try_join_all(acks);
        self.link.call(async { acks.await.map(drop).map_err(away) }).await
    }

    /// Closes rather than cancels: after a cancel, a standby would get newer messages before those held here.
    async fn close(self: Box<Self>) {
        let _ = tokio::time::timeout(ANSWER_TIMEOUT, async {
            let _ = self.channel.close(200, "done".into()).await;
            self.link.connection.close(200, "done".into()).await
        })
        .await;
    }
}
