//! Runs a program that only answers HTTP, with a service's listener, logs and metrics.

use std::{net::SocketAddr, process::ExitCode};

use axum::{Json, Router, routing::get};
use serde_json::json;
use web::auth::AllowedHosts;

use crate::{
    front_door::FrontDoor,
    process::{self, SHUTDOWN_GRACE, check_health, on_signal},
    settings::LogFormat,
    telemetry::Telemetry,
};

/// For its own calls to others.
const OTHER_FILES: u32 = 512;

/// A program with no database and no broker.
pub struct Alone {
    pub name: &'static str,
    pub address: SocketAddr,
    pub log_format: LogFormat,
}

impl Alone {
    /// Serves these routes, `/health/live`, `/health/ready` and `/metrics` until SIGTERM or Ctrl-C.
    ///
    /// Beside the routes come the only hosts to answer to, or `None` for any.
    pub fn serve(
        self,
        prepare: impl FnOnce() -> anyhow::Result<(Router, Option<AllowedHosts>)>,
    ) -> ExitCode {
        self.run(async |telemetry| {
            let metrics = telemetry.metrics.clone();
            let healthy = get(Json(json!({ "status": "ok" })));
            let (routes, hosts) = prepare()?;
            let router = routes
                .route("/health/live", healthy.clone())
                .route("/health/ready", healthy);
            let router = router.route("/metrics", get(async move || metrics.render()));
            let stop = on_signal()?;
            let door = FrontDoor::listen(self.address, hosts, OTHER_FILES, stop.clone()).await?;
            door.open(router);
            tracing::info!(address = %self.address, "listening");
            stop.cancelled().await;
            door.close(SHUTDOWN_GRACE).await;
            Ok(())
        })
    }

    /// Asks the running program whether it is ready.
    pub fn check_health(self) -> ExitCode {
        self.run(async |_| check_health(self.address).await)
    }

    fn run(&self, work: impl AsyncFnOnce(&Telemetry) -> anyhow::Result<()>) -> ExitCode {
        process::run(
            || Telemetry::without_traces(self.name, self.log_format),
            work,
        )
    }
}
