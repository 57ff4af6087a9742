//! What every program that listens does: run to an exit code, stop on a signal, and check its own
//! health.

use std::{
    net::{Ipv4Addr, SocketAddr},
    process::ExitCode,
    time::Duration,
};

use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

/// How long the requests in flight get to finish. A service then gives its background work as long.
pub const SHUTDOWN_GRACE: Duration = Duration::from_secs(10);

const HEALTH_CHECK_TIMEOUT: Duration = Duration::from_secs(3);

/// Runs `work` on a new runtime, and prints its error if it fails.
///
/// The telemetry starts before the runtime and is dropped after it, since an exporter may block.
pub fn run<T>(
    start_telemetry: impl FnOnce() -> anyhow::Result<T>,
    work: impl AsyncFnOnce(&T) -> anyhow::Result<()>,
) -> ExitCode {
    #[allow(
        deprecated,
        reason = "the database driver is built with ring, and two providers would clash"
    )]
    let _ = rustls::crypto::ring::default_provider().install_default();

    let result = start_telemetry().and_then(|telemetry| {
        let runtime = tokio::runtime::Runtime::new()?;
        let result = runtime.block_on(work(&telemetry));
        runtime.shutdown_background();
        result
    });

    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

/// A token that SIGTERM or Ctrl-C cancels.
pub fn stop_signal() -> std::io::Result<CancellationToken> {
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;

    let stop = CancellationToken::new();
    let cancel_on_drop = stop.clone().drop_guard();
    tokio::spawn(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
        drop(cancel_on_drop);
    });
    Ok(stop)
}

/// Asks the program that listens on `address` whether it is ready.
pub async fn check_health(mut address: SocketAddr) -> anyhow::Result<()> {
    if address.ip().is_unspecified() {
        address.set_ip(Ipv4Addr::LOCALHOST.into());
    }
    let client = reqwest::Client::builder()
        .no_proxy()
        .timeout(HEALTH_CHECK_TIMEOUT)
        .build()?;

    // In `open` mode, the address in HTTP_ADDR may not be among the hosts that are answered.
    let response = client
        .get(format!("http://{address}/health/ready"))
        .header("host", "localhost")
        .send()
        .await?;
    let status = response.status();
    if status.is_success() {
        return Ok(());
    }

    let problem: serde_json::Value = response.json().await.unwrap_or_default();
    let reason = problem["detail"].as_str().unwrap_or("it gave no reason");
    anyhow::bail!("not ready ({status}): {reason}")
}
