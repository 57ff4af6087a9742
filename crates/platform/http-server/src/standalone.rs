//! Runs a program that only answers HTTP, with the same server, logs and metrics as a service.

use std::{
    collections::HashMap,
    fmt::Display,
    net::SocketAddr,
    process::ExitCode,
    sync::{Arc, Mutex, PoisonError},
    time::{Duration, Instant},
};

use axum::{Json, Router, routing::get};
use metrics_exporter_prometheus::PrometheusHandle;
use serde_json::json;
use tracing_subscriber::util::SubscriberInitExt;

use crate::{
    hosts::AllowedHosts,
    process::{self, SHUTDOWN_GRACE},
    server::{HttpServer, ServerOptions, ServerStatus},
    settings::LogFormat,
    telemetry,
};

/// The open files that the program may need for its own calls to others.
const RESERVED_FILES: u32 = 512;

/// An error of the server that keeps coming is logged this often.
const LOG_INTERVAL: Duration = Duration::from_secs(60);

/// A program with no database and no broker.
pub struct Standalone {
    pub name: &'static str,
    pub address: SocketAddr,
    pub log_format: LogFormat,
}

/// What a [`Standalone`] program serves.
pub struct Application {
    pub router: Router,

    /// The only hosts to answer to, or `None` for any.
    pub hosts: Option<AllowedHosts>,
}

impl Standalone {
    /// Serves the application, `/health/live`, `/health/ready` and `/metrics` until SIGTERM or
    /// Ctrl-C. `build` is called on the runtime, once logging works.
    pub fn serve(self, build: impl FnOnce() -> anyhow::Result<Application>) -> ExitCode {
        process::run(
            || self.start_telemetry(),
            async |metrics| self.serve_until_stopped(build()?, metrics.clone()).await,
        )
    }

    /// Asks the running program whether it is ready.
    pub fn check_health(self) -> ExitCode {
        process::run(
            || self.start_telemetry(),
            async |_| process::check_health(self.address).await,
        )
    }

    fn start_telemetry(&self) -> anyhow::Result<PrometheusHandle> {
        telemetry::log_subscriber(self.log_format)?.try_init()?;
        telemetry::install_metrics(self.name)
    }

    async fn serve_until_stopped(
        &self,
        application: Application,
        metrics: PrometheusHandle,
    ) -> anyhow::Result<()> {
        let healthy = get(Json(json!({ "status": "ok" })));
        let router = application
            .router
            .route("/health/live", healthy.clone())
            .route("/health/ready", healthy)
            .route("/metrics", get(async move || metrics.render()));

        let stop = process::stop_signal()?;
        let options = ServerOptions {
            address: self.address,
            hosts: application.hosts,
            reserved_files: RESERVED_FILES,
            status: Arc::new(ErrorLog::default()),
            stop: stop.clone(),
        };
        let server = HttpServer::listen(options, router).await?;
        tracing::info!(address = %self.address, "listening");

        stop.cancelled().await;
        server.shut_down(SHUTDOWN_GRACE).await;
        Ok(())
    }
}

/// Counts and logs the server's errors as a service's `listener` task does, so that the same alerts
/// and log filters work for every program.
#[derive(Default)]
struct ErrorLog {
    last_logged: Mutex<HashMap<&'static str, Instant>>,
}

impl ServerStatus for ErrorLog {
    fn record_success(&self) {}

    fn record_error(&self, step: &'static str, error: &dyn Display) {
        metrics::counter!("background_task_failures_total", "task" => "listener").increment(1);

        let mut last_logged = self
            .last_logged
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        if last_logged
            .get(step)
            .is_some_and(|logged| logged.elapsed() < LOG_INTERVAL)
        {
            return;
        }
        last_logged.insert(step, Instant::now());
        tracing::warn!(
            target: "staffrelay_shared_kernel::task",
            task = "listener",
            "{step}: {error:#}"
        );
    }
}
