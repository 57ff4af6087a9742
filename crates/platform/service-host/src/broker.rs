//! The broker that the settings name, or one that is always away.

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
    Ok(match &settings.amqp_url {
        Some(url) => Arc::new(
            RabbitMq::new(url, EXCHANGE)
                .context("AMQP_URL")?
                .prefix(&settings.amqp_prefix),
        ),
        None => Arc::new(Unset),
    })
}

struct Unset;

#[async_trait]
impl Broker for Unset {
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
