//! `import` and `export`.

use std::{
    cell::Cell,
    fs::File,
    io::{Read, Write},
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use clap::{Args, ValueEnum};
use indicatif::HumanBytes;
use reqwest::{Method, header::CONTENT_TYPE};
use serde_json::Value;

use crate::{
    Exit,
    client::{Connection, Refusal, Service, is_busy},
    output::{Output, items, table, text},
    progress,
};

const MAX_BYTES: u64 = 50 * 1024 * 1024;
/// A service that is busy with another import is done with it within this time.
const LONGEST_IMPORT: Duration = Duration::from_secs(15 * 60);
const BUSY_PAUSE: Duration = Duration::from_secs(2);
const RETRY_PAUSE: Duration = Duration::from_millis(500);

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Kind {
    Employees,
    Assets,
}

impl Kind {
    fn service_and_collection(self) -> (&'static str, &'static str) {
        if self == Self::Employees { ("employee", "employees") } else { ("asset", "assets") }
    }
}

#[derive(Args)]
pub struct Import {
    kind: Kind,
    /// A CSV file, or - for standard input
    file: PathBuf,
    /// Report what would happen, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Import the good rows and list the bad ones, instead of refusing the file
    #[arg(long)]
    skip_invalid: bool,
    /// For dates such as 03/04/2026, where the file does not show which comes first
    #[arg(long, value_parser = ["dmy", "mdy"])]
    date_order: Option<String>,
    /// The file's encoding, such as windows-1252, if it is not UTF-8 and has no BOM
    #[arg(long)]
    charset: Option<String>,
    /// How long to wait, without progress, for the asset service to hear of new employees
    #[arg(long, default_value = "1m", value_parser = humantime::parse_duration)]
    wait: Duration,
}

impl Import {
    pub async fn run(self, connection: &Connection, output: Output) -> Result<Exit> {
        let bytes = self.read().with_context(|| format!("cannot import {}", self.file.display()))?;
        let service = connection.service(self.kind.service_and_collection().0)?;
        if self.kind == Kind::Assets {
            self.wait_for_holders(&service, &connection.service("employee")?, &bytes).await;
        }
        let words =
            || format!("Importing {} of {}", HumanBytes(bytes.len() as u64), self.kind.service_and_collection().1);
        match progress::during(words, self.upload(&service, &bytes, self.dry_run, self.skip_invalid)).await {
            Ok(report) => {
                output.print(&report, || self.describe(&report));
                Ok(Exit::Fine)
            }
            Err(error) => {
                if let Some(Refusal { problem, .. }) =
                    error.downcast_ref().filter(|refusal: &&Refusal| refusal.problem["errors"].is_array())
                {
                    output.print(problem, || format!("{}Nothing was imported.", errors(problem)));
                    return Ok(Exit::Attention);
                }
                Err(error)
            }
        }
    }

    fn read(&self) -> Result<Vec<u8>> {
        let source: Box<dyn Read> =
            if self.file == Path::new("-") { Box::new(std::io::stdin()) } else { Box::new(File::open(&self.file)?) };
        let mut bytes = Vec::new();
        ensure!(
            source.take(MAX_BYTES + 1).read_to_end(&mut bytes)? as u64 <= MAX_BYTES,
            "it is over the limit of 50 MiB"
        );
        Ok(bytes)
    }

    async fn upload(&self, service: &Service, bytes: &[u8], dry_run: bool, skip_invalid: bool) -> Result<Value> {
        let kind = self.charset.as_ref().map_or("text/csv".into(), |charset| format!("text/csv; charset={charset}"));
        let request = service.request(Method::POST, &["api", self.kind.service_and_collection().1, "import"]);
        let request = request
            .query(&[("dryRun", dry_run), ("skipInvalid", skip_invalid)])
            .query(&[("dateOrder", &self.date_order)]);
        let (request, started) = (request.header(CONTENT_TYPE, kind).body(bytes.to_vec()), Instant::now());
        loop {
            match service.json(request.try_clone().context("the file cannot be sent")?).await {
                Err(error) if is_busy(&error) && started.elapsed() < LONGEST_IMPORT => {
                    tokio::time::sleep(BUSY_PAUSE).await
                }
                answer => return answer,
            }
        }
    }

    /// Repeats a dry run while it names unknown holders whose news may still be on its way.
    async fn wait_for_holders(&self, assets: &Service, employees: &Service, bytes: &[u8]) {
        let unknown = Cell::new(usize::MAX);
        let waiting = async {
            let mut last_progress = Instant::now();
            loop {
                let has_all_news = has_told_assets(employees).await;
                let report = self.upload(assets, bytes, true, true).await.unwrap_or_default();
                let rows = items(&report["errors"]).filter(|error| error["code"] == "unknown_employee").count();
                if rows < unknown.replace(rows) {
                    last_progress = Instant::now();
                }
                if rows == 0 || has_all_news || last_progress.elapsed() >= self.wait {
                    return;
                }
                tokio::time::sleep(RETRY_PAUSE).await;
            }
        };
        let words = || match unknown.get() {
            usize::MAX => "Checking the holders".into(),
            rows => format!("Waiting for the asset service to hear of the holders in {rows} rows"),
        };
        progress::during(words, waiting).await;
    }

    fn describe(&self, report: &Value) -> String {
        let counts =
            ["created", "updated", "unchanged", "skipped"].map(|outcome| format!("{} {outcome}", report[outcome]));
        let ignored: Vec<_> = items(&report["ignoredColumns"]).map(text).collect();
        let ignored =
            if ignored.is_empty() { String::new() } else { format!("Ignored columns: {}\n", ignored.join(", ")) };
        format!("{}{ignored}{}{}", errors(report), if self.dry_run { "Dry run: " } else { "" }, counts.join(", "))
    }
}

/// False also where the token may not read the diagnostics.
async fn has_told_assets(employees: &Service) -> bool {
    employees.get(&["diagnostics", "outbox"], &[]).await.is_ok_and(|outbox| {
        let is_behind = |backlog: &Value| backlog["consumer"] == "asset-service" && backlog["awaiting"] != 0;
        outbox["oldestUnsentAgeSeconds"].is_null() && !items(&outbox["consumers"]).any(is_behind)
    })
}

fn errors(answer: &Value) -> String {
    let row = |error: &Value| {
        [text(&error["row"]), text(error.get("column").unwrap_or(&error["field"])), text(&error["message"])]
    };
    let rows: Vec<_> = items(&answer["errors"]).map(row).collect();
    if rows.is_empty() { String::new() } else { table(["ROW", "COLUMN", "PROBLEM"], rows) + "\n" }
}

#[derive(Args)]
pub struct Export {
    kind: Kind,
    /// Where to write; standard output if absent
    file: Option<PathBuf>,
}

impl Export {
    pub async fn run(self, connection: &Connection) -> Result<Exit> {
        let Some(path) = self.file.as_ref().filter(|path| *path != Path::new("-")) else {
            return self.download(connection, &mut std::io::stdout()).await.map(|()| Exit::Fine);
        };
        // A transfer that breaks off must not replace a whole file with half of one.
        let cannot_write = || format!("cannot write {}", path.display());
        let mut draft = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path)).with_context(cannot_write)?;
        self.download(connection, &mut draft).await?;
        draft.persist(path).with_context(cannot_write)?;
        Ok(Exit::Fine)
    }

    async fn download(&self, connection: &Connection, target: &mut impl Write) -> Result<()> {
        let (name, collection) = self.kind.service_and_collection();
        let (service, written) = (connection.service(name)?, Cell::new(0));
        let mut response = service.send(service.request(Method::GET, &["api", collection, "export"])).await?;
        progress::during(|| format!("Exported {} of {collection}", HumanBytes(written.get())), async {
            while let Some(chunk) = response.chunk().await.context("the export broke off")? {
                target.write_all(&chunk)?;
                written.update(|bytes| bytes + chunk.len() as u64);
            }
            Ok(target.flush()?)
        })
        .await
    }
}
