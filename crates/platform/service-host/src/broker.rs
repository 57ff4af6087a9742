//! The broker that the settings name, or one that is never available.

use std::sync::Arc;

use anyhow::Context;
use async_trait::async_trait;
use shared_kernel::{
    Error, RabbitMq,
    adapter::{Broker, Outcome, Outgoing, Queue, Subscription},
};

use crate::settings::Settings;

pub(crate) const EXCHANGE: &str = "staff.events";
const UNSET: &str = "AMQP_URL is not set";

pub(crate) fn from_settings(settings: &Settings) -> anyhow::Result<Arc<dyn Broker>> {
    let Some(url) = &settings.amqp_url else {
        return Ok(Arc::new(NoBroker));
    };
    let broker = RabbitMq::new(url, EXCHANGE).context("AMQP_URL")?;
    Ok(Arc::new(broker.prefix(&settings.amqp_prefix)))
}

/// It acts like an outage, so writes succeed and their events stay Pending.
struct NoBroker;

#[async_trait]
impl Broker for NoBroker {
    async fn declare(&self, _: &[Queue]) -> Result<(), Error> {
        Err(Error::Unavailable(UNSET.into()))
    }

    async fn publish(&self, batch: &[Outgoing]) -> Vec<Outcome> {
        vec![Outcome::Interrupted(UNSET.into()); batch.len()]
    }

    async fn subscribe(&self, _: &Queue, _: u16) -> Result<Box<dyn Subscription>, Error> {
        Err(Error::Unavailable(UNSET.into()))
    }

    async fn depth(&self, _: &str) -> Result<Option<u64>, Error> {
        Err(Error::Unavailable(UNSET.into()))
    }
}
