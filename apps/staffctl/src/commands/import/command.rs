//! `import`.

use std::{
    cell::Cell,
    fs::File,
    io::Read,
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use clap::Args;
use client::{
    ImportOption, Refusal, Service, is_busy,
    records::{MAX_FILE_BYTES, media_type},
    remarks,
};
use indicatif::{HumanBytes, HumanCount};
use reqwest::{Method, header::CONTENT_TYPE};
use serde_json::Value;
use uuid::Uuid;

use crate::{
    Exit,
    connection::Connection,
    import_report,
    kind::{Kind, name_and_value},
    output::{Output, items},
    progress,
};

/// A service that is busy with another import is done with it within this time.
const LONGEST_IMPORT: Duration = Duration::from_secs(15 * 60);
const BUSY_PAUSE: Duration = Duration::from_secs(2);
const RETRY_PAUSE: Duration = Duration::from_millis(500);

#[derive(Args)]
pub struct Import {
    kind: Kind,
    /// A CSV file or an xlsx workbook, or - for standard input
    file: PathBuf,
    /// Show what would change, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Import the good rows and list the bad ones, instead of refusing the file
    #[arg(long)]
    skip_invalid: bool,
    /// For employees: the file is the truth about employment. A blank last day cancels a
    /// termination, a later start rehires, and Inactive terminates. People whom the file lacks are
    /// listed, and left alone
    #[arg(long)]
    sync: bool,
    /// Let --sync terminate, or reinstate, more than five people and over a tenth of the staff
    #[arg(long)]
    force: bool,
    /// Read a field from that column, as in tag='Serial number' or custom.Size='Shoe size'. May be
    /// repeated
    #[arg(long, value_parser = name_and_value, value_name = "FIELD=HEADER")]
    map: Vec<(String, String)>,
    /// Read a word in a column as another, as in status:'In stock'=Available. With no TO, as a
    /// blank. May be repeated
    #[arg(long, value_parser = word_for_word, value_name = "FIELD:FROM=TO")]
    map_value: Vec<ImportOption>,
    /// A value for new records with no such cell, as in category=Laptop. May be repeated
    #[arg(long, value_parser = name_and_value, value_name = "FIELD=VALUE")]
    default: Vec<(String, String)>,
    /// A workbook's sheet, if not the first that is visible
    #[arg(long, value_name = "NAME")]
    sheet: Option<String>,
    /// For dates such as 03/04/26, where the file does not show what comes first
    #[arg(long, value_parser = ["dmy", "mdy", "ymd"])]
    date_order: Option<String>,
    /// The file's encoding, such as windows-1252, if it is not UTF-8 and has no BOM
    #[arg(long)]
    charset: Option<String>,
    /// How long to wait, without progress, for the asset service to hear of new employees
    #[arg(long, default_value = "1m", value_parser = humantime::parse_duration)]
    wait: Duration,
}

/// The word in the file may hold any sign, so the text is split at its first colon and its last
/// equals sign.
fn word_for_word(text: &str) -> Result<ImportOption, &'static str> {
    let expected = "expected a field, a colon, the word in the file, an equals sign and the word to read it as";
    let (field, words) = text.split_once(':').ok_or(expected)?;
    let (from, to) = words.rsplit_once('=').ok_or(expected)?;
    // The service splits at the last colon.
    if to.contains(':') {
        return Err("the word after the equals sign cannot hold a colon");
    }
    Ok(ImportOption::MapValue {
        field: field.into(),
        from: from.into(),
        to: to.into(),
    })
}

impl Import {
    pub async fn run(self, connection: &Connection, output: Output) -> Result<Exit> {
        let bytes = self
            .read()
            .with_context(|| format!("cannot import {}", self.file.display()))?;
        let service = connection.service(self.kind.service())?;
        if self.kind == Kind::Assets {
            self.wait_for_holders(&service, &connection.service("employee")?, &bytes)
                .await;
        }
        match self.upload_with_progress(&service, &bytes).await {
            Ok(report) => {
                output.print(&report, || import_report::describe(&report, self.dry_run));
                let took_none = ["created", "updated", "unchanged"]
                    .iter()
                    .all(|outcome| report[outcome] == 0);
                Ok(if took_none && report["skipped"] != 0 {
                    Exit::Attention
                } else {
                    Exit::Fine
                })
            }
            Err(error) => {
                if let Some(Refusal { problem, .. }) = error
                    .downcast_ref()
                    .filter(|refusal: &&Refusal| refusal.problem["errors"].is_array())
                {
                    output.print(problem, || import_report::refused(problem));
                    return Ok(Exit::Attention);
                }
                Err(error)
            }
        }
    }

    fn read(&self) -> Result<Vec<u8>> {
        let source: Box<dyn Read> = if self.file == Path::new("-") {
            Box::new(std::io::stdin())
        } else {
            Box::new(File::open(&self.file)?)
        };
        let mut bytes = Vec::new();
        ensure!(
            source
                .take(MAX_FILE_BYTES as u64 + 1)
                .read_to_end(&mut bytes)?
                <= MAX_FILE_BYTES,
            "it is over the limit of 50 MiB"
        );
        Ok(bytes)
    }

    async fn upload_with_progress(&self, service: &Service, bytes: &[u8]) -> Result<Value> {
        let id = Uuid::now_v7().to_string();
        let collection = self.kind.collection();
        let counts = Cell::new(None);
        // Another replica may answer, or another import be running; the last counts then stand.
        let watch = async {
            loop {
                tokio::time::sleep(RETRY_PAUSE).await;
                let progress = service
                    .get(&["api", collection, "import"], &[])
                    .await
                    .unwrap_or_default();
                if progress["correlationId"] == id.as_str() && progress["rows"] != 0 {
                    counts.set(progress["done"].as_u64().zip(progress["rows"].as_u64()));
                }
            }
        };
        let words = || match counts.get() {
            Some((done, rows)) => format!(
                "Importing {collection}: {} of {} rows",
                HumanCount(done),
                HumanCount(rows)
            ),
            None => format!(
                "Reading the rows in {} of {collection}",
                HumanBytes(bytes.len() as u64)
            ),
        };
        let upload = progress::during(
            words,
            self.upload(service, bytes, [self.dry_run, self.skip_invalid], Some(&id)),
        );
        tokio::select! {
            answer = upload => answer,
            never = watch => never,
        }
    }

    /// The parameters that are the same in every call.
    fn query(&self) -> Vec<(&'static str, String)> {
        let mut options = self.map_value.clone();
        options.extend(
            self.map
                .iter()
                .cloned()
                .map(|(field, header)| ImportOption::Map { field, header }),
        );
        options.extend(
            self.default
                .iter()
                .cloned()
                .map(|(field, value)| ImportOption::Default { field, value }),
        );
        options.extend(self.sheet.clone().map(ImportOption::Sheet));
        options.extend(self.date_order.clone().map(ImportOption::DateOrder));
        options.extend(self.sync.then_some(ImportOption::Sync));
        options.extend(self.force.then_some(ImportOption::Force));
        options.iter().map(ImportOption::pair).collect()
    }

    async fn upload(
        &self,
        service: &Service,
        bytes: &[u8],
        [dry_run, skip_invalid]: [bool; 2],
        id: Option<&str>,
    ) -> Result<Value> {
        let kind = media_type(bytes, self.charset.as_deref());
        let request = service.request(Method::POST, &["api", self.kind.collection(), "import"]);
        let request = id.into_iter().fold(request, |request, id| {
            request.header("x-correlation-id", id)
        });
        let request = request
            .query(&[("dryRun", dry_run), ("skipInvalid", skip_invalid)])
            .query(&self.query());
        let request = request.header(CONTENT_TYPE, kind).body(bytes.to_vec());
        let started = Instant::now();
        loop {
            match service
                .json(request.try_clone().context("the file cannot be sent")?)
                .await
            {
                Err(error) if is_busy(&error) && started.elapsed() < LONGEST_IMPORT => {
                    tokio::time::sleep(BUSY_PAUSE).await
                }
                answer => return answer,
            }
        }
    }

    /// Repeats a dry run while it names unknown holders whose news may still be on its way.
    async fn wait_for_holders(&self, assets: &Service, employees: &Service, bytes: &[u8]) {
        let is_waiting = Cell::new(false);
        let waiting = async {
            let mut last_progress = Instant::now();
            let mut fewest_remarks = u64::MAX;
            loop {
                let has_all_news = has_told_assets(employees).await;
                let report = self
                    .upload(assets, bytes, [true, true], None)
                    .await
                    .unwrap_or_default();
                // The lists may be cut short, so only their counts show progress.
                let [errors, warnings] = ["errorCount", "warningCount"]
                    .map(|count| report[count].as_u64().unwrap_or_default());
                if errors + warnings < fewest_remarks {
                    (last_progress, fewest_remarks) = (Instant::now(), errors + warnings);
                }
                let mut listed = items(&report["errors"]).chain(items(&report["warnings"]));
                let has_unlisted_errors =
                    errors > remarks::total(&import_report::folded(&report["errors"]));
                let may_lack_holders = has_unlisted_errors
                    || listed.any(|remark| remark["code"] == "unknown_employee");
                if !may_lack_holders || has_all_news || last_progress.elapsed() >= self.wait {
                    return;
                }
                is_waiting.set(true);
                tokio::time::sleep(RETRY_PAUSE).await;
            }
        };
        let words = || {
            let doing = if is_waiting.get() {
                "Waiting for the asset service to hear of"
            } else {
                "Checking"
            };
            format!("{doing} the holders")
        };
        progress::during(words, waiting).await;
    }
}

/// False also where the token may not read the diagnostics.
async fn has_told_assets(employees: &Service) -> bool {
    employees
        .get(&["diagnostics", "outbox"], &[])
        .await
        .is_ok_and(|outbox| {
            let is_behind = |backlog: &Value| {
                backlog["consumer"] == "asset-service" && backlog["awaiting"] != 0
            };
            outbox["oldestUnsentAgeSeconds"].is_null()
                && !items(&outbox["consumers"]).any(is_behind)
        })
}
