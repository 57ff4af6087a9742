//! Pipelined publishing, and working out which message each confirm, return and error belongs to.
//!
//! A whole batch is written to one channel before any confirm is awaited. Three things then make it
//! hard to tell each message's outcome:
//!
//! - The driver attaches a returned message to whichever confirm resolves next. So returns are
//!   matched by the message's id.
//! - The broker refuses a message by closing the channel, which fails every message that is not yet
//!   confirmed. So each of those is sent again alone, and only the culprit is refused.
//! - A confirm may never come. If the broker still answers, a queue is at fault. If not, the
//!   connection is.

use std::{collections::HashSet, time::Duration};

use futures_util::{FutureExt, future::join_all};
use lapin::{Channel, Confirmation, PublisherConfirm, options::BasicPublishOptions};
use tokio::time::timeout;
use uuid::Uuid;

use super::{
    connection::Connection,
    errors::{ACCESS_REFUSED, PRECONDITION_FAILED, reply_code, unavailable},
    names::short_string,
    wire,
};
use crate::{
    broker::{Outcome, Outgoing, Route},
    error::Error,
};

/// How long the broker may confirm nothing. Together with the test that it still answers, this fits
/// in the time limit of a call.
const CONFIRM_TIMEOUT: Duration = Duration::from_secs(5);
const NACKED: &str = "the broker nacked it: a queue bound to it rejects publishes or is down";
const UNCONFIRMED: &str =
    "the broker answers, and does not confirm it: a queue bound to it has no leader or is stuck";

/// A message's outcome, or the error that closed its channel before the outcome was known.
type Attempt = Result<Outcome, lapin::Error>;

/// The outer error says that the message cannot be put into AMQP's frames.
type Sent = Result<lapin::Result<PublisherConfirm>, Error>;

/// What came back for one message.
enum Response {
    /// `returned` is the id of a returned message, which may be any of the batch.
    Ack {
        returned: Option<Uuid>,
    },
    Nack {
        returned: Option<Uuid>,
    },
    Silence,
    ChannelError(lapin::Error),
    Unsendable(Error),
}

impl From<lapin::Result<Confirmation>> for Response {
    fn from(confirmation: lapin::Result<Confirmation>) -> Self {
        let id_of = |returned: lapin::message::BasicReturnMessage| {
            wire::message_id(&returned.delivery.properties)
        };
        match confirmation {
            Ok(Confirmation::Ack(returned)) => Self::Ack {
                returned: returned.map(id_of),
            },
            Ok(Confirmation::Nack(returned)) => Self::Nack {
                returned: returned.map(id_of),
            },
            Ok(Confirmation::NotRequested) => Self::Nack { returned: None },
            Err(error) => Self::ChannelError(error),
        }
    }
}

impl Connection {
    pub async fn publish(&self, batch: &[Outgoing]) -> Vec<Outcome> {
        let attempts = match self.call(self.pipeline(batch)).await {
            Ok(attempts) => attempts,
            Err(error) => return vec![Outcome::Interrupted(error.to_string()); batch.len()],
        };

        let mut outcomes = Vec::with_capacity(batch.len());
        // Once a message that was sent alone has got no verdict, no more are sent alone.
        let mut dead_end: Option<Outcome> = None;
        for (outgoing, attempt) in batch.iter().zip(attempts) {
            let outcome = match (attempt, &dead_end) {
                (Ok(outcome), _) => outcome,
                (Err(_), None) if self.is_usable() && !self.is_blocked() => {
                    let outcome = self.publish_alone(outgoing).await;
                    if outcome.is_unknown() {
                        dead_end = Some(outcome.clone());
                    }
                    outcome
                }
                // A queue's silence says nothing about the other messages.
                (Err(_), Some(outcome)) if !outcome.blames_a_queue() => outcome.clone(),
                (Err(error), _) => Outcome::Interrupted(unavailable(error).to_string()),
            };
            outcomes.push(outcome);
        }
        outcomes
    }

    async fn publish_alone(&self, outgoing: &Outgoing) -> Outcome {
        let attempt = match self
            .call(self.pipeline(std::slice::from_ref(outgoing)))
            .await
        {
            Ok(mut attempts) => attempts.remove(0),
            Err(error) => return Outcome::Interrupted(error.to_string()),
        };
        match attempt {
            Ok(outcome) => outcome,
            Err(error) if is_about_the_message(&error) => Outcome::Refused(error.to_string()),
            Err(error) => {
                // A missing exchange or permission is no message's fault. A new connection declares
                // the exchange again, but would not bring the permission.
                if reply_code(&error) != Some(ACCESS_REFUSED) {
                    self.abandon();
                }
                Outcome::Interrupted(unavailable(error).to_string())
            }
        }
    }

    async fn pipeline(&self, batch: &[Outgoing]) -> Result<Vec<Attempt>, Error> {
        let channel = self.take_channel().await?;
        let sent = join_all(batch.iter().map(|outgoing| self.send(&channel, outgoing))).await;
        let responses = await_responses(sent).await;

        let is_silent = responses
            .iter()
            .any(|response| matches!(response, Response::Silence));
        if is_silent && !self.is_responsive().await {
            let message = format!("the broker did not answer within {CONFIRM_TIMEOUT:?}");
            return Err(Error::Unavailable(message.into()));
        }

        // The broker keeps what it knows of a queue with the channel, so a retry after a nack or
        // silence needs a new one.
        let is_channel_clean = responses
            .iter()
            .all(|response| matches!(response, Response::Ack { .. } | Response::Unsendable(_)));
        if is_channel_clean {
            self.put_back(channel);
        }
        Ok(interpret(batch, responses))
    }

    async fn send(&self, channel: &Channel, outgoing: &Outgoing) -> Sent {
        let (exchange, key, mandatory) = match &outgoing.route {
            Route::Topic { key, mandatory } => {
                (self.names.exchange()?, short_string(key)?, *mandatory)
            }
            // The default exchange routes by the queue's name.
            Route::Queue(queue) => ("".into(), self.names.queue(queue)?, true),
        };
        let options = BasicPublishOptions {
            mandatory,
            immediate: false,
        };
        let properties = wire::properties(&outgoing.message)?;
        let body = &outgoing.message.body;
        Ok(channel
            .basic_publish(exchange, key, options, body, properties)
            .await)
    }
}

/// Waits for the confirms in order. After one has timed out, it takes only those that have come.
async fn await_responses(sent: Vec<Sent>) -> Vec<Response> {
    let mut responses = Vec::with_capacity(sent.len());
    let mut has_timed_out = false;
    for message in sent {
        let response = match message {
            Err(error) => Response::Unsendable(error),
            Ok(Err(error)) => Response::ChannelError(error),
            Ok(Ok(mut confirm)) => {
                let mut confirmation = (&mut confirm).now_or_never();
                if confirmation.is_none() && !has_timed_out {
                    confirmation = timeout(CONFIRM_TIMEOUT, confirm).await.ok();
                    has_timed_out = confirmation.is_none();
                }
                confirmation.map_or(Response::Silence, Response::from)
            }
        };
        responses.push(response);
    }
    responses
}

fn interpret(batch: &[Outgoing], responses: Vec<Response>) -> Vec<Attempt> {
    let mut returned_ids = HashSet::new();
    let mut channel_error = None;
    for response in &responses {
        match response {
            Response::Ack { returned } | Response::Nack { returned } => {
                returned_ids.extend(*returned)
            }
            Response::ChannelError(error) if channel_error.is_none() => {
                channel_error = Some(error.clone())
            }
            _ => {}
        }
    }

    let mut attempts = Vec::with_capacity(batch.len());
    for (outgoing, response) in batch.iter().zip(responses) {
        attempts.push(match response {
            Response::Unsendable(error) => Ok(Outcome::Refused(error.to_string())),
            _ if returned_ids.contains(&outgoing.message.id) => Ok(Outcome::Returned),
            Response::Silence => Ok(Outcome::QueueSilent(UNCONFIRMED.into())),
            Response::Nack { .. } => Ok(Outcome::QueueRefused(NACKED.into())),
            Response::ChannelError(error) => Err(error),
            Response::Ack { returned } => match &channel_error {
                // Its own return may have been queued behind the one that it carries, and lost with
                // the channel.
                Some(error) if returned.is_some() => Err(error.clone()),
                _ => Ok(Outcome::Confirmed),
            },
        });
    }
    attempts
}

/// Whether the message is too large, or topic permissions deny its routing key. Only the broker's
/// text tells the second from a denied exchange.
fn is_about_the_message(error: &lapin::Error) -> bool {
    match reply_code(error) {
        Some(ACCESS_REFUSED) => error.to_string().contains("access to topic"),
        code => code == Some(PRECONDITION_FAILED),
    }
}
