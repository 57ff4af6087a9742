//! One installation: three databases, a corner of the broker, and the settings that its replicas share.

use std::{collections::BTreeMap, path::PathBuf, process::Command};

use futures_util::future::join_all;
use tempfile::TempDir;
use test_support::{TestBroker, TestDatabase, free_port, wait_for};

use crate::Replica;

pub const EMPLOYEE: usize = 0;
pub const RECRUITMENT: usize = 1;
pub const ASSET: usize = 2;
pub const SERVICES: [&str; 3] = ["employee-service", "recruitment-service", "asset-service"];
const URL_SETTINGS: [&str; 3] = ["EMPLOYEE_URL", "RECRUITMENT_URL", "ASSET_URL"];

pub enum Programs {
    Launcher(PathBuf),
    /// The real binaries, in the folder of the program that is running.
    Beside,
}

pub struct System {
    pub databases: [TestDatabase; 3],
    pub broker: TestBroker,
    pub folder: TempDir,
    programs: Programs,
    ports: [u16; 3],
    settings: BTreeMap<String, String>,
}

impl System {
    pub async fn new(programs: Programs) -> Self {
        let (one, two, three) = tokio::join!(TestDatabase::create(), TestDatabase::create(), TestDatabase::create());
        let broker = TestBroker::create("staff.events", &[&SERVICES[..], &["payroll"]].concat()).await;
        let (ports, folder) = ([(); 3].map(|()| free_port()), TempDir::new().expect("a temporary folder"));
        let urls = ports.map(|port| format!("http://127.0.0.1:{port}"));
        let settings = [
            ("AUTH_MODE", "open"),
            ("AMQP_URL", &broker.url),
            ("AMQP_PREFIX", &broker.prefix),
            ("PEER_URLS", &urls.join(",")),
        ]
        .into_iter()
        .chain(URL_SETTINGS.into_iter().zip(urls.iter().map(String::as_str)))
        .map(|(name, value)| (name.to_owned(), value.to_owned()))
        .collect();
        Self { databases: [one, two, three], broker, folder, programs, ports, settings }
    }

    /// Changes a setting for the processes that start from now on.
    pub fn set(&mut self, name: &str, value: &str) -> &mut Self {
        self.settings.insert(name.into(), value.into());
        self
    }

    /// One of the four programs, with the settings and none of the caller's own.
    pub fn command(&self, program: &str) -> Command {
        let mut command = match &self.programs {
            Programs::Launcher(launcher) => Command::new(launcher),
            Programs::Beside => Command::new(std::env::current_exe().expect("a path").with_file_name(program)),
        };
        let database = SERVICES.iter().position(|name| *name == program).map(|service| &self.databases[service].url);
        let trusted_roots = std::env::var_os("SSL_CERT_FILE").map(|file| ("SSL_CERT_FILE", file));
        command.args(matches!(self.programs, Programs::Launcher(_)).then_some(program)).env_clear().envs(trusted_roots);
        command.envs(database.map(|url| ("DATABASE_URL", url))).envs(&self.settings);
        command
    }

    fn spawn_on(&self, service: usize, port: u16) -> Replica {
        Replica::spawn(
            self.command(SERVICES[service]),
            port,
            self.folder.path().join(format!("{}-{port}.log", SERVICES[service])),
        )
    }

    /// The replica that peers and `staffctl` call.
    pub fn spawn(&self, service: usize) -> Replica {
        self.spawn_on(service, self.ports[service])
    }

    pub fn spawn_another(&self, service: usize) -> Replica {
        self.spawn_on(service, free_port())
    }

    pub async fn start(&self, service: usize) -> Replica {
        self.spawn(service).ready().await
    }

    pub async fn start_all(&self) -> [Replica; 3] {
        tokio::join!(self.start(EMPLOYEE), self.start(RECRUITMENT), self.start(ASSET)).into()
    }

    /// For each service: its unsent events, its missing receipts, and all its events.
    pub async fn outstanding(&self) -> [[i64; 3]; 3] {
        let sql = "SELECT ARRAY[count(*) FILTER (WHERE status NOT IN ('Processed', 'Discarded')),
            (SELECT count(*) FROM outbox_deliveries WHERE status <> 'Handled'), count(*)] FROM outbox_messages";
        let of = async |service: usize| self.databases[service].column(sql).await[0];
        [of(EMPLOYEE).await, of(RECRUITMENT).await, of(ASSET).await]
    }

    /// Whether every event is handled. It looks twice, since a handler may stage one where it has just looked.
    pub async fn is_settled(&self) -> bool {
        let first = self.outstanding().await;
        first.iter().all(|counts| counts[..2] == [0, 0]) && first == self.outstanding().await
    }

    pub async fn settle(&self) {
        let unsent =
            "SELECT (to_jsonb(m) - 'payload_json')::text FROM outbox_messages m WHERE status <> 'Processed' LIMIT 3";
        let look = async || {
            if self.is_settled().await {
                return None;
            }
            let rows: Vec<Vec<String>> = join_all(self.databases.iter().map(|db| db.column(unsent))).await;
            Some((self.outstanding().await, rows))
        };
        wait_for(None, look).await;
    }
}
