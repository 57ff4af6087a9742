//! Two replicas of each service, each behind proxies of its own, and the servers that they share.

use std::{
    ops::Range,
    process::Command,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use chrono::{DateTime, Utc};
use futures_util::future::try_join_all;
use service_host::INTEGRATION_SERVICE;
use system_tests::{ASSET, Api, Programs, Replica, System};
use test_support::{Proxy, wait_until};
use uuid::Uuid;

use crate::observer;

pub const CLAIM_TIMEOUT: Duration = Duration::from_secs(2);
pub const SETTLE_TIMEOUT: Duration = Duration::from_secs(180);

/// Notes each result that is written to a row which is in no claim. The claim's fence should leave
/// none.
const WATCH_THE_FENCE: &str = "
    CREATE TABLE unfenced_writes (event_id uuid);
    CREATE FUNCTION note_unfenced() RETURNS trigger LANGUAGE plpgsql AS
        'BEGIN
            INSERT INTO unfenced_writes
            SELECT NEW.event_id
            WHERE NOT outbox_in_flight() @> NEW.sequence;
            RETURN NULL;
        END';
    CREATE TRIGGER note_unfenced AFTER UPDATE OF status ON outbox_messages FOR EACH ROW
        WHEN (NEW.status IN ('Processed', 'Failed', 'DeadLettered'))
        EXECUTE FUNCTION note_unfenced()";

/// Holds a transaction at its commit, with its outbox row written and numbered.
const DELAY_LATE_COMMITS: &str = "
    CREATE FUNCTION commit_late() RETURNS trigger LANGUAGE plpgsql AS
        'BEGIN PERFORM pg_sleep(3); RETURN NULL; END';
    CREATE CONSTRAINT TRIGGER commit_late AFTER INSERT ON outbox_messages
        INITIALLY DEFERRED FOR EACH ROW
        WHEN (NEW.correlation_id LIKE 'late-%')
        EXECUTE FUNCTION commit_late()";

/// Fails the asset service's handler on the termination of anyone who is listed.
const FAIL_ON_LEAVERS: &str = "
    CREATE TABLE failing_leavers (id uuid);
    CREATE FUNCTION fail_on_leaver() RETURNS trigger LANGUAGE plpgsql AS
        'BEGIN
            IF NEW.id IN (SELECT id FROM failing_leavers) THEN
                RAISE ''a fault in the handler'';
            END IF;
            RETURN NULL;
        END';
    CREATE TRIGGER fail_on_leaver AFTER INSERT OR UPDATE ON holders FOR EACH ROW
        WHEN (NEW.is_terminated)
        EXECUTE FUNCTION fail_on_leaver()";

pub struct Node {
    pub replica: Replica,
    pub database: Proxy,
    pub broker: Proxy,
}

pub struct Cluster {
    /// Each service's two replicas are neighbours.
    pub nodes: Vec<Node>,
    pub system: System,
    /// When the broker lost its data.
    pub wipes: Vec<Range<DateTime<Utc>>>,
    /// The dead letters that an operator gave up at the asset service.
    pub discarded: Vec<Uuid>,
    /// Promises that were broken while a fault lasted.
    pub violations: Vec<String>,
}

/// Runs a step of `scripts/servers` on the servers that it started for this program.
pub async fn servers(step: &str) -> Result<()> {
    servers_with(step, &[]).await?;
    Ok(())
}

/// As [`servers`], and gives what the step printed.
pub async fn servers_with(step: &str, arguments: &[&str]) -> Result<String> {
    let folder = std::env::var("SERVERS_FOLDER").context("run scripts/chaos")?;
    let mut command = Command::new("scripts/servers");
    command.args([step, &folder]).args(arguments);

    // A pipe would stay open in the servers that the step leaves running.
    let output = tempfile::NamedTempFile::new()?;
    command.stdout(output.reopen()?);
    let status = tokio::task::spawn_blocking(move || command.status()).await??;
    ensure!(status.success(), "scripts/servers {step} failed");
    Ok(std::fs::read_to_string(output.path())?)
}

/// Writes a dump of a database that `pg_restore` reads.
pub async fn dump(database_url: &str, file: &str) -> Result<()> {
    let arguments = ["pg_dump", "--format=custom", "--file", file, database_url];
    servers_with("postgres-tool", &arguments).await?;
    Ok(())
}

impl Cluster {
    pub async fn start() -> Self {
        let mut system = System::integrated(Programs::Beside).await;
        // Shorter than the defaults, so that many more claims expire and many more markers go out
        // in a run.
        system
            .set("OUTBOX_CLAIM_TIMEOUT", &format!("{CLAIM_TIMEOUT:?}"))
            .set("RECONCILE_AFTER", "2s");
        system.set(
            "EXTRA_CONSUMERS",
            &format!("{}=#;{INTEGRATION_SERVICE}=#", observer::NAME),
        );
        system
            .set("WEBHOOK_RETRY_BASE", "100ms")
            .set("WEBHOOK_RETRY_MAX", "2s");
        let mut nodes = Vec::new();
        for service in (0..system.databases.len()).flat_map(|service| [service; 2]) {
            let db = &system.databases[service];
            let database = Proxy::to(&db.url).await;
            let broker = Proxy::to(&system.broker.url).await;
            db.execute(&format!(
                "ALTER DATABASE {} SET idle_in_transaction_session_timeout = '5s'",
                db.name
            ))
            .await;
            // The name tells the replicas' sessions from the checker's.
            let separator = if database.url.contains('?') { '&' } else { '?' };
            let named = format!("{}{separator}application_name=replica", database.url);
            system
                .set("DATABASE_URL", &named)
                .set("AMQP_URL", &broker.url);
            nodes.push(Node {
                replica: system.spawn_another(service).ready().await,
                database,
                broker,
            });
        }
        for db in &system.databases {
            db.execute(WATCH_THE_FENCE).await;
            db.execute(DELAY_LATE_COMMITS).await;
        }
        system.databases[ASSET].execute(FAIL_ON_LEAVERS).await;
        for node in &nodes {
            node.replica
                .wait_for("/diagnostics/outbox", "/relay/state", "Running")
                .await;
        }
        Self {
            nodes,
            system,
            wipes: Vec::new(),
            discarded: Vec::new(),
            violations: Vec::new(),
        }
    }

    /// The first replica of each service, or the second.
    pub fn side(&mut self, side: usize) -> impl Iterator<Item = &mut Replica> {
        self.nodes
            .iter_mut()
            .skip(side)
            .step_by(2)
            .map(|node| &mut node.replica)
    }

    pub async fn restart(&mut self, side: usize) -> Result<()> {
        let restart = async |replica: &mut Replica| {
            let ended = replica.end("TERM").await;
            ensure!(
                ended.success(),
                "a replica did not stop cleanly: {:?}",
                replica.log().lines().last()
            );
            replica.respawn();
            replica.wait_for_health("ready", 200).await;
            Ok(())
        };
        try_join_all(self.side(side).map(restart)).await?;
        Ok(())
    }

    pub fn apis(&self) -> Vec<Api> {
        self.nodes
            .iter()
            .map(|node| Api::clone(&node.replica))
            .collect()
    }

    pub async fn events(&self) -> i64 {
        self.system
            .outstanding()
            .await
            .iter()
            .map(|counts| counts.total)
            .sum()
    }

    /// Waits, under load, until every event that exists now is handled, and tells when that was.
    pub async fn catch_up(&self, deadline: Instant) -> Option<Instant> {
        let mut ends = Vec::new();
        for db in &self.system.databases {
            ends.push(
                db.column::<i64>("SELECT last_value FROM outbox_messages_sequence_seq")
                    .await[0],
            );
        }
        for (db, end) in self.system.databases.iter().zip(ends) {
            let behind = format!(
                "(
                     SELECT sequence FROM outbox_messages WHERE unsent
                     UNION ALL
                     SELECT lower(sequences) FROM outbox_awaited
                     UNION ALL
                     SELECT sequence
                     FROM outbox_deliveries
                     WHERE status IN ('Awaiting', 'DeadLettered')
                 ) open
                 WHERE sequence <= {end}"
            );
            if !until(deadline, async || db.count(&behind).await == 0).await {
                return None;
            }
        }
        Some(Instant::now())
    }

    pub async fn settle(&self, deadline: Instant) -> bool {
        until(deadline, async || self.system.is_settled().await).await
    }

    /// Waits until the checker's own connections work again after a crash.
    pub async fn reconnect(&self) {
        for db in &self.system.databases {
            let ask = async || sqlx::raw_sql("SELECT").execute(&db.pool).await.is_ok();
            wait_until("PostgreSQL", ask, |answers| *answers).await;
        }
    }
}

/// Polls until the condition holds, and tells whether it did before the deadline.
pub async fn until(deadline: Instant, holds: impl AsyncFn() -> bool) -> bool {
    while !holds().await {
        if Instant::now() > deadline {
            return false;
        }
        tokio::time::sleep(Duration::from_millis(200)).await;
    }
    true
}
