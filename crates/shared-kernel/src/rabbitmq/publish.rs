//! Pipelined publishing, and working out which message each confirm, return and error belongs to.

use std::{collections::HashSet, time::Duration};

use futures_util::{FutureExt, future::join_all};
use lapin::{Channel, Confirmation, options::BasicPublishOptions};
use tokio::time::timeout;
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

/// How long the broker may confirm nothing. With the check that it still answers, this fits in a
/// call's time.
const SILENCE: Duration = Duration::from_secs(5);
const NACKED: &str = "the broker nacked it: a queue bound to it rejects publishes or is down";
const UNCONFIRMED: &str =
    "the broker answers, and does not confirm it: a queue bound to it has no leader or is stuck";

/// A message's outcome, or the error that took its channel before the outcome was known.
type Attempt = Result<Outcome, lapin::Error>;

/// It is too large, or topic permissions deny its routing key. Only the text tells that from a
/// denied exchange.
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
        let mut barred = None;
        for (outgoing, attempt) in batch.iter().zip(attempts) {
            outcomes.push(match (attempt, &barred) {
                (Ok(outcome), _) => outcome,
                (Err(_), None) if self.is_usable() && !self.is_blocked() => {
                    let outcome = self.publish_alone(outgoing).await;
                    barred = outcome.is_unknown().then(|| outcome.clone());
                    outcome
                }
                (Err(_), Some(outcome)) if !outcome.blames_a_queue() => Outcome::clone(outcome),
                (Err(error), _) => Outcome::Interrupted(away(error).to_string()),
            });
        }
        outcomes
    }

    /// One message can close the channel under its batch mates. Sent alone, only the culprit is
    /// charged.
    async fn publish_alone(&self, outgoing: &Outgoing) -> Outcome {
        match self
            .call(self.pipeline(std::slice::from_ref(outgoing)))
            .await
            .map(|mut attempts| attempts.remove(0))
        {
            Ok(Ok(outcome)) => outcome,
            Ok(Err(error)) if is_about_the_message(&error) => Outcome::Refused(error.to_string()),
            Ok(Err(error)) => {
                // A missing exchange or permission is no message's fault. A new connection declares
                // the first again.
                if reply_code(&error) != Some(ACCESS_REFUSED) {
                    self.abandon();
                }
                Outcome::Interrupted(away(error).to_string())
            }
            Err(error) => Outcome::Interrupted(error.to_string()),
        }
    }

    async fn pipeline(&self, batch: &[Outgoing]) -> Result<Vec<Attempt>, Error> {
        let channel = self.take_channel().await?;
        let sent = join_all(batch.iter().map(|outgoing| self.send(&channel, outgoing))).await;
        let mut confirms = Vec::with_capacity(batch.len());
        let mut is_silent = false;
        for confirm in sent {
            confirms.push(match confirm {
                Ok(Ok(mut confirm)) => Ok(match (&mut confirm).now_or_never() {
                    None if !is_silent => timeout(SILENCE, confirm)
                        .await
                        .inspect_err(|_| is_silent = true)
                        .ok(),
                    answer => answer,
                }),
                Ok(Err(error)) => Ok(Some(Err(error))),
                Err(unsendable) => Err(unsendable),
            });
        }
        if is_silent && !self.answers().await {
            return Err(Error::Unavailable(
                format!("the broker did not answer within {SILENCE:?}").into(),
            ));
        }

        // lapin hands a returned message to whichever confirm resolves next, so returns are matched
        // by id.
        let returned: HashSet<Uuid> = confirms
            .iter()
            .filter_map(|confirm| match confirm {
                Ok(Some(Ok(Confirmation::Ack(Some(back)) | Confirmation::Nack(Some(back))))) => {
                    Some(wire::message_id(&back.delivery.properties))
                }
                _ => None,
            })
            .collect();
        let broken = confirms
            .iter()
            .find_map(|confirm| confirm.as_ref().ok()?.as_ref()?.as_ref().err().cloned());
        // The broker keeps what it knows of a queue with the channel, so a retry after a nack gets
        // a new one.
        let is_nack = |confirm: &_| {
            matches!(
                confirm,
                Ok(Some(Ok(Confirmation::Nack(_) | Confirmation::NotRequested)))
            )
        };
        if broken.is_none() && !is_silent && !confirms.iter().any(is_nack) {
            self.put_back(channel);
        }
        let judge = |(outgoing, confirm): (
            &Outgoing,
            Result<Option<lapin::Result<Confirmation>>, Error>,
        )| match confirm {
            Err(unsendable) => Ok(Outcome::Refused(unsendable.to_string())),
            Ok(_) if returned.contains(&outgoing.message.id) => Ok(Outcome::Returned),
            Ok(None) => Ok(Outcome::QueueSilent(UNCONFIRMED.into())),
            Ok(Some(confirm)) => match (confirm?, &broken) {
                // Its own return may have been queued behind the one that it carries, and lost with
                // the channel.
                (Confirmation::Ack(Some(_)), Some(error)) => Err(error.clone()),
                (Confirmation::Ack(_), _) => Ok(Outcome::Confirmed),
                _ => Ok(Outcome::QueueRefused(NACKED.into())),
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
        let options = BasicPublishOptions {
            mandatory,
            immediate: false,
        };
        let properties = wire::properties(&outgoing.message)?;
        Ok(channel
            .basic_publish(exchange, key, options, &outgoing.message.body, properties)
            .await)
    }
}
