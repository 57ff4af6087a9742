//! The calls that send an upload to its service.

use std::time::Duration;

use api_types::{
    common::FieldError,
    imports::{FileOutline, ImportReport},
};
use axum::http::{Method, header};
use client::{ImportOption, field_errors, files::media_type};
use reqwest::RequestBuilder;
use serde_json::json;
use uuid::Uuid;

use super::{choices::Choices, lists::MAX_ROWS_SHOWN, uploads::Upload};
use crate::{
    api::{ApiResult, query_pairs},
    context::RequestContext,
    error::PageError,
};

/// For an import or an export. It is just over the services' own limit.
pub const FILE_TIMEOUT: Duration = Duration::from_secs(16 * 60);

fn file_request(
    context: &RequestContext,
    upload: &Upload,
    choices: &Choices,
    route: &str,
) -> ApiResult<RequestBuilder> {
    let bytes = upload.bytes();
    let charset = match choices.charset.as_str() {
        "" => None,
        charset => Some(charset),
    };

    let path = format!("{}/{route}", upload.kind.collection());
    let request = upload.kind.api(context).request(Method::POST, &path)?;
    Ok(request
        .timeout(FILE_TIMEOUT)
        .header(header::CONTENT_TYPE, media_type(&bytes, charset))
        .body(bytes))
}

/// The file's sheets and headers.
pub async fn outline(
    context: &RequestContext,
    upload: &Upload,
    choices: &Choices,
) -> ApiResult<FileOutline> {
    let query = json!({ "sheet": choices.sheet });
    let request =
        file_request(context, upload, choices, "import/columns")?.query(&query_pairs(&query));
    upload.kind.api(context).read(request).await
}

/// The request that imports the rows. `flags` are the options of this call alone, such as a dry
/// run.
pub fn import_request(
    context: &RequestContext,
    upload: &Upload,
    choices: &Choices,
    run_id: Uuid,
    flags: &[ImportOption],
) -> ApiResult<RequestBuilder> {
    // The charset is in the `Content-Type`, and not in the query.
    let mut options = choices.options();
    options.retain(|option| !matches!(option, ImportOption::Charset(_)));
    let query: Vec<_> = options
        .iter()
        .chain(flags)
        .map(ImportOption::pair)
        .collect();

    Ok(file_request(context, upload, choices, "import")?
        .query(&query)
        .header("x-correlation-id", run_id.to_string()))
}

fn shortened<T>(mut list: Vec<T>) -> Vec<T> {
    list.truncate(MAX_ROWS_SHOWN);
    list.shrink_to_fit();
    list
}

/// Sends an [`import_request`]. The report stays in memory, so it loses what no page shows.
pub async fn send_import(
    context: &RequestContext,
    upload: &Upload,
    request: RequestBuilder,
) -> ApiResult<ImportReport> {
    let report: ImportReport = upload.kind.api(context).read(request).await?;
    Ok(ImportReport {
        errors: shortened(field_errors::fold(report.errors)),
        warnings: shortened(field_errors::fold(report.warnings)),
        missing: report.missing.map(shortened),
        ignored_columns: Vec::new(),
        ..report
    })
}

pub struct DryRun {
    pub report: ApiResult<ImportReport>,

    /// Why the service takes the file only with `force`.
    pub force_reason: Option<FieldError>,
}

pub async fn dry_run(
    context: &RequestContext,
    upload: &Upload,
    choices: &Choices,
    run_id: Uuid,
) -> DryRun {
    let send = async |flags: &[ImportOption]| {
        let request = import_request(context, upload, choices, run_id, flags)?;
        send_import(context, upload, request).await
    };

    let mut flags = vec![ImportOption::DryRun, ImportOption::SkipInvalid];
    match send(&flags).await {
        // The user must see who would leave before deciding, and only a forced dry run tells.
        Err(PageError::Refused(refusal))
            if refusal.code == "force_required" && !refusal.errors.is_empty() =>
        {
            flags.push(ImportOption::Force);
            DryRun {
                report: send(&flags).await,
                force_reason: refusal.errors.into_iter().next(),
            }
        }
        report => DryRun {
            report,
            force_reason: None,
        },
    }
}
