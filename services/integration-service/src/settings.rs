//! This service's own settings, and the work that they start.

use std::{sync::Arc, time::Duration};

use clap::{ArgAction, builder::BoolishValueParser};
use service_host::{Background, OwnSettings, Scheduler, duration, positive_duration};
use shared_kernel::Backoff;

use crate::{
    channels,
    confirmation::Confirmation,
    db::plain_text,
    domain::Networks,
    sending::{self, Courier},
    upkeep,
    waiting::Waiting,
};

#[derive(clap::Args)]
#[group(id = "integration")]
pub struct Settings {
    /// How long the feed keeps an event, and so how long a webhook is retried; 0 means for ever
    #[arg(long, env, default_value = "30d", value_parser = duration)]
    feed_retention: Duration,
    /// Whether this replica sends webhooks
    #[arg(long, env, default_value = "true", action = ArgAction::Set, value_parser = BoolishValueParser::new(), hide_possible_values = true)]
    webhooks_enabled: bool,
    /// CIDR blocks, comma-separated, in which an endpoint may be private or plain HTTP. Any other
    /// must be HTTPS on a public address
    #[arg(long, env, default_value = "")]
    webhook_allowed_networks: Networks,
    /// The first wait after a failed delivery; it doubles, with jitter
    #[arg(long, env, default_value = "5s", value_parser = positive_duration)]
    webhook_retry_base: Duration,
    /// The longest such wait
    #[arg(long, env, default_value = "1h", value_parser = positive_duration)]
    webhook_retry_max: Duration,
    /// How long an endpoint has to answer
    #[arg(long, env, default_value = "15s", value_parser = positive_duration)]
    webhook_timeout: Duration,
}

impl OwnSettings for Settings {
    fn start(self, background: &mut Background) -> anyhow::Result<()> {
        let courier = Courier::new(
            self.webhook_allowed_networks,
            self.webhook_timeout,
            self.webhooks_enabled,
        )?;
        let courier = Arc::new(courier);
        background.share(Arc::clone(&courier));
        background.prepare(
            "cannot encrypt the secrets that are stored as plain text",
            async |scheduler: Scheduler| {
                plain_text::convert(scheduler.all_tenants(), &*scheduler.key()?).await
            },
        );
        let confirmation = Confirmation::start(background);
        if self.webhooks_enabled {
            sending::start(
                background,
                courier,
                confirmation,
                Backoff {
                    base: self.webhook_retry_base,
                    max: self.webhook_retry_max,
                },
            );
        }
        Waiting::start(background);
        upkeep::start(background, self.feed_retention);
        background.describe_channels(channels::describe);
        Ok(())
    }
}
