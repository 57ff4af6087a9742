//! A stopped installation as files: each database's SQL, the messages in its queues, and its
//! snapshot.

use std::{fs, path::Path, process::Command};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use shared_kernel::{
    RabbitMq,
    adapter::{Broker, Queue},
};
use system_tests::{INTEGRATION, Programs, System, listed};

use crate::snapshot::Snapshot;

const SNAPSHOT: &str = "snapshot.json";
const QUEUES: &str = "queues.json";
/// Older versions of psql and of the server refuse these lines.
const NOT_PORTABLE: [&str; 3] = ["\\restrict", "\\unrestrict", "SET transaction_timeout"];

#[derive(Serialize, Deserialize)]
struct Queued {
    queue: String,
    kind: String,
    body: Value,
}

fn sql_file(service: usize) -> String {
    format!("{}.sql", listed(service).name)
}

fn queues(system: &System) -> Vec<Queue> {
    let names = system
        .services()
        .into_iter()
        .map(|service| listed(service).name);
    names
        .flat_map(|name| [Queue::events(name, Vec::new()), Queue::receipts(name)])
        .collect()
}

async fn postgres_tool(program: &str, arguments: &[&str]) -> Result<String> {
    let folder = std::env::var("POSTGRES_BIN").context("run scripts/check-upgrade")?;
    let mut command = Command::new(Path::new(&folder).join(program));
    command.args(arguments);
    let output = tokio::task::spawn_blocking(move || command.output()).await??;
    ensure!(
        output.status.success(),
        "{program}: {}",
        String::from_utf8_lossy(&output.stderr)
    );
    Ok(String::from_utf8(output.stdout)?)
}

/// It empties the system's queues.
pub async fn write(system: &System, snapshot: &Snapshot, folder: &Path) -> Result<()> {
    fs::create_dir_all(folder)?;
    for (service, db) in system.databases.iter().enumerate() {
        let sql = postgres_tool("pg_dump", &["--no-owner", "--no-privileges", &db.url]).await?;
        let portable = sql
            .split_inclusive('\n')
            .filter(|line| !NOT_PORTABLE.iter().any(|start| line.starts_with(start)));
        fs::write(folder.join(sql_file(service)), portable.collect::<String>())?;
    }
    let mut queued = Vec::new();
    for queue in queues(system) {
        for message in system.broker.drain(&queue.name).await {
            let kind = message
                .properties
                .kind()
                .as_ref()
                .context("a message with no type")?
                .to_string();
            queued.push(Queued {
                queue: queue.name.clone(),
                kind,
                body: message.body,
            });
        }
    }
    fs::write(folder.join(QUEUES), serde_json::to_vec_pretty(&queued)?)?;
    Ok(fs::write(
        folder.join(SNAPSHOT),
        serde_json::to_vec_pretty(snapshot)?,
    )?)
}

pub async fn read(folder: &Path) -> Result<(System, Snapshot)> {
    let mut system = if folder.join(sql_file(INTEGRATION)).exists() {
        System::integrated(Programs::Beside).await
    } else {
        System::new(Programs::Beside).await
    };
    // The dump grows older, and nothing in it may expire.
    for setting in ["OUTBOX_RETENTION", "INBOX_RETENTION", "FEED_RETENTION"] {
        system.set(setting, "0");
    }
    for (service, db) in system.databases.iter().enumerate() {
        let file = format!("--file={}", folder.join(sql_file(service)).display());
        postgres_tool(
            "psql",
            &[
                "--no-psqlrc",
                "--single-transaction",
                "--set=ON_ERROR_STOP=1",
                &file,
                &db.url,
            ],
        )
        .await?;
        db.execute("UPDATE idempotency_keys SET created_at_utc = now()")
            .await;
    }

    RabbitMq::new(&system.broker.url, "staff.events")?
        .prefix(&system.broker.prefix)
        .declare(&queues(&system))
        .await?;
    let queued: Vec<Queued> = serde_json::from_slice(&fs::read(folder.join(QUEUES))?)?;
    for run in queued.chunk_by(|one, next| (&one.queue, &one.kind) == (&next.queue, &next.kind)) {
        system
            .broker
            .send(
                &run[0].queue,
                &run[0].kind,
                run.iter().map(|message| message.body.to_string()),
            )
            .await;
    }
    Ok((
        system,
        serde_json::from_slice(&fs::read(folder.join(SNAPSHOT))?)?,
    ))
}
