//! One installation: a database for each service, a prefix on the broker, and the settings that its
//! replicas share.

use std::{collections::BTreeMap, process::Command};

use futures_util::future::join_all;
use tempfile::TempDir;
use test_support::{TestBroker, TestDatabase, free_port, wait_for};

use crate::{
    programs::Programs,
    replica::Replica,
    services::{INTEGRATION, SERVICES, every_service, listed},
};

/// How far one service's events have come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OutboxCounts {
    pub unsent: i64,
    pub missing_receipts: i64,
    pub total: i64,
}

pub struct System {
    /// In the order of [`SERVICES`].
    pub databases: Vec<TestDatabase>,
    pub broker: TestBroker,
    pub folder: TempDir,
    /// The build of the processes that start from now on.
    pub programs: Programs,
    ports: Vec<u16>,
    settings: BTreeMap<String, String>,
}

impl System {
    /// Every system's, unless a test sets another or [takes it away](Self::unset).
    pub const DATA_KEY: &str = "the-data-key-of-every-test-system";

    pub async fn new(programs: Programs) -> Self {
        Self::of(SERVICES.len(), programs).await
    }

    /// With the integration service, which may send webhooks to 127.0.0.1.
    pub async fn integrated(programs: Programs) -> Self {
        let mut system = Self::of(INTEGRATION + 1, programs).await;
        system
            .set("EXTRA_CONSUMERS", "integration-service=#")
            .set("WEBHOOK_ALLOWED_NETWORKS", "127.0.0.1/32");
        system
    }

    async fn of(services: usize, programs: Programs) -> Self {
        let databases = join_all((0..services).map(|_| TestDatabase::create())).await;
        let parties: Vec<_> = every_service()
            .take(services)
            .map(|listed| listed.name)
            .chain(["payroll"])
            .collect();
        let broker = TestBroker::create("staff.events", &parties).await;
        let ports: Vec<_> = (0..services).map(|_| free_port()).collect();
        let urls: Vec<_> = ports
            .iter()
            .map(|port| format!("http://127.0.0.1:{port}"))
            .collect();
        let shared_settings = [
            ("AUTH_MODE", "open"),
            ("DATA_KEY", Self::DATA_KEY),
            ("AMQP_URL", &broker.url),
            ("AMQP_PREFIX", &broker.prefix),
            ("PEER_URLS", &urls.join(",")),
        ];
        let mut settings = BTreeMap::new();
        for (name, value) in shared_settings {
            settings.insert(name.to_owned(), value.to_owned());
        }
        for (listed, url) in every_service().zip(urls) {
            settings.insert(listed.url_setting(), url);
        }

        Self {
            databases,
            broker,
            folder: TempDir::new().expect("a temporary folder"),
            programs,
            ports,
            settings,
        }
    }

    /// The indexes into [`SERVICES`] of those that it has a database for.
    pub fn services(&self) -> Vec<usize> {
        (0..self.databases.len()).collect()
    }

    /// Changes a setting for the processes that start from now on.
    pub fn set(&mut self, name: &str, value: &str) -> &mut Self {
        self.settings.insert(name.into(), value.into());
        self
    }

    /// Takes a setting away from the processes that start from now on.
    pub fn unset(&mut self, name: &str) -> &mut Self {
        self.settings.remove(name);
        self
    }

    /// A service or `staffctl`, with the settings.
    pub fn command(&self, program: &str) -> Command {
        let mut command = self.programs.command(program);
        if let Some(service) = every_service().position(|listed| listed.name == program) {
            command.env("DATABASE_URL", &self.databases[service].url);
        }
        command.envs(&self.settings);
        command
    }

    fn spawn_on(&self, service: usize, port: u16, settings: &[(&str, &str)]) -> Replica {
        let name = listed(service).name;
        let mut command = self.command(name);
        command.envs(settings.iter().copied());
        Replica::spawn(
            command,
            port,
            self.folder.path().join(format!("{name}-{port}.log")),
        )
    }

    /// The replica that peers and `staffctl` call.
    pub fn spawn(&self, service: usize) -> Replica {
        self.spawn_with(service, &[])
    }

    /// As [`spawn`](Self::spawn), with settings for this process alone.
    pub fn spawn_with(&self, service: usize, settings: &[(&str, &str)]) -> Replica {
        self.spawn_on(service, self.ports[service], settings)
    }

    /// The desk, which calls the replicas of [`spawn`](Self::spawn).
    pub async fn desk(&self, settings: &[(&str, &str)]) -> Replica {
        let port = free_port();
        let mut command = self.command("desk");
        command
            .env("PUBLIC_URL", format!("http://127.0.0.1:{port}"))
            .envs(settings.iter().copied());
        Replica::spawn(
            command,
            port,
            self.folder.path().join(format!("desk-{port}.log")),
        )
        .ready()
        .await
    }

    pub fn spawn_another(&self, service: usize) -> Replica {
        self.spawn_on(service, free_port(), &[])
    }

    pub async fn start(&self, service: usize) -> Replica {
        self.spawn(service).ready().await
    }

    /// All but the integration service.
    pub async fn start_all(&self) -> [Replica; SERVICES.len()] {
        let mut replicas = std::array::from_fn(|service| self.spawn(service));
        join_all(
            replicas
                .iter_mut()
                .map(|replica| replica.wait_for_health("ready", 200)),
        )
        .await;
        replicas
    }

    /// In the order of the services.
    pub async fn outstanding(&self) -> Vec<OutboxCounts> {
        let sql = "
            SELECT ARRAY[
                count(*) FILTER (WHERE status NOT IN ('Processed', 'Discarded')),
                (SELECT awaiting_receipt FROM outbox_summary(0))
                    + (SELECT count(*) FROM outbox_deliveries WHERE status = 'DeadLettered'),
                count(*)
            ]
            FROM outbox_messages";
        let rows = join_all(self.databases.iter().map(|db| db.column::<[i64; 3]>(sql))).await;
        rows.concat()
            .into_iter()
            .map(|[unsent, missing_receipts, total]| OutboxCounts {
                unsent,
                missing_receipts,
                total,
            })
            .collect()
    }

    /// Whether every event is handled. It looks twice, since a handler may stage one where it has
    /// just looked.
    pub async fn is_settled(&self) -> bool {
        let first = self.outstanding().await;
        let is_done = |counts: &OutboxCounts| counts.unsent == 0 && counts.missing_receipts == 0;
        first.iter().all(is_done) && first == self.outstanding().await
    }

    /// Waits until all has settled, and each service has since compared its records with each of
    /// its witnesses.
    pub async fn compare_notes(&self) {
        self.settle().await;
        let now = self.databases[0]
            .column::<String>("SELECT now()::text")
            .await
            .remove(0);
        let behind = format!("outbox_links WHERE coalesce(agreed_at, 'epoch') < '{now}'");
        for db in &self.databases {
            wait_for((0, true), async || {
                (db.count(&behind).await, db.count("outbox_links").await > 0)
            })
            .await;
        }
    }

    /// Waits until every event is handled.
    pub async fn settle(&self) {
        // These rows are shown if the wait fails.
        let unfinished = "
            (SELECT (to_jsonb(message) - 'payload_json')::text
             FROM outbox_messages message
             WHERE status <> 'Processed'
             LIMIT 3)
            UNION ALL
            (SELECT to_jsonb(delivery)::text
             FROM outbox_deliveries delivery
             WHERE status IN ('Awaiting', 'DeadLettered')
             LIMIT 3)";
        let poll = async || {
            if self.is_settled().await {
                return None;
            }
            let queries = self
                .databases
                .iter()
                .map(|db| db.column::<String>(unfinished));
            let rows = join_all(queries).await;
            Some((self.outstanding().await, rows))
        };
        wait_for(None, poll).await;
    }
}
