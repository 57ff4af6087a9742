//! Tells a queue that will never have a leader from one that only waits for its nodes.

use futures_util::future::join_all;

use super::{
    RabbitMq,
    link::{Link, Taken},
};
use crate::{
    Error,
    broker::{Queue, QueueRepair},
};

impl RabbitMq {
    pub(super) async fn has_lost(&self, queue: &Queue) -> Result<bool, Error> {
        // Only a leader counts messages and consumers. This also keeps the next test from taking a
        // message.
        let counts = self.link().await?.counts(&queue.name).await?;
        if counts.is_none_or(|counts| counts.messages > 0 || counts.consumers > 0) {
            return Ok(false);
        }
        Ok(self.is_dead(queue).await? && self.all_nodes_answer().await)
    }

    /// A node that is away may hold the queue's majority, and bring it back with all its messages.
    async fn all_nodes_answer(&self) -> bool {
        let answers = async |node: usize| {
            let Ok(link) = self.connect_to(node, "probe").await else {
                return false;
            };
            link.close().await;
            true
        };
        join_all((0..self.uris.len()).map(answers))
            .await
            .into_iter()
            .all(|answers| answers)
    }

    pub(super) async fn replace_on(&self, link: &Link, queue: &Queue) -> Result<bool, Error> {
        // A cluster that has lost its majority grants no lock. It would carry a deletion out when
        // it has it again.
        if link.lock_for_replacing(queue).await? == Taken::ByAnother {
            return Ok(false);
        }
        // Another producer may have replaced it since the caller looked.
        if !self.has_lost(queue).await? {
            return Ok(false);
        }
        link.remake(queue).await?;
        Ok(true)
    }
}
