//! The calls that send an upload to its service.

use std::time::Duration;

use axum::http::{Method, header};
use client::{
    ImportOption,
    records::{FieldError, FileOutline, ImportReport, media_type},
    remarks,
};
use reqwest::RequestBuilder;
use serde_json::json;
use uuid::Uuid;

use super::{choices::Choices, lists::MOST_SHOWN, uploads::Upload};
use crate::{
    api::{Got, pairs},
    trouble::Trouble,
    visit::Visit,
};

/// Just over the services' own limit.
const LONGEST: Duration = Duration::from_secs(16 * 60);

fn request(visit: &Visit, upload: &Upload, choices: &Choices, route: &str) -> Got<RequestBuilder> {
    let bytes = upload.bytes();
    let charset = Some(choices.charset.as_str()).filter(|charset| !charset.is_empty());
    let request = upload.kind.api(visit).request(
        Method::POST,
        &format!("{}/{route}", upload.kind.collection()),
    )?;
    Ok(request
        .timeout(LONGEST)
        .header(header::CONTENT_TYPE, media_type(&bytes, charset))
        .body(bytes))
}

pub async fn outline(visit: &Visit, upload: &Upload, choices: &Choices) -> Got<FileOutline> {
    let request = request(visit, upload, choices, "import/columns")?
        .query(&pairs(&json!({ "sheet": choices.sheet })));
    upload.kind.api(visit).read(request).await
}

/// The request that imports the rows. `switches` are the options of this call alone, such as a dry
/// run.
pub fn rows(
    visit: &Visit,
    upload: &Upload,
    choices: &Choices,
    run: Uuid,
    switches: &[ImportOption],
) -> Got<RequestBuilder> {
    let mut options = choices.list();
    options.retain(|option| !matches!(option, ImportOption::Charset(_)));
    let query: Vec<_> = options
        .iter()
        .chain(switches)
        .map(ImportOption::pair)
        .collect();
    Ok(request(visit, upload, choices, "import")?
        .query(&query)
        .header("x-correlation-id", run.to_string()))
}

fn shown<T>(mut list: Vec<T>) -> Vec<T> {
    list.truncate(MOST_SHOWN);
    list.shrink_to_fit();
    list
}

/// The report is kept, so it loses what no page shows.
pub async fn report(visit: &Visit, upload: &Upload, request: RequestBuilder) -> Got<ImportReport> {
    let report: ImportReport = upload.kind.api(visit).read(request).await?;
    Ok(ImportReport {
        errors: shown(remarks::fold(report.errors)),
        warnings: shown(remarks::fold(report.warnings)),
        missing: shown(report.missing),
        ..report
    })
}

pub struct DryRun {
    pub report: Got<ImportReport>,
    /// Why the service takes the file only with `force`.
    pub force_reason: Option<FieldError>,
}

pub async fn dry_run(visit: &Visit, upload: &Upload, choices: &Choices, run: Uuid) -> DryRun {
    let send = async |is_forced: bool| {
        let mut switches = vec![ImportOption::DryRun, ImportOption::SkipInvalid];
        switches.extend(is_forced.then_some(ImportOption::Force));
        report(visit, upload, rows(visit, upload, choices, run, &switches)?).await
    };
    match send(false).await {
        // The user is to see who they are before deciding, and only a forced dry run tells.
        Err(Trouble::Refused(refusal))
            if refusal.code == "force_required" && !refusal.errors.is_empty() =>
        {
            DryRun {
                report: send(true).await,
                force_reason: refusal.errors.into_iter().next(),
            }
        }
        report => DryRun {
            report,
            force_reason: None,
        },
    }
}
