//! A service's logs, metrics and traces.

mod traces;

use http_server::telemetry::{install_metrics, log_subscriber};
use metrics_exporter_prometheus::PrometheusHandle;
use opentelemetry::trace::TracerProvider;
use shared_kernel::Task;
use tracing_subscriber::{
    Layer,
    filter::{LevelFilter, Targets},
    layer::SubscriberExt,
    util::SubscriberInitExt,
};

use self::traces::Traces;
use crate::settings::Settings;

/// Dropping it exports the last spans.
pub(crate) struct Telemetry {
    pub metrics: PrometheusHandle,
    traces: Option<Traces>,
}

impl Telemetry {
    pub fn start(service: &'static str, settings: &Settings) -> anyhow::Result<Self> {
        let traces = traces::start(service, settings)?;
        let logs = log_subscriber(settings.log_format)?;
        let span_export = traces.as_ref().map(|traces| {
            // A target matches by its start, and every library of the host has a name that starts
            // with this crate's.
            let host = Targets::new().with_target(env!("CARGO_CRATE_NAME"), LevelFilter::INFO);
            tracing_opentelemetry::layer()
                .with_tracer(traces.provider.tracer(service))
                .with_filter(host)
        });
        logs.with(span_export).try_init()?;

        if let Some(traces) = &traces
            && let Some(warning) = &traces.warning
        {
            tracing::warn!("{warning}");
        }

        let metrics = install_metrics(service)?;
        Ok(Self { metrics, traces })
    }

    /// The task that exports traces, if they are exported.
    pub fn task(&self) -> Option<Task> {
        self.traces.as_ref().map(|traces| traces.task.clone())
    }
}

impl Drop for Telemetry {
    fn drop(&mut self) {
        if let Some(traces) = &self.traces
            && let Err(error) = traces.provider.shutdown()
        {
            tracing::warn!(%error, "the last spans were not exported");
        }
    }
}
