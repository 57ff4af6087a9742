//! This service's own settings, and the work that they start.

use std::{sync::Arc, time::Duration};

use clap::{ArgAction, builder::BoolishValueParser};
use service_host::{Background, OwnSettings, Scheduler, duration, positive_duration};
use shared_kernel::Backoff;

use crate::{
    confirmation,
    feed::long_poll::LongPolls,
    maintenance,
    webhooks::{
        asyncapi,
        queries::encryption::encrypt_stored_secrets,
        rules::networks::Networks,
        sending::{ClientOptions, HttpClient, dispatcher},
    },
};

#[derive(clap::Args)]
#[group(id = "integration")]
pub struct Settings {
    /// How long the feed keeps an event, and so how long a webhook is retried; 0 means for ever
    #[arg(long, env, default_value = "30d", value_parser = duration)]
    feed_retention: Duration,

    /// Whether this replica sends webhooks
    #[arg(
        long,
        env,
        default_value = "true",
        action = ArgAction::Set,
        value_parser = BoolishValueParser::new(),
        hide_possible_values = true
    )]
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
        let client = Arc::new(HttpClient::new(ClientOptions {
            networks: self.webhook_allowed_networks,
            timeout: self.webhook_timeout,
            is_enabled: self.webhooks_enabled,
        })?);
        background.share(Arc::clone(&client));

        background.prepare(
            "cannot encrypt the secrets that are stored as plain text",
            async |scheduler: Scheduler| {
                encrypt_stored_secrets(scheduler.all_tenants(), &*scheduler.key()?).await
            },
        );

        let confirmation = confirmation::start(background);
        if self.webhooks_enabled {
            let backoff = Backoff {
                base: self.webhook_retry_base,
                max: self.webhook_retry_max,
            };
            dispatcher::start(background, client, confirmation, backoff);
        }

        LongPolls::start(background);
        maintenance::jobs::start(background, self.feed_retention);
        background.describe_channels(asyncapi::describe);
        Ok(())
    }
}
