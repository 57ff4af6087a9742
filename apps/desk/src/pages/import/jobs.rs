//! Checking an upload, and importing it.
//!
//! Either can take minutes, so it runs as a task of its own, whose result becomes the upload's next
//! [`Stage`]. The request that starts a job waits only a moment for it. If the job takes longer,
//! the upload's page shows its progress.

use std::{sync::Arc, time::Duration};

use api_types::imports::{FieldChange, FileOutline, ImportReport};
use axum::http::StatusCode;
use client::ImportOption;
use tokio::task::JoinError;
use uuid::Uuid;

use super::{
    calls::{self, DryRun},
    choices::Choices,
    preset::{Digest, Preset},
    stage::{JobKind, Preview, Stage},
    uploads::Upload,
};
use crate::{api::ApiResult, context::RequestContext, error::PageError};

/// A small file is done within this time, and then needs no page of progress.
const QUICK_JOB_WAIT: Duration = Duration::from_millis(1500);

/// Does nothing if the upload has a job already.
async fn start(
    upload: &Arc<Upload>,
    run_id: Uuid,
    job: JobKind,
    work: impl Future<Output = Stage> + Send + 'static,
) {
    if !upload.begin_job(run_id, job) {
        return;
    }

    // The work has an inner task, so that even a panic ends the stage `Working`.
    let upload = Arc::clone(upload);
    let task = tokio::spawn(async move {
        let stage = match tokio::spawn(work).await {
            Ok(stage) => stage,
            Err(error) => panicked(run_id, &error),
        };
        upload.finish_job(stage);
    });

    // The task goes on after the timeout.
    let _ = tokio::time::timeout(QUICK_JOB_WAIT, task).await;
}

fn panicked(run_id: Uuid, error: &JoinError) -> Stage {
    tracing::error!(%error, "an import's task failed");
    metrics::counter!("desk_failed_tasks_total").increment(1);

    let detail = "the desk failed; its log has the cause";
    let page_error = PageError::refusal(StatusCode::INTERNAL_SERVER_ERROR, detail);
    Preview::failed(run_id, Choices::default(), page_error).into()
}

/// What a job's task owns.
struct Job {
    context: RequestContext,
    upload: Arc<Upload>,
    run_id: Uuid,
}

impl Job {
    fn new(context: &RequestContext, upload: &Arc<Upload>, run_id: Uuid) -> Self {
        Self {
            context: context.clone(),
            upload: Arc::clone(upload),
            run_id,
        }
    }

    async fn outline(&self, choices: &Choices) -> ApiResult<FileOutline> {
        calls::outline(&self.context, &self.upload, choices).await
    }

    async fn dry_run(&self, choices: &Choices) -> DryRun {
        calls::dry_run(&self.context, &self.upload, choices, self.run_id).await
    }

    async fn preview(&self, choices: Choices, outline: ApiResult<FileOutline>) -> Preview {
        let outline = match outline {
            Ok(outline) => outline,
            Err(error) => return Preview::failed(self.run_id, choices, error),
        };
        let dry_run = self.dry_run(&choices).await;
        Preview {
            run_id: self.run_id,
            choices,
            applied_preset: None,
            outline: Some(outline),
            report: dry_run.report,
            force_reason: dry_run.force_reason,
            import_error: None,
        }
    }

    /// Uses the first of the `presets` that is for the file's headers, if there is one.
    async fn first_preview(&self, presets: &[Preset]) -> Preview {
        let default_outline = self.outline(&Choices::default()).await;
        for preset in presets {
            let opening = preset.opening_choices(&self.upload.bytes());
            let outline = if opening == Choices::default() {
                default_outline.clone()
            } else {
                self.outline(&opening).await
            };
            if let Ok(outline) = outline
                && let Some(choices) = preset.choices_for(&outline, opening)
            {
                return self.preview_with_preset(preset, choices, outline).await;
            }
        }

        self.preview(Choices::default(), default_outline).await
    }

    /// A preset has only the digest of a remedy that may hold a name. So a first preview must offer
    /// that remedy again, and a second one is made with it.
    async fn preview_with_preset(
        &self,
        preset: &Preset,
        mut choices: Choices,
        outline: FileOutline,
    ) -> Preview {
        let mut preview = self.preview(choices.clone(), Ok(outline.clone())).await;
        for remedy in preview.messages().flat_map(|message| &message.remedies) {
            if let Some(option) = ImportOption::parse(remedy)
                && preset.has_remedy(&option)
            {
                choices.add(option);
            }
        }

        if choices != preview.choices {
            preview = self.preview(choices, Ok(outline)).await;
        }

        if preview.choices != Choices::default() {
            preview.applied_preset = Some(preset.headers);
        }

        preview
    }

    async fn import(&self, confirmed: &Preview) -> ApiResult<Stage> {
        let seen = confirmed.report.as_ref().map_err(PageError::clone)?;

        // If the file is in already, a dry run would differ. The idempotency key then brings the
        // lost answer again.
        if !confirmed.may_be_imported() {
            let dry_run = self.dry_run(&confirmed.choices).await;
            let is_unchanged = dry_run
                .report
                .as_ref()
                .is_ok_and(|current| has_same_effect(current, seen));
            if !is_unchanged {
                return Ok(outdated(confirmed, dry_run));
            }
        }

        let mut flags = Vec::new();
        if seen.error_count > 0 {
            flags.push(ImportOption::SkipInvalid);
        }

        if confirmed.force_reason.is_some() {
            flags.push(ImportOption::Force);
        }

        let request = calls::import_request(
            &self.context,
            &self.upload,
            &confirmed.choices,
            self.run_id,
            &flags,
        )?
        .header("idempotency-key", self.run_id.to_string());

        match calls::send_import(&self.context, &self.upload, request).await {
            Ok(report) => {
                self.upload.drop_file();
                Ok(Stage::Imported(Box::new(report)))
            }
            // The dry run had no such refusal, so a record has changed just now.
            Err(error) if error.has_code("invalid_rows") || error.has_code("force_required") => {
                let dry_run = self.dry_run(&confirmed.choices).await;
                Ok(outdated(confirmed, dry_run))
            }
            Err(error) => Err(error),
        }
    }
}

/// Whether two dry runs would overwrite the same things. New values are not compared, since a
/// generated number differs in each run.
fn has_same_effect(current: &ImportReport, seen: &ImportReport) -> bool {
    let current_changes = current.changes.as_deref().unwrap_or_default();
    let seen_changes = seen.changes.as_deref().unwrap_or_default();
    let is_same_change = |(current, seen): (&FieldChange, &FieldChange)| {
        current.id == seen.id
            && current.field == seen.field
            && current.before == seen.before
            && current.effective_on == seen.effective_on
    };

    current.created == seen.created
        && current.updated == seen.updated
        && current.skipped == seen.skipped
        && current.planned == seen.planned
        && current.change_count == seen.change_count
        && current_changes.len() == seen_changes.len()
        && current_changes.iter().zip(seen_changes).all(is_same_change)
}

/// The preview that replaces one which no longer holds.
fn outdated(confirmed: &Preview, dry_run: DryRun) -> Stage {
    let detail = "the stored records have changed since the last preview; look at this one, and \
        confirm again";
    let import_error = dry_run
        .report
        .is_ok()
        .then(|| PageError::refusal(StatusCode::CONFLICT, detail));
    Stage::from(Preview {
        run_id: Uuid::now_v7(),
        report: dry_run.report,
        force_reason: dry_run.force_reason,
        import_error,
        ..confirmed.clone()
    })
}

/// Checks a new upload, with the first of the `presets` that is for its headers.
pub async fn check_first(context: &RequestContext, upload: &Arc<Upload>, presets: Vec<Preset>) {
    let run_id = Uuid::now_v7();
    let job = Job::new(context, upload, run_id);
    let work = async move { job.first_preview(&presets).await.into() };
    start(upload, run_id, JobKind::Check, work).await;
}

/// Checks an upload with other choices. The new [`Preview`] gets `applied_preset` and
/// `import_error` as they are.
pub async fn check_again(
    context: &RequestContext,
    upload: &Arc<Upload>,
    mut choices: Choices,
    applied_preset: Option<Digest>,
    import_error: Option<PageError>,
) {
    let run_id = Uuid::now_v7();
    let job = Job::new(context, upload, run_id);
    let work = async move {
        let outline = job.outline(&choices).await;
        // Another sheet or encoding may have other headers.
        if let Ok(outline) = &outline {
            choices.map.retain(|_, header| {
                let mut columns = outline.headers.iter();
                header.is_empty() || columns.any(|column| column.header == *header)
            });
        }

        let mut preview = job.preview(choices, outline).await;
        preview.applied_preset = applied_preset;
        preview.import_error = import_error;
        preview.into()
    };

    start(upload, run_id, JobKind::Check, work).await;
}

/// Does what the preview showed, or nothing. If the preview needs `force`, the user must have
/// confirmed that.
pub async fn import(context: &RequestContext, upload: &Arc<Upload>, preview: &Preview) {
    let job = Job::new(context, upload, preview.run_id);
    let mut confirmed = preview.clone();
    let work = async move {
        match job.import(&confirmed).await {
            Ok(stage) => stage,
            Err(error) => {
                confirmed.import_error = Some(error);
                confirmed.into()
            }
        }
    };

    start(upload, preview.run_id, JobKind::Import, work).await;
}
