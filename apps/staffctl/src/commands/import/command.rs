//! Uploads a file, and shows the import's progress and its report.
//!
//! A file of assets names employees as holders. If those were imported a moment ago, the asset
//! service may not have heard of them yet, so the upload first waits for their events.

use std::{
    cell::Cell,
    fs::File,
    io::Read,
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use api_types::{
    diagnostics::OutboxOverview,
    imports::{DateOrder, ImportOptions, ImportProgress, ImportReport, MAX_FILE_BYTES},
};
use clap::Args;
use client::{ErrorKind, ImportOption, Service, field_errors, files::media_type};
use indicatif::{HumanBytes, HumanCount};
use reqwest::{Method, RequestBuilder, header::CONTENT_TYPE};
use tokio::time::sleep;
use uuid::Uuid;

use super::report;
use crate::{
    connection::Connection,
    exit::Exit,
    kind::{Kind, name_and_value},
    output::Output,
    progress,
    with_json::WithJson,
};

/// A service that is busy with another import is done with it within this time.
const BUSY_TIMEOUT: Duration = Duration::from_secs(15 * 60);
const BUSY_RETRY_DELAY: Duration = Duration::from_secs(2);
const POLL_INTERVAL: Duration = Duration::from_millis(500);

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
    #[arg(long, value_parser = parse_value_mapping, value_name = "FIELD:FROM=TO")]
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

/// The word in the file may hold any character, so the text is split at its first colon and its
/// last equals sign.
fn parse_value_mapping(text: &str) -> Result<ImportOption, &'static str> {
    let expected = "expected a field, a colon, the word in the file, an equals sign \
                    and the word to read it as";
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

/// The row counts of a running import.
#[derive(Clone, Copy)]
struct RowCounts {
    done: u64,
    total: u64,
}

impl Import {
    pub async fn run(self, connection: &Connection, output: Output) -> Result<Exit> {
        let file = self
            .read()
            .with_context(|| format!("cannot import {}", self.file.display()))?;
        let service = connection.service(self.kind.service())?;
        if self.kind == Kind::Assets {
            let employees = connection.service("employee")?;
            self.wait_for_holders(&service, &employees, &file).await;
        }

        let imported = match self.upload_with_progress(&service, &file).await {
            Ok(imported) => imported,
            Err(error) => return report_refusal(error, output),
        };
        output.print(&imported, || report::describe(&imported, self.options()));

        let taken = imported.created + imported.updated + imported.unchanged;
        if taken == 0 && imported.skipped > 0 {
            return Ok(Exit::Attention);
        }
        Ok(Exit::Success)
    }

    fn read(&self) -> Result<Vec<u8>> {
        let source: Box<dyn Read> = if self.file == Path::new("-") {
            Box::new(std::io::stdin())
        } else {
            Box::new(File::open(&self.file)?)
        };

        let mut bytes = Vec::new();
        source
            .take(MAX_FILE_BYTES as u64 + 1)
            .read_to_end(&mut bytes)?;
        ensure!(
            bytes.len() <= MAX_FILE_BYTES,
            "it is over the limit of 50 MiB"
        );
        Ok(bytes)
    }

    fn options(&self) -> ImportOptions {
        ImportOptions {
            dry_run: self.dry_run,
            skip_invalid: self.skip_invalid,
            sync: self.sync,
            force: self.force,
            date_order: self.date_order.as_deref().map(date_order),
        }
    }

    /// The parameters that say where in the file each field is.
    fn layout(&self) -> Vec<(&'static str, String)> {
        let mut options = self.map_value.clone();
        for (field, header) in self.map.iter().cloned() {
            options.push(ImportOption::Map { field, header });
        }
        for (field, value) in self.default.iter().cloned() {
            options.push(ImportOption::Default { field, value });
        }
        if let Some(sheet) = &self.sheet {
            options.push(ImportOption::Sheet(sheet.clone()));
        }
        options.iter().map(ImportOption::pair).collect()
    }

    fn request(&self, service: &Service, file: &[u8], options: ImportOptions) -> RequestBuilder {
        service
            .request(Method::POST, &["api", self.kind.collection(), "import"])
            .query(&options)
            .query(&self.layout())
            .header(CONTENT_TYPE, media_type(file, self.charset.as_deref()))
            .body(file.to_vec())
    }

    async fn upload_with_progress(
        &self,
        service: &Service,
        file: &[u8],
    ) -> Result<WithJson<ImportReport>> {
        let correlation_id = Uuid::now_v7().to_string();
        let collection = self.kind.collection();
        let counts = Cell::new(None);

        let poll_counts = async {
            loop {
                sleep(POLL_INTERVAL).await;
                // If another replica answers, or another import is running, the last counts stand.
                if let Some(latest) = fetch_counts(service, collection, &correlation_id).await {
                    counts.set(Some(latest));
                }
            }
        };
        let message = || match counts.get() {
            Some(RowCounts { done, total }) => format!(
                "Importing {collection}: {} of {} rows",
                HumanCount(done),
                HumanCount(total)
            ),
            None => format!(
                "Reading the rows in {} of {collection}",
                HumanBytes(file.len() as u64)
            ),
        };

        let request = self
            .request(service, file, self.options())
            .header("x-correlation-id", &correlation_id);
        tokio::select! {
            answer = progress::during(message, upload(service, request)) => answer,
            never = poll_counts => never,
        }
    }

    /// Repeats a dry run while it names unknown holders whose events may still be on their way.
    async fn wait_for_holders(&self, assets: &Service, employees: &Service, file: &[u8]) {
        let options = ImportOptions {
            dry_run: true,
            skip_invalid: true,
            ..self.options()
        };
        let message = Cell::new("Checking the holders");

        let waiting = async {
            let mut last_progress = Instant::now();
            let mut fewest_faults = usize::MAX;
            loop {
                let is_up_to_date = is_asset_service_up_to_date(employees).await;
                // The real upload will meet the same error, and report it.
                let Ok(dry_run) = upload(assets, self.request(assets, file, options)).await else {
                    return;
                };

                // The lists may be cut short, so only their counts show progress.
                let faults = dry_run.error_count + dry_run.warning_count;
                if faults < fewest_faults {
                    last_progress = Instant::now();
                    fewest_faults = faults;
                }
                let has_stalled = last_progress.elapsed() >= self.wait;
                if !may_lack_holders(&dry_run) || is_up_to_date || has_stalled {
                    return;
                }

                message.set("Waiting for the asset service to hear of the holders");
                sleep(POLL_INTERVAL).await;
            }
        };
        progress::during(|| message.get().to_owned(), waiting).await;
    }
}

/// clap has checked the name.
fn date_order(name: &str) -> DateOrder {
    match name {
        "dmy" => DateOrder::Dmy,
        "mdy" => DateOrder::Mdy,
        _ => DateOrder::Ymd,
    }
}

/// Sends the file, again and again while the service is busy with another import.
async fn upload(service: &Service, request: RequestBuilder) -> Result<WithJson<ImportReport>> {
    let started = Instant::now();
    loop {
        let attempt = request.try_clone().context("the file cannot be sent")?;
        match service.execute_json(attempt).await {
            Err(error) if error.kind() == ErrorKind::Busy && started.elapsed() < BUSY_TIMEOUT => {
                sleep(BUSY_RETRY_DELAY).await;
            }
            answer => return Ok(answer?),
        }
    }
}

/// Prints the errors of a file that was refused. Any other failure is passed on.
fn report_refusal(error: anyhow::Error, output: Output) -> Result<Exit> {
    if let Some(refusal) = error.downcast_ref().and_then(client::Error::refusal)
        && let Some(problem) = &refusal.problem
        && !problem.errors.is_empty()
    {
        output.print(&refusal.body, || report::describe_refusal(problem));
        return Ok(Exit::Attention);
    }
    Err(error)
}

/// `None` unless the service runs the import with this correlation id, and has read its file.
async fn fetch_counts(
    service: &Service,
    collection: &str,
    correlation_id: &str,
) -> Option<RowCounts> {
    let path = ["api", collection, "import"];
    let progress: ImportProgress = service.get_json(&path).await.ok()?;
    if progress.correlation_id? != correlation_id || progress.rows == 0 {
        return None;
    }
    Some(RowCounts {
        done: progress.done as u64,
        total: progress.rows as u64,
    })
}

fn may_lack_holders(dry_run: &ImportReport) -> bool {
    let has_unlisted_errors = dry_run.error_count > field_errors::total(&dry_run.errors);
    let mut listed = dry_run.errors.iter().chain(&dry_run.warnings);
    has_unlisted_errors || listed.any(|error| error.has_code("unknown_employee"))
}

/// Whether the asset service has handled all of the employee service's events. It is also false if
/// the token may not read the diagnostics.
async fn is_asset_service_up_to_date(employees: &Service) -> bool {
    let path = ["diagnostics", "outbox"];
    let Ok(OutboxOverview { summary, .. }) = employees.get_json(&path).await else {
        return false;
    };
    let owes_receipts = summary
        .consumers
        .iter()
        .any(|backlog| backlog.consumer == "asset-service" && backlog.awaiting != 0);
    summary.oldest_unsent_age_seconds.is_none() && !owes_receipts
}
