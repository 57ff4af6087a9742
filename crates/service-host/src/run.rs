//! A service's life: start, wait for the database, serve, and stop in order.

use std::{ffi::OsString, net::Ipv4Addr, process::ExitCode, sync::Arc, time::Duration};

use anyhow::Context;
use axum::{Router, serve::ListenerExt};
use shared_kernel::{CancellationToken, Consumer, Relay, StatusHandle};
use tokio::{
    signal::unix::{SignalKind, signal},
    task::JoinSet,
    time::timeout,
};

use crate::{
    App, Handlers, Service,
    app::{Core, Shared},
    auth::Authenticator,
    broker,
    database::Databases,
    diagnostics::Monitor,
    http, jobs,
    settings::{Settings, Task},
    telemetry::Telemetry,
};

/// For requests in flight, and then again for the relay and the consumer.
const SHUTDOWN_GRACE: Duration = Duration::from_secs(10);

impl Service {
    /// Runs the service with these command-line arguments until SIGTERM or Ctrl-C.
    pub fn run(self, arguments: impl IntoIterator<Item = OsString>) -> ExitCode {
        let settings = Settings::read(&self, arguments);
        #[allow(deprecated, reason = "the database driver is built with ring, and two providers would clash")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let outcome = Telemetry::start(self.name, &settings).and_then(|telemetry| {
            let runtime = tokio::runtime::Runtime::new()?;
            let outcome = runtime.block_on(async {
                match settings.task {
                    Some(Task::Health) => check_health(&settings).await,
                    Some(Task::RaiseVersions { by }) => Databases::new(&settings)?.raise_versions(by).await,
                    None => self.serve(settings, &telemetry).await,
                }
            });
            runtime.shutdown_background();
            outcome
        });
        outcome.map(|()| ExitCode::SUCCESS).unwrap_or_else(|error| {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        })
    }

    async fn serve(&self, settings: Settings, telemetry: &Telemetry) -> anyhow::Result<()> {
        let databases = Databases::new(&settings)?;
        let client = reqwest::Client::builder().redirect(reqwest::redirect::Policy::none()).build()?;
        let authenticator = Authenticator::new(&settings, client.clone())?;
        let broker = broker::from_settings(&settings)?;
        let address = settings.http_addr;
        let listener =
            std::net::TcpListener::bind(address).with_context(|| format!("HTTP_ADDR: cannot listen on {address}"))?;
        listener.set_nonblocking(true)?;
        let stop = on_signal()?;

        if !databases.answer().await? {
            let waiting = stop.child_token();
            let serving = tokio::spawn(listen(listener.try_clone()?, http::while_starting(), waiting.clone()));
            stop.run_until_cancelled(databases.wait()).await.transpose()?;
            waiting.cancel();
            let _ = timeout(Duration::from_secs(1), serving).await;
        }
        let Some(stores) = stop.run_until_cancelled(databases.migrate(self.migrations)).await else { return Ok(()) };
        let (store, relay_store) = stores?;

        let core =
            Core { db: databases.requests, outbox: self.outbox(&settings.extra_consumers), zone: settings.time_zone };
        let core = Arc::new(core);
        let (background, mut tasks) = (CancellationToken::new(), JoinSet::new());
        let (mut relay_status, mut consumer_status) = (StatusHandle::default(), StatusHandle::default());
        if settings.outbox_relay_enabled {
            let relay = Relay::new(&core.outbox, relay_store, Arc::clone(&broker)).options(settings.relay_options());
            relay_status = relay.status();
            tasks.spawn(relay.run(background.clone()));
        }
        let consumer = Consumer::new(self.name, Arc::clone(&store), Arc::clone(&broker));
        let consumer = Handlers::register(self, &core, consumer.options(settings.consumer_options()))?;
        if settings.consumer_enabled {
            consumer_status = consumer.status();
            tasks.spawn(consumer.run(background.clone()));
        }
        let app = App(Arc::new(Shared {
            name: self.name,
            access: self.access,
            core,
            probe: databases.relay,
            store,
            broker,
            relay_status,
            consumer_status,
            authenticator,
            client,
            monitor: Monitor::new(telemetry.metrics.clone()),
            settings,
        }));
        tasks.spawn(jobs::run(app.clone(), self.scheduled, background.clone()));

        tracing::info!(%address, "listening");
        let serving = tokio::spawn(listen(listener, http::router(self, app), stop.clone()));
        let failed = tokio::select! {
            () = stop.cancelled() => false,
            // A service whose relay has died must not look healthy.
            _ = tasks.join_next() => true,
        };
        tracing::info!("stopping");
        stop.cancel();
        let _ = timeout(SHUTDOWN_GRACE, serving).await;
        background.cancel();
        let _ = timeout(SHUTDOWN_GRACE, async { while tasks.join_next().await.is_some() {} }).await;
        anyhow::ensure!(!failed, "a background task ended unexpectedly");
        Ok(())
    }
}

async fn listen(listener: std::net::TcpListener, router: Router, stop: CancellationToken) -> std::io::Result<()> {
    let listener = tokio::net::TcpListener::from_std(listener)?.tap_io(|stream| drop(stream.set_nodelay(true)));
    axum::serve(listener, router.into_make_service()).with_graceful_shutdown(stop.cancelled_owned()).await
}

fn on_signal() -> std::io::Result<CancellationToken> {
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let stop = CancellationToken::new();
    let guard = stop.clone().drop_guard();
    tokio::spawn(async move {
        tokio::select! { _ = terminate.recv() => {}, _ = interrupt.recv() => {} }
        drop(guard);
    });
    Ok(stop)
}

async fn check_health(settings: &Settings) -> anyhow::Result<()> {
    let mut address = settings.http_addr;
    if address.ip().is_unspecified() {
        address.set_ip(Ipv4Addr::LOCALHOST.into());
    }
    let client = reqwest::Client::builder().no_proxy().timeout(Duration::from_secs(3)).build()?;
    client.get(format!("http://{address}/health/ready")).send().await?.error_for_status()?;
    Ok(())
}
