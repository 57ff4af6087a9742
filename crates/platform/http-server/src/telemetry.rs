//! Logs on standard output, and Prometheus metrics.

use std::io::IsTerminal;

use anyhow::Context;
use metrics_exporter_prometheus::{PrometheusBuilder, PrometheusHandle};
use tracing::Subscriber;
use tracing_subscriber::{EnvFilter, Layer, layer::SubscriberExt, registry::LookupSpan};

use crate::settings::LogFormat;

/// The drivers log each failed attempt to connect, where the kernel logs the outage once.
const QUIET_DRIVERS: &str = "lapin=off,sqlx=error,sea_orm=warn";

const HISTOGRAM_BUCKET_SECONDS: &[f64] = &[
    0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 15.0, 60.0, 300.0,
];

/// A subscriber that writes the lines which `RUST_LOG` selects. The caller may add layers to it,
/// and then installs it.
pub fn log_subscriber(
    format: LogFormat,
) -> anyhow::Result<impl Subscriber + for<'a> LookupSpan<'a> + Send + Sync> {
    let levels = match std::env::var("RUST_LOG") {
        Ok(levels) if !levels.is_empty() => levels,
        _ => "info".to_owned(),
    };
    let filter = EnvFilter::try_new(format!("{QUIET_DRIVERS},{levels}")).context("RUST_LOG")?;

    let text = tracing_subscriber::fmt::layer().with_ansi(std::io::stdout().is_terminal());
    let lines = match format {
        LogFormat::Text => text.boxed(),
        LogFormat::Json => text.json().flatten_event(true).boxed(),
    };
    Ok(tracing_subscriber::registry().with(lines.with_filter(filter)))
}

/// Starts to record metrics, each with the program's name as its `service` label.
pub fn install_metrics(program: &'static str) -> anyhow::Result<PrometheusHandle> {
    let handle = PrometheusBuilder::new()
        .add_global_label("service", program)
        .set_buckets(HISTOGRAM_BUCKET_SECONDS)?
        .install_recorder()?;
    Ok(handle)
}
