//! Sending an upload to its service. That can take minutes, so it runs beside the pages that show how far it is.

use std::{sync::Arc, time::Duration};

use axum::http::{Method, StatusCode, header};
use client::records::{FileOutline, ImportReport, media_type};
use reqwest::RequestBuilder;
use serde_json::json;
use uuid::Uuid;

use super::uploads::{Check, Choices, Stage, Upload};
use crate::{
    api::{Got, pairs},
    trouble::Trouble,
    visit::Visit,
};

/// Just over the services' own limit.
const LONGEST: Duration = Duration::from_secs(16 * 60);
/// A small file is done within this, and needs no page of progress.
const MOMENT: Duration = Duration::from_millis(1500);

fn request(visit: &Visit, upload: &Upload, choices: &Choices, route: &str) -> Got<RequestBuilder> {
    let (bytes, charset) = (upload.bytes(), Some(choices.charset.as_str()).filter(|charset| !charset.is_empty()));
    let request = upload.kind.api(visit).request(Method::POST, &format!("{}/{route}", upload.kind.collection()))?;
    let request = request.query(&pairs(&json!({ "sheet": choices.sheet }))).timeout(LONGEST);
    Ok(request.header(header::CONTENT_TYPE, media_type(&bytes, charset)).body(bytes))
}

fn rows(
    visit: &Visit,
    upload: &Upload,
    choices: &Choices,
    run: Uuid,
    [dry_run, skip_invalid]: [bool; 2],
) -> Got<RequestBuilder> {
    let chosen = [("map", &choices.map), ("default", &choices.defaults)].into_iter();
    let chosen: Vec<_> = chosen
        .flat_map(|(option, pairs)| pairs.iter().map(move |(field, text)| (option, format!("{field}:{text}"))))
        .collect();
    let options = json!({ "dryRun": dry_run, "skipInvalid": skip_invalid, "dateOrder": choices.date_order });
    Ok(request(visit, upload, choices, "import")?
        .query(&chosen)
        .query(&pairs(&options))
        .header("x-correlation-id", run.to_string()))
}

/// Of two clicks, only the one that still finds the stage that it saw starts anything.
async fn start(upload: &Arc<Upload>, run: Uuid, is_real: bool, work: impl Future<Output = Stage> + Send + 'static) {
    let is_ours = upload.stage.send_if_modified(|stage| {
        let is_free =
            matches!(**stage, Stage::Checked(_)) || matches!(**stage, Stage::Working { run, .. } if run.is_nil());
        if is_free {
            *stage = Arc::new(Stage::Working { run, is_real });
        }
        is_free
    });
    if !is_ours {
        return;
    }
    let upload = Arc::clone(upload);
    let job = tokio::spawn(async move {
        let stage = tokio::spawn(work).await.unwrap_or_else(|error| {
            tracing::error!(%error, "an import's task failed");
            metrics::counter!("desk_failed_tasks_total").increment(1);
            let report =
                Err(Trouble::refusal(StatusCode::INTERNAL_SERVER_ERROR, "the desk failed; its log has the cause"));
            Stage::Checked(Box::new(Check { run, choices: Choices::default(), outline: None, report, setback: None }))
        });
        upload.stage.send_replace(Arc::new(stage));
    });
    // Its outcome is the upload's next stage, whether or not it comes in time.
    drop(tokio::time::timeout(MOMENT, job).await);
}

async fn dry_run(visit: &Visit, upload: &Upload, choices: &Choices, run: Uuid) -> Got<ImportReport> {
    upload.kind.api(visit).read(rows(visit, upload, choices, run, [true, true])?).await
}

pub async fn check(visit: &Visit, upload: &Arc<Upload>, mut choices: Choices) {
    let (visit, file, run) = (visit.clone(), Arc::clone(upload), Uuid::now_v7());
    let work = async move {
        let outline: Got<FileOutline> =
            async { file.kind.api(&visit).read(request(&visit, &file, &choices, "import/columns")?).await }.await;
        let report = match &outline {
            Ok(outline) => {
                // Another sheet or encoding may have other headers.
                choices.map.retain(|_, header| {
                    header.is_empty() || outline.headers.iter().any(|column| column.header == *header)
                });
                dry_run(&visit, &file, &choices, run).await
            }
            Err(trouble) => Err(trouble.clone()),
        };
        Stage::Checked(Box::new(Check { run, choices, outline: outline.ok(), report, setback: None }))
    };
    start(upload, run, false, work).await;
}

/// What an import would overwrite. New values are left out, since a generated number differs in each dry run.
fn effect(report: &ImportReport) -> impl PartialEq {
    let overwritten: Vec<_> = report.changes.iter().map(|change| (change.id, &change.field, &change.before)).collect();
    ([report.created, report.updated, report.skipped, report.change_count], overwritten)
}

async fn carry_out(visit: &Visit, upload: &Upload, check: &Check) -> Got<Stage> {
    let seen = check.report.as_ref().map_err(Trouble::clone)?;
    // After a lost answer the import may be in already, and its key then brings that answer again.
    if !matches!(check.setback, Some(Trouble::Down(_))) {
        let now = dry_run(visit, upload, &check.choices, check.run).await;
        if now.as_ref().ok().is_none_or(|now| effect(now) != effect(seen)) {
            let changed = "the stored records have changed since the last preview; look at this one, and confirm again";
            let setback = now.is_ok().then(|| Trouble::refusal(StatusCode::CONFLICT, changed));
            return Ok(Stage::Checked(Box::new(Check { run: Uuid::now_v7(), report: now, setback, ..check.clone() })));
        }
    }
    let request = rows(visit, upload, &check.choices, check.run, [false, seen.skipped > 0])?;
    let report = upload.kind.api(visit).read(request.header("idempotency-key", check.run.to_string())).await?;
    upload.forget_file();
    Ok(Stage::Imported(report))
}

/// It does what the preview showed, or nothing.
pub async fn import(visit: &Visit, upload: &Arc<Upload>, check: &Check) {
    let (visit, file, check, run) = (visit.clone(), Arc::clone(upload), check.clone(), check.run);
    let work = async move {
        let outcome = carry_out(&visit, &file, &check).await;
        outcome.unwrap_or_else(|trouble| Stage::Checked(Box::new(Check { setback: Some(trouble), ..check })))
    };
    start(upload, run, true, work).await;
}
