//! The settings that every service has.

use std::{net::SocketAddr, time::Duration};

use chrono_tz::Tz;
use clap::{
    ArgAction, ArgMatches, FromArgMatches, Parser, Subcommand, builder::BoolishValueParser,
    value_parser,
};
use http_server::LogFormat;
use shared_kernel::{ConsumerOptions, RelayOptions};
use web::Origins;

use super::{
    tokens::TokenSettings,
    values::{ExtraConsumers, PeerUrls, broker_name, duration, positive_duration},
};

#[derive(Clone, Subcommand)]
pub enum Action {
    /// Ask the running service whether it is ready, and exit with 0 if so
    Health,
}

/// URLs and keys are plain text here and are checked later, because clap's errors repeat the value.
#[derive(Clone, Parser)]
#[command(version)]
pub struct Settings {
    #[command(subcommand)]
    pub action: Option<Action>,

    /// This service's own PostgreSQL database (required). Of several hosts, the one that can be
    /// written is used
    #[arg(long, env, hide_env_values = true)]
    pub database_url: Option<String>,

    /// Connections for requests and handlers; the relay has up to four more
    #[arg(long, env, default_value_t = 10, value_parser = value_parser!(u32).range(2..=1000))]
    pub database_pool_size: u32,

    /// RabbitMQ: a URL, or several with commas between. While it is unset or unreachable, writes
    /// succeed and their events stay Pending
    #[arg(long, env, hide_env_values = true)]
    pub amqp_url: Option<String>,

    /// Goes before the exchange's name and every queue's, so that several installations can share a
    /// virtual host
    #[arg(long, env, default_value = "", value_parser = broker_name)]
    pub amqp_prefix: String,

    /// Where to listen
    #[arg(long, env)]
    pub http_addr: SocketAddr,

    #[command(flatten)]
    pub tokens: TokenSettings,

    /// In the employee and integration services, unless AUTH_MODE is open: 32 bytes or more that
    /// encrypt stored secrets. To change it, give the new key, a comma and the old one
    #[arg(long, env, hide_env_values = true, allow_hyphen_values = true)]
    pub data_key: Option<String>,

    /// The sites whose pages may call this service, comma-separated: `https://hr.example.com`
    #[arg(long, env, default_value = "")]
    pub cors_origins: Origins,

    /// The IANA zone in which start dates and last days turn over
    #[arg(long, env, default_value = "UTC")]
    pub time_zone: Tz,

    /// Whether this replica publishes
    #[arg(
        long,
        env,
        default_value = "true",
        action = ArgAction::Set,
        value_parser = BoolishValueParser::new(),
        hide_possible_values = true
    )]
    pub outbox_relay_enabled: bool,

    /// Whether this replica handles events
    #[arg(
        long,
        env,
        default_value = "true",
        action = ArgAction::Set,
        value_parser = BoolishValueParser::new(),
        hide_possible_values = true
    )]
    pub consumer_enabled: bool,

    /// The fallback; a commit wakes the relay at once
    #[arg(long, env, default_value = "1s", value_parser = positive_duration)]
    pub outbox_poll_interval: Duration,

    /// The most rows in one claim
    #[arg(long, env, default_value_t = 500, value_parser = value_parser!(u16).range(1..=10_000))]
    pub outbox_batch_size: u16,

    /// Refusals before a row is DeadLettered; 0 means never
    #[arg(long, env, default_value_t = 10)]
    pub outbox_max_attempts: u32,

    /// The first wait after a failed publish; it doubles, with jitter
    #[arg(long, env, default_value = "1s", value_parser = positive_duration)]
    pub outbox_retry_base: Duration,

    /// The longest such wait
    #[arg(long, env, default_value = "5m", value_parser = positive_duration)]
    pub outbox_retry_max: Duration,

    /// A claim this old is taken back
    #[arg(long, env, default_value = "30s", value_parser = positive_duration)]
    pub outbox_claim_timeout: Duration,

    /// How long finished outbox rows are kept; 0 means for ever
    #[arg(long, env, default_value = "7d", value_parser = duration)]
    pub outbox_retention: Duration,

    /// How long finished inbox rows are kept; 0 means for ever
    #[arg(long, env, default_value = "30d", value_parser = duration)]
    pub inbox_retention: Duration,

    /// In the recruitment service: erases candidates who were never hired and have been idle this
    /// long; 0 means never
    #[arg(long, env, default_value = "0", value_parser = duration)]
    pub candidate_retention: Duration,

    /// Handler failures before the inbox dead-letters an event
    #[arg(long, env, default_value_t = 3, value_parser = value_parser!(u32).range(1..))]
    pub consumer_max_attempts: u32,

    /// An inbox dead letter is tried again after this long, then at growing intervals, and at last
    /// daily; 0 means never
    #[arg(long, env, default_value = "1m", value_parser = duration)]
    pub dead_letter_retry: Duration,

    /// How long a receipt may be missing before the event can be sent again
    #[arg(long, env, default_value = "1m", value_parser = positive_duration)]
    pub reconcile_after: Duration,

    /// Outside subscribers that get a queue, receipts and resends:
    /// `payroll=employee.*;badges=employee.*,asset.*`
    #[arg(long, env, default_value = "")]
    pub extra_consumers: ExtraConsumers,

    /// The other services, comma-separated, for the flow view and the console
    #[arg(long, env, default_value = "")]
    pub peer_urls: PeerUrls,

    /// How log lines are written; RUST_LOG says which
    #[arg(long, env, value_enum, ignore_case = true, default_value = "text")]
    pub log_format: LogFormat,

    /// An OTLP/HTTP collector for traces, such as http://collector:4318
    #[arg(long, env)]
    pub otel_exporter_otlp_endpoint: Option<String>,

    /// The whole URL for traces, in place of that
    #[arg(long, env, hide_env_values = true)]
    pub otel_exporter_otlp_traces_endpoint: Option<String>,
}

impl Settings {
    /// Exits with a message that names the setting if one is bad.
    pub fn from_matches(matches: &ArgMatches) -> Self {
        let mut settings = Self::from_arg_matches(matches).unwrap_or_else(|error| error.exit());

        // Compose files and shells pass an unset variable on as an empty one.
        for optional in [
            &mut settings.database_url,
            &mut settings.amqp_url,
            &mut settings.otel_exporter_otlp_endpoint,
            &mut settings.otel_exporter_otlp_traces_endpoint,
        ] {
            optional.take_if(|value| value.is_empty());
        }
        settings
    }

    pub fn relay_options(&self) -> RelayOptions {
        let mut options = RelayOptions::default();
        options.poll_interval = self.outbox_poll_interval;
        options.batch_size = self.outbox_batch_size.into();
        options.max_attempts = self.outbox_max_attempts;
        options.retry_base = self.outbox_retry_base;
        options.retry_max = self.outbox_retry_max;
        options.claim_timeout = self.outbox_claim_timeout;
        options.reconcile_after = self.reconcile_after;
        options
    }

    pub fn consumer_options(&self) -> ConsumerOptions {
        let mut options = ConsumerOptions::default();
        options.max_attempts = self.consumer_max_attempts;
        options.dead_letter_retry = self.dead_letter_retry;
        options.lock_wait = web::BRIEF_LOCK_TIMEOUT;

        // One slot more than any tenant may take, where the pool has room for it.
        options.concurrency = (options.concurrency + 1).min(self.database_pool_size as usize / 2);
        options.tenant_concurrency = (options.concurrency - 1).max(1);
        options
    }
}
