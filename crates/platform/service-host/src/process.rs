//! What every program that listens does: run to an exit code, stop on a signal, and check its own
//! health.

use std::{
    net::{Ipv4Addr, SocketAddr},
    process::ExitCode,
    time::Duration,
};

use shared_kernel::CancellationToken;
use tokio::signal::unix::{SignalKind, signal};

use crate::telemetry::Telemetry;

/// For requests in flight, and then again for the relay and the consumer.
pub(crate) const SHUTDOWN_GRACE: Duration = Duration::from_secs(10);

pub(crate) fn run(
    telemetry: impl FnOnce() -> anyhow::Result<Telemetry>,
    work: impl AsyncFnOnce(&Telemetry) -> anyhow::Result<()>,
) -> ExitCode {
    #[allow(
        deprecated,
        reason = "the database driver is built with ring, and two providers would clash"
    )]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let outcome = telemetry().and_then(|telemetry| {
        let runtime = tokio::runtime::Runtime::new()?;
        let outcome = runtime.block_on(work(&telemetry));
        runtime.shutdown_background();
        outcome
    });
    outcome.map(|()| ExitCode::SUCCESS).unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::FAILURE
    })
}

pub(crate) fn on_signal() -> std::io::Result<CancellationToken> {
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    let stop = CancellationToken::new();
    let guard = stop.clone().drop_guard();
    tokio::spawn(async move {
        tokio::select! { _ = terminate.recv() => {}, _ = interrupt.recv() => {} }
        drop(guard);
    });
    Ok(stop)
}

pub(crate) async fn check_health(mut address: SocketAddr) -> anyhow::Result<()> {
    if address.ip().is_unspecified() {
        address.set_ip(Ipv4Addr::LOCALHOST.into());
    }
    let client = reqwest::Client::builder()
        .no_proxy()
        .timeout(Duration::from_secs(3))
        .build()?;
    // In `open` mode, the address in HTTP_ADDR may not be among the hosts that are answered.
    let answer = client
        .get(format!("http://{address}/health/ready"))
        .header("host", "localhost")
        .send()
        .await?;
    let status = answer.status();
    if !status.is_success() {
        let problem: serde_json::Value = answer.json().await.unwrap_or_default();
        anyhow::bail!(
            "not ready ({status}): {}",
            problem["detail"].as_str().unwrap_or("it gave no reason")
        );
    }
    Ok(())
}
