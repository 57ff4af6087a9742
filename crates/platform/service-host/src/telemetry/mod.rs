//! Logs, metrics and traces.

mod traces;

use std::io::IsTerminal;

use anyhow::Context;
use metrics_exporter_prometheus::{PrometheusBuilder, PrometheusHandle};
use opentelemetry::trace::TracerProvider;
use shared_kernel::Task;
use tracing_subscriber::{
    EnvFilter, Layer,
    filter::{LevelFilter, Targets},
    layer::SubscriberExt,
    util::SubscriberInitExt,
};

use self::traces::Traces;
use crate::settings::{LogFormat, Settings};

/// The drivers log each failed attempt to connect; the kernel logs the outage once.
const QUIET_DRIVERS: &str = "lapin=off,sqlx=error,sea_orm=warn";
const SECONDS: &[f64] = &[
    0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 15.0, 60.0, 300.0,
];

pub(crate) struct Telemetry {
    pub metrics: PrometheusHandle,
    traces: Option<Traces>,
}

impl Telemetry {
    pub fn start(service: &'static str, settings: &Settings) -> anyhow::Result<Self> {
        Self::with(
            service,
            settings.log_format,
            traces::start(service, settings)?,
        )
    }

    pub fn without_traces(service: &'static str, format: LogFormat) -> anyhow::Result<Self> {
        Self::with(service, format, None)
    }

    fn with(
        service: &'static str,
        format: LogFormat,
        traces: Option<Traces>,
    ) -> anyhow::Result<Self> {
        let levels = std::env::var("RUST_LOG")
            .ok()
            .filter(|levels| !levels.is_empty())
            .unwrap_or_else(|| "info".into());
        let levels = EnvFilter::try_new(format!("{QUIET_DRIVERS},{levels}")).context("RUST_LOG")?;
        let logs = tracing_subscriber::fmt::layer().with_ansi(std::io::stdout().is_terminal());
        let logs = if format == LogFormat::Json {
            logs.json().flatten_event(true).boxed()
        } else {
            logs.boxed()
        };
        let spans = traces.as_ref().map(|Traces { provider, .. }| {
            // A target matches by its start, and the names of the libraries that make up the host
            // all start so.
            let ours = Targets::new().with_target(env!("CARGO_CRATE_NAME"), LevelFilter::INFO);
            tracing_opentelemetry::layer()
                .with_tracer(provider.tracer(service))
                .with_filter(ours)
        });
        tracing_subscriber::registry()
            .with(logs.with_filter(levels))
            .with(spans)
            .try_init()?;
        if let Some(warning) = traces.as_ref().and_then(|traces| traces.warning.as_ref()) {
            tracing::warn!("{warning}");
        }
        let metrics = PrometheusBuilder::new()
            .add_global_label("service", service)
            .set_buckets(SECONDS)?
            .install_recorder()?;
        Ok(Self { metrics, traces })
    }

    /// The export of traces, if there is one.
    pub fn task(&self) -> Option<Task> {
        self.traces.as_ref().map(|traces| traces.task.clone())
    }
}

impl Drop for Telemetry {
    fn drop(&mut self) {
        if let Some(Err(error)) = self
            .traces
            .as_ref()
            .map(|traces| traces.provider.shutdown())
        {
            tracing::warn!(%error, "the last spans were not exported");
        }
    }
}
