//! Pipelined publishing, and working out which message each confirm, return and error belongs to.

use std::collections::HashSet;

use futures_util::future::join_all;
use lapin::{Channel, Confirmation, options::BasicPublishOptions};
use uuid::Uuid;

use super::{
    away,
    link::{ACCESS_REFUSED, Link, PRECONDITION_FAILED, reply_code, short},
    wire,
};
use crate::{
    Error,
    broker::{Outcome, Outgoing, Route},
};

/// A message's outcome, or the error that took its channel before the outcome was known.
type Attempt = Result<Outcome, lapin::Error>;

/// It is too large, or topic permissions deny its routing key. Only the text tells that from a denied exchange.
fn is_about_the_message(error: &lapin::Error) -> bool {
    match reply_code(error) {
        Some(ACCESS_REFUSED) => error.to_string().contains("access to topic"),
        code => code == Some(PRECONDITION_FAILED),
    }
}

impl Link {
    pub async fn publish(&self, batch: &[Outgoing]) -> Vec<Outcome> {
        let attempts = match self.call(self.pipeline(batch)).await {
            Ok(attempts) => attempts,
            Err(error) => return vec![Outcome::Interrupted(error.to_string()); batch.len()],
        };
        let mut outcomes = Vec::with_capacity(batch.len());
        for (outgoing, attempt) in batch.iter().zip(attempts) {
            outcomes.push(match attempt {
                Ok(outcome) => outcome,
                Err(_) if self.is_usable() && !self.is_blocked() => self.publish_alone(outgoing).await,
                Err(error) => Outcome::Interrupted(away(error).to_string()),
            });
        }
        outcomes
    }

    /// One message can close the channel under its batch mates. Sent alone, only the culprit is charged.
    async fn publish_alone(&self, outgoing: &Outgoing) -> Outcome {
        match self.call(self.pipeline(std::slice::from_ref(outgoing))).await.map(|mut attempts| attempts.remove(0)) {
            Ok(Ok(outcome)) => outcome,
            Ok(Err(error)) if is_about_the_message(&error) => Outcome::Refused(error.to_string()),
            Ok(Err(error)) => {
                // A missing exchange or permission is no message's fault; a new connection declares again.
                self.abandon();
                Outcome::Interrupted(away(error).to_string())
            }
            Err(error) => Outcome::Interrupted(error.to_string()),
        }
    }

    async fn pipeline(&self, batch: &[Outgoing]) -> Result<Vec<Attempt>, Error> {
        let channel = self.take_channel().await?;
        let sent = join_all(batch.iter().map(|outgoing| self.send(&channel, outgoing))).await;
        let mut confirms = Vec::with_capacity(batch.len());
        for confirm in sent {
            confirms.push(match confirm {
                Ok(Ok(confirm)) => Ok(confirm.await),
                Ok(Err(error)) => Ok(Err(error)),
                Err(unsendable) => Err(unsendable),
            });
        }

        // lapin hands a returned message to whichever confirm resolves next, so returns are matched by id.
        let returned: HashSet<Uuid> = confirms
            .iter()
            .filter_map(|confirm| match confirm {
                Ok(Ok(Confirmation::Ack(Some(back)) | Confirmation::Nack(Some(back)))) => {
                    Some(wire::message_id(&back.delivery.properties))
                }
                _ => None,
            })
            .collect();
        let broken = confirms.iter().find_map(|confirm| confirm.as_ref().ok()?.as_ref().err().cloned());
        // The broker keeps what it knows of a queue with the channel, so a retry after a nack gets a new one.
        let is_nack = |confirm: &_| matches!(confirm, Ok(Ok(Confirmation::Nack(_) | Confirmation::NotRequested)));
        if broken.is_none() && !confirms.iter().any(is_nack) {
            self.put_back(channel);
        }
        let judge = |(outgoing, confirm): (&Outgoing, Result<lapin::Result<Confirmation>, Error>)| match confirm {
            Err(unsendable) => Ok(Outcome::Refused(unsendable.to_string())),
            Ok(_) if returned.contains(&outgoing.message.id) => Ok(Outcome::Returned),
            Ok(confirm) => match (confirm?, &broken) {
                // Its own return may have been queued behind the one that it carries, and lost with the channel.
                (Confirmation::Ack(Some(_)), Some(error)) => Err(error.clone()),
                (Confirmation::Ack(_), _) => Ok(Outcome::Confirmed),
                _ => Ok(Outcome::Refused(
                    "the broker nacked it: a queue bound to it rejects publishes or is down".into(),
                )),
            },
        };
        Ok(batch.iter().zip(confirms).map(judge).collect())
    }

    async fn send(
        &self,
        channel: &Channel,
        outgoing: &Outgoing,
    ) -> Result<lapin::Result<lapin::PublisherConfirm>, Error> {
        let (exchange, key, mandatory) = match &outgoing.route {
            Route::Topic { key, mandatory } => (self.names.exchange()?, short(key)?, *mandatory),
            Route::Queue(queue) => ("".into(), self.names.queue(queue)?, true),
        };
        let options = BasicPublishOptions { mandatory, immediate: false };
        let properties = wire::properties(&outgoing.message)?;
        Ok(channel.basic_publish(exchange, key, options, &outgoing.message.body, properties).await)
    }
}
