//! The life of one replica of a service, from its start to its stop.
//!
//! [`serve`] goes through these stages:
//!
//! 1. It checks the settings, so that a mistake ends the program before it waits for anything.
//! 2. It listens. Until stage 5, `/health/live` answers, and any other request gets a 503 that says
//!    what the replica is waiting for.
//! 3. It prepares the database: it migrates, unlocks the working key, runs the service's own
//!    preparations, and cleans stored text. This may wait for ever, but a signal ends it.
//! 4. It starts the workers: the service's own, the relay, the consumer, the healer, the jobs, and
//!    those that watch the database.
//! 5. It serves the real routes, until a signal comes or a worker ends.
//! 6. It lets the requests in flight finish, and then stops the workers.

use std::{fmt::Display, sync::Arc};

use http_server::{
    HttpServer, ServerOptions, ServerStatus,
    process::{SHUTDOWN_GRACE, stop_signal},
};
use operations::{Messaging, Monitor, Operations, Republisher, while_starting};
use shared_kernel::{
    CancellationToken, Consumer, Relay, StatusHandle, Task, adapter::Broker, postgres::Healer,
};
use unit_of_work::{Database, WorkingKey};
use web::App;

use crate::{
    background::Background,
    broker, cleaning,
    data_key::DataKeys,
    database::{Databases, Stores},
    handlers::Handlers,
    jobs::Jobs,
    own_settings::StartHook,
    producers::Producers,
    router::router,
    scheduler::Scheduler,
    service::Service,
    settings::Settings,
    telemetry::Telemetry,
    workers::Workers,
};

/// The open files for the relay's connections, the broker's, calls to peers, and the runtime's own.
const FILES_BESIDE_THE_POOL: u32 = 96;

/// A pooled connection takes three open files, and five where `sslrootcert` is set.
const FILES_PER_CONNECTION: u32 = 5;

pub(crate) async fn serve(
    service: &Service,
    settings: &Settings,
    start_own_work: StartHook,
    telemetry: &Telemetry,
) -> anyhow::Result<()> {
    let databases = Arc::new(Databases::new(settings)?);
    let peer_client = peer_client()?;
    let authenticator = settings
        .tokens
        .authenticator()?
        .trusting(settings.cors_origins.clone());
    let data_keys = if service.needs_data_key {
        Some(DataKeys::from_settings(settings)?)
    } else {
        None
    };
    let replica = Replica {
        service,
        settings,
        telemetry,
        databases,
        broker: broker::from_settings(settings)?,
        listener_task: Task::new("listener"),
        stop: stop_signal()?,
    };

    let server = replica.listen().await?;

    let preparing = replica.prepare(&server, data_keys, start_own_work);
    let Some(prepared) = replica.stop.run_until_cancelled(preparing).await else {
        return Ok(());
    };
    let mut prepared = prepared?;

    let mut workers = Workers::default();
    let operations = replica.start_workers(&mut workers, &mut prepared, peer_client)?;

    let database_task = replica.databases.primary.task.clone();
    let app = App::new(
        service.access,
        prepared.database,
        authenticator,
        database_task,
    );
    let origins = &settings.cors_origins;
    server.set_router(router(
        service,
        app,
        operations,
        prepared.background,
        origins,
    ));
    tracing::info!(address = %settings.http_addr, "listening");

    run_until_stopped(server, workers, &replica.stop).await
}

/// Peers are called with the caller's token, which a proxy for the internet must not see.
fn peer_client() -> reqwest::Result<reqwest::Client> {
    reqwest::Client::builder()
        .no_proxy()
        .redirect(reqwest::redirect::Policy::none())
        .build()
}

async fn run_until_stopped(
    server: HttpServer,
    mut workers: Workers,
    stop: &CancellationToken,
) -> anyhow::Result<()> {
    let result = tokio::select! {
        biased;
        () = stop.cancelled() => Ok(()),
        // A service whose relay has died must not look healthy.
        () = workers.any_ended() => Err(anyhow::anyhow!("a background task ended unexpectedly")),
    };

    tracing::info!("stopping");
    stop.cancel();
    server.shut_down(SHUTDOWN_GRACE).await;
    workers.shut_down(SHUTDOWN_GRACE).await;
    result
}

/// What the stages of the start share.
struct Replica<'a> {
    service: &'a Service,
    settings: &'a Settings,
    telemetry: &'a Telemetry,
    databases: Arc<Databases>,
    broker: Arc<dyn Broker>,
    listener_task: Task,

    /// Cancelled by SIGTERM or Ctrl-C.
    stop: CancellationToken,
}

/// What exists once the database is ready.
struct Prepared {
    stores: Stores,
    database: Arc<Database>,
    background: Background,
}

impl Replica<'_> {
    async fn listen(&self) -> anyhow::Result<HttpServer> {
        let pool_files = FILES_PER_CONNECTION * self.settings.database_pool_size;
        let options = ServerOptions {
            address: self.settings.http_addr,
            hosts: self.settings.tokens.hosts()?,
            reserved_files: FILES_BESIDE_THE_POOL + pool_files,
            status: Arc::new(ListenerStatus(self.listener_task.clone())),
            stop: self.stop.clone(),
        };
        HttpServer::listen(options, while_starting("it is connecting to its database")).await
    }

    async fn prepare(
        &self,
        server: &HttpServer,
        data_keys: Option<DataKeys>,
        start_own_work: StartHook,
    ) -> anyhow::Result<Prepared> {
        let databases = &self.databases;

        // Callers need no token to read this, so it must hold no secret.
        let report = |waiting_for: &str| server.set_router(while_starting(waiting_for));
        let stores = databases.prepare(self.service.migrations, report).await?;
        let database = Arc::new(Database {
            pool: databases.requests.clone(),
            outbox: self.service.outbox(&self.settings.extra_consumers),
            zone: self.settings.time_zone,
            key: WorkingKey::default(),
        });

        let scheduler = Scheduler(Arc::clone(&database));
        let producers = Producers {
            consumer: self.service.name,
            broker: Arc::clone(&self.broker),
        };
        let mut background = Background::new(scheduler, producers, self.stop.clone());
        if let Some(data_keys) = data_keys {
            data_keys.start(&mut background);
        }
        start_own_work(&mut background)?;
        databases
            .following_the_primary(background.run_preparations())
            .await?;

        let cleaning = cleaning::run(&self.service.cleanable_tables, &mut background);
        databases.following_the_primary(cleaning).await?;

        Ok(Prepared {
            stores,
            database,
            background,
        })
    }

    /// Returns what the operator's routes need to show and to repair the workers' work.
    fn start_workers(
        &self,
        workers: &mut Workers,
        prepared: &mut Prepared,
        peer_client: reqwest::Client,
    ) -> anyhow::Result<Operations> {
        let own_tasks = prepared.background.spawn_all(workers);
        let relay_status = self.start_relay(workers, prepared);
        let consumer_status = self.start_consumer(workers, prepared)?;

        let database = &prepared.database;
        let store = &prepared.stores.requests;
        let republisher = Republisher::new((self.service.recovery)(), database);
        let healer = Healer::new(&database.outbox, Arc::clone(store))
            .witnesses(self.service.producers())
            .restater(republisher.clone());
        let healer_task = healer.task();
        workers.spawn(healer.run(workers.stop_token()));

        let messaging = Arc::new(Messaging {
            service: self.service.name,
            services: self.service.all_services(),
            outbox: database.outbox.clone(),
            store: Arc::clone(store),
            republisher,
            broker: Arc::clone(&self.broker),
            relay_status,
            consumer_status,
            reconcile_after: self.settings.reconcile_after,
        });
        let jobs = Jobs::new(self.service, self.settings, database, store);

        // The status lists the tasks in this order, after the relay's and the consumer's.
        let mut tasks = jobs.tasks();
        tasks.push(healer_task);
        tasks.push(self.databases.primary.task.clone());
        tasks.push(self.databases.clock.task.clone());
        tasks.push(self.listener_task.clone());
        tasks.extend(self.telemetry.task());
        tasks.extend(own_tasks);
        let metrics = self.telemetry.metrics.clone();
        let monitor = Arc::new(Monitor::new(Arc::clone(&messaging), metrics, tasks));

        workers.spawn(jobs.run(Arc::clone(&monitor), workers.stop_token()));
        workers.spawn(Arc::clone(&self.databases).watch(workers.stop_token()));

        Ok(Operations {
            messaging,
            monitor,
            database: Arc::clone(database),
            probe: self.databases.relay.get_postgres_connection_pool().clone(),
            peers: self.settings.peer_urls.0.clone().into(),
            client: peer_client,
        })
    }

    fn start_relay(&self, workers: &mut Workers, prepared: &Prepared) -> StatusHandle {
        if !self.settings.outbox_relay_enabled {
            return StatusHandle::default();
        }

        let store = Arc::clone(&prepared.stores.relay);
        let relay = Relay::new(&prepared.database.outbox, store, Arc::clone(&self.broker))
            .options(self.settings.relay_options());
        let status = relay.status();
        workers.spawn(relay.run(workers.stop_token()));
        status
    }

    fn start_consumer(
        &self,
        workers: &mut Workers,
        prepared: &Prepared,
    ) -> anyhow::Result<StatusHandle> {
        let service = self.service;
        let store = Arc::clone(&prepared.stores.requests);
        let consumer = Consumer::new(service.name, store, Arc::clone(&self.broker))
            .witnesses(service.producers());
        let options = self.settings.consumer_options();
        let handlers = Handlers::new(
            consumer,
            options,
            &prepared.database,
            service.catalog.clone(),
        );

        // The handlers are checked against the catalog even where this replica handles no events.
        let consumer = (service.handlers)(handlers).into_consumer(service.consumed())?;
        if !self.settings.consumer_enabled {
            return Ok(StatusHandle::default());
        }

        let status = consumer.status();
        workers.spawn(consumer.run(workers.stop_token()));
        Ok(status)
    }
}

/// Shows the HTTP server as a task in the service's status.
struct ListenerStatus(Task);

impl ServerStatus for ListenerStatus {
    fn record_success(&self) {
        self.0.succeeded();
    }

    fn record_error(&self, step: &'static str, error: &dyn Display) {
        self.0.part(step).record_error(error);
    }
}
