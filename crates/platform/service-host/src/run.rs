//! A service's life: start, wait for the database, serve, and stop in order.

use std::{ffi::OsString, process::ExitCode, sync::Arc};

use operations::{Messaging, Monitor, Operations, Republisher};
use shared_kernel::{CancellationToken, Consumer, Relay, StatusHandle, postgres::Healer};
use tokio::{task::JoinSet, time::timeout};
use unit_of_work::{Database, WorkingKey};
use web::App;

use crate::{
    background::{Background, OwnSettings},
    broker, cleaning,
    data_key::DataKeys,
    database::Databases,
    front_door::FrontDoor,
    handlers::Handlers,
    jobs::Jobs,
    process::{self, SHUTDOWN_GRACE, check_health, on_signal},
    producers::Producers,
    router::router,
    scheduler::Scheduler,
    service::Service,
    settings::{Settings, Task},
    telemetry::Telemetry,
};

/// Beside the pool: the relay's connections, the broker's, calls to peers, and the runtime's own.
const OTHER_FILES: u32 = 96;
/// A pooled connection takes three, and five where `sslrootcert` is set.
const FILES_PER_CONNECTION: u32 = 5;

type Start = Box<dyn FnOnce(&mut Background) -> anyhow::Result<()>>;

#[derive(clap::Args)]
struct NoMore {}

impl Service {
    /// Runs the service with these command-line arguments until SIGTERM or Ctrl-C.
    pub fn run(self, arguments: impl IntoIterator<Item = OsString>) -> ExitCode {
        let (settings, NoMore {}) = Settings::read(self.name, self.about, self.port, arguments);
        self.run_on(settings, Box::new(|_| Ok(())))
    }

    /// As [`run`](Self::run), for a service that has settings of its own.
    pub fn run_with<Own: OwnSettings>(
        self,
        arguments: impl IntoIterator<Item = OsString>,
    ) -> ExitCode {
        let (settings, own) = Settings::read::<Own>(self.name, self.about, self.port, arguments);
        self.run_on(settings, Box::new(|background| own.start(background)))
    }

    fn run_on(self, settings: Settings, start: Start) -> ExitCode {
        let telemetry = || Telemetry::start(self.name, &settings);
        process::run(telemetry, async |telemetry| match settings.task {
            Some(Task::Health) => check_health(settings.http_addr).await,
            None => self.serve(settings.clone(), start, telemetry).await,
        })
    }

    async fn serve(
        &self,
        settings: Settings,
        start: Start,
        telemetry: &Telemetry,
    ) -> anyhow::Result<()> {
        let databases = Databases::new(&settings)?;
        // Peers are called with the caller's token, which a proxy for the internet must not see.
        let client = reqwest::Client::builder()
            .no_proxy()
            .redirect(reqwest::redirect::Policy::none())
            .build()?;
        let authenticator = settings
            .tokens
            .authenticator()?
            .trusting(settings.cors_origins.clone());
        let parse_keys = || DataKeys::parse(settings.data_key.as_deref(), settings.is_open);
        let data_keys = self.needs_data_key().then(parse_keys).transpose()?;
        let broker = broker::from_settings(&settings)?;
        let stop = on_signal()?;
        let other_files = OTHER_FILES + FILES_PER_CONNECTION * settings.database_pool_size;
        let door = FrontDoor::listen(
            settings.http_addr,
            settings.tokens.hosts()?,
            other_files,
            stop.clone(),
        )
        .await?;
        let preparing = databases.prepare(self.migrations, |waiting_for| door.say(waiting_for));
        let Some((store, relay_store)) = stop.run_until_cancelled(preparing).await.transpose()?
        else {
            return Ok(());
        };

        let outbox = self.outbox(&settings.extra_consumers);
        let database = Arc::new(Database {
            pool: databases.requests.clone(),
            outbox: outbox.clone(),
            zone: settings.time_zone,
            key: WorkingKey::default(),
        });
        let background = CancellationToken::new();
        let mut tasks = JoinSet::new();
        let producers = Producers {
            consumer: self.name,
            broker: Arc::clone(&broker),
        };
        let mut own = Background::new(Scheduler(Arc::clone(&database)), producers, stop.clone());
        if let Some(data_keys) = data_keys {
            data_keys.start(&mut own);
        }
        start(&mut own)?;
        let preparations = databases.following_the_primary(own.run_preparations());
        let Some(()) = stop.run_until_cancelled(preparations).await.transpose()? else {
            return Ok(());
        };
        let consumer = Consumer::new(self.name, Arc::clone(&store), Arc::clone(&broker))
            .witnesses(self.producers());
        let handlers = Handlers::new(
            consumer,
            settings.consumer_options(),
            &database,
            self.catalog.clone(),
        );
        let handlers = (self.handlers)(handlers);
        let cleaning =
            databases.following_the_primary(cleaning::run(handlers.cleanings.clone(), &mut own));
        let Some(()) = stop.run_until_cancelled(cleaning).await.transpose()? else {
            return Ok(());
        };
        let (own_tasks, own_work): (Vec<_>, Vec<_>) = own.work.drain(..).unzip();
        own_work
            .into_iter()
            .for_each(|work| drop(tasks.spawn(work)));
        let mut relay_status = StatusHandle::default();
        let mut consumer_status = StatusHandle::default();
        if settings.outbox_relay_enabled {
            let relay = Relay::new(&outbox, relay_store, Arc::clone(&broker))
                .options(settings.relay_options());
            relay_status = relay.status();
            tasks.spawn(relay.run(background.clone()));
        }
        let (consumer, recovery, expiry) = handlers.into_parts(self.consumed())?;
        if settings.consumer_enabled {
            consumer_status = consumer.status();
            tasks.spawn(consumer.run(background.clone()));
        }
        let republisher = Republisher::new(recovery, &database);
        let healer = Healer::new(&outbox, Arc::clone(&store))
            .witnesses(self.producers())
            .restater(republisher.clone());
        let healing = healer.task();
        tasks.spawn(healer.run(background.clone()));
        let messaging = Arc::new(Messaging {
            service: self.name,
            services: self.parties(),
            outbox,
            store: Arc::clone(&store),
            republisher,
            broker,
            relay_status,
            consumer_status,
            reconcile_after: settings.reconcile_after,
        });
        let jobs = Jobs {
            database: Arc::clone(&database),
            store,
            scheduled: self
                .scheduled
                .map(|step| (step, shared_kernel::Task::new("scheduler"))),
            retention: shared_kernel::Task::new("retention"),
            outbox_retention: settings.outbox_retention,
            inbox_retention: settings.inbox_retention,
            expiry: expiry.zip(Some(settings.candidate_retention).filter(|age| !age.is_zero())),
        };
        let watch = databases.primary.task.clone();
        let others = jobs
            .tasks()
            .chain([
                healing,
                watch.clone(),
                databases.clock.task.clone(),
                door.task.clone(),
            ])
            .chain(telemetry.task());
        let others = others.chain(own_tasks).collect();
        let monitor = Arc::new(Monitor::new(
            Arc::clone(&messaging),
            telemetry.metrics.clone(),
            others,
        ));
        tasks.spawn(jobs.run(Arc::clone(&monitor), background.clone()));
        let probe = databases.relay.get_postgres_connection_pool().clone();
        let watching = background.clone();
        tasks.spawn(async move {
            let watches =
                async { tokio::join!(databases.primary.watch(), databases.clock.watch()) };
            watching.run_until_cancelled(watches).await;
        });

        let peers = settings.peer_urls.0.into();
        let operations = Operations {
            messaging,
            monitor,
            database: Arc::clone(&database),
            probe,
            peers,
            client,
        };
        door.open(router(
            self,
            App::new(self.access, database, authenticator, watch),
            operations,
            own,
            &settings.cors_origins,
        ));
        tracing::info!(address = %settings.http_addr, "listening");
        let failed = tokio::select! {
            biased;
            () = stop.cancelled() => false,
            // A service whose relay has died must not look healthy.
            _ = tasks.join_next() => true,
        };
        tracing::info!("stopping");
        stop.cancel();
        door.close(SHUTDOWN_GRACE).await;
        background.cancel();
        if timeout(SHUTDOWN_GRACE, async {
            while tasks.join_next().await.is_some() {}
        })
        .await
        .is_err()
        {
            tracing::warn!(
                "stopping with background work unfinished; another replica, or the next start, takes it up"
            );
        }
        anyhow::ensure!(!failed, "a background task ended unexpectedly");
        Ok(())
    }
}
