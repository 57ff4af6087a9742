//! Checking an upload, and importing it. That can take minutes, so it runs beside the pages that
//! show how far it is.

use std::{sync::Arc, time::Duration};

use axum::http::StatusCode;
use client::{
    ImportOption,
    records::{FileOutline, ImportReport},
};
use uuid::Uuid;

use super::{
    calls::{self, DryRun},
    choices::Choices,
    recipe::{Digest, Recipe},
    uploads::{Check, Stage, Upload},
};
use crate::{api::Got, trouble::Trouble, visit::Visit};

/// A small file is done within this, and needs no page of progress.
const MOMENT: Duration = Duration::from_millis(1500);

/// Of two clicks, only the one that still finds the stage that it saw starts anything.
async fn start(
    upload: &Arc<Upload>,
    run: Uuid,
    is_real: bool,
    work: impl Future<Output = Stage> + Send + 'static,
) {
    let is_ours = upload.stage.send_if_modified(|stage| {
        let is_free = matches!(**stage, Stage::Checked(_))
            || matches!(**stage, Stage::Working { run, .. } if run.is_nil());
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
            let trouble = Trouble::refusal(
                StatusCode::INTERNAL_SERVER_ERROR,
                "the desk failed; its log has the cause",
            );
            Stage::Checked(Box::new(Check::failed(run, Choices::default(), trouble)))
        });
        upload.reach(stage);
    });
    // Its outcome is the upload's next stage, whether or not it comes in time.
    drop(tokio::time::timeout(MOMENT, job).await);
}

async fn preview(
    visit: &Visit,
    upload: &Upload,
    run: Uuid,
    choices: Choices,
    outline: Got<FileOutline>,
) -> Check {
    match outline {
        Err(trouble) => Check::failed(run, choices, trouble),
        Ok(outline) => {
            let DryRun {
                report,
                force_reason,
            } = calls::dry_run(visit, upload, &choices, run).await;
            Check {
                run,
                choices,
                recalled: None,
                outline: Some(outline),
                report,
                force_reason,
                setback: None,
            }
        }
    }
}

/// A recipe has only a digest of a word that may be a name, so a first preview must show the word.
async fn preview_by_recipe(
    visit: &Visit,
    upload: &Upload,
    run: Uuid,
    recipe: &Recipe,
    mut choices: Choices,
    outline: FileOutline,
) -> Check {
    let mut check = preview(visit, upload, run, choices.clone(), Ok(outline.clone())).await;
    let offered = check
        .remarks()
        .flat_map(|remark| &remark.remedies)
        .filter_map(|remedy| ImportOption::parse(remedy));
    for remedy in offered.filter(|remedy| recipe.has_remedy(remedy)) {
        choices.add(remedy);
    }
    if choices != check.choices {
        check = preview(visit, upload, run, choices, Ok(outline)).await;
    }
    let recalled = (check.choices != Choices::default()).then_some(recipe.headers);
    Check { recalled, ..check }
}

async fn first_preview(visit: &Visit, upload: &Upload, run: Uuid, recipes: &[Recipe]) -> Check {
    let plain = calls::outline(visit, upload, &Choices::default()).await;
    for recipe in recipes {
        let opening = recipe.opening(&upload.bytes());
        let outline = if opening == Choices::default() {
            plain.clone()
        } else {
            calls::outline(visit, upload, &opening).await
        };
        if let Ok(outline) = outline
            && let Some(choices) = recipe.choices_for(&outline, opening)
        {
            return preview_by_recipe(visit, upload, run, recipe, choices, outline).await;
        }
    }
    preview(visit, upload, run, Choices::default(), plain).await
}

/// Checks a new upload, with the first of the `recipes` that is for its headers.
pub async fn check_first(visit: &Visit, upload: &Arc<Upload>, recipes: Vec<Recipe>) {
    let visit = visit.clone();
    let file = Arc::clone(upload);
    let run = Uuid::now_v7();
    let work =
        async move { Stage::Checked(Box::new(first_preview(&visit, &file, run, &recipes).await)) };
    start(upload, run, false, work).await;
}

/// `recalled` and `setback` are passed on to the new [`Check`].
pub async fn check_again(
    visit: &Visit,
    upload: &Arc<Upload>,
    mut choices: Choices,
    recalled: Option<Digest>,
    setback: Option<Trouble>,
) {
    let visit = visit.clone();
    let file = Arc::clone(upload);
    let run = Uuid::now_v7();
    let work = async move {
        let outline = calls::outline(&visit, &file, &choices).await;
        if let Ok(outline) = &outline {
            // Another sheet or encoding may have other headers.
            choices.map.retain(|_, header| {
                header.is_empty()
                    || outline
                        .headers
                        .iter()
                        .any(|column| column.header == *header)
            });
        }
        Stage::Checked(Box::new(Check {
            recalled,
            setback,
            ..preview(&visit, &file, run, choices, outline).await
        }))
    };
    start(upload, run, false, work).await;
}

/// What an import would overwrite. New values are left out, since a generated number differs in
/// each dry run.
fn effect(report: &ImportReport) -> impl PartialEq {
    let overwritten: Vec<_> = report
        .changes
        .iter()
        .map(|change| {
            (
                change.id,
                &change.field,
                &change.before,
                change.effective_on,
            )
        })
        .collect();
    (
        [
            report.created,
            report.updated,
            report.skipped,
            report.planned,
            report.change_count,
        ],
        overwritten,
    )
}

fn overtaken(
    check: &Check,
    DryRun {
        report,
        force_reason,
    }: DryRun,
) -> Stage {
    let changed = "the stored records have changed since the last preview; look at this one, and confirm again";
    let setback = report
        .is_ok()
        .then(|| Trouble::refusal(StatusCode::CONFLICT, changed));
    Stage::Checked(Box::new(Check {
        run: Uuid::now_v7(),
        report,
        force_reason,
        setback,
        ..check.clone()
    }))
}

async fn carry_out(visit: &Visit, upload: &Upload, check: &Check) -> Got<Stage> {
    let seen = check.report.as_ref().map_err(Trouble::clone)?;
    // After a lost answer the import may be in already, and its key then brings that answer again.
    if !matches!(check.setback, Some(Trouble::Down(_))) {
        let again = calls::dry_run(visit, upload, &check.choices, check.run).await;
        if again
            .report
            .as_ref()
            .ok()
            .is_none_or(|now| effect(now) != effect(seen))
        {
            return Ok(overtaken(check, again));
        }
    }
    let mut switches = Vec::new();
    switches.extend((seen.error_count > 0).then_some(ImportOption::SkipInvalid));
    switches.extend(check.force_reason.is_some().then_some(ImportOption::Force));
    let request = calls::rows(visit, upload, &check.choices, check.run, &switches)?;
    match calls::report(
        visit,
        upload,
        request.header("idempotency-key", check.run.to_string()),
    )
    .await
    {
        // The preview had no such refusal, so a record has changed just now.
        Err(trouble) if trouble.is("invalid_rows") || trouble.is("force_required") => {
            Ok(overtaken(
                check,
                calls::dry_run(visit, upload, &check.choices, check.run).await,
            ))
        }
        Err(trouble) => Err(trouble),
        Ok(report) => {
            upload.forget_file();
            Ok(Stage::Imported(Box::new(report)))
        }
    }
}

/// It does what the preview showed, or nothing. The user must have confirmed a sync that needs
/// `force`.
pub async fn import(visit: &Visit, upload: &Arc<Upload>, check: &Check) {
    let (visit, file, check, run) = (visit.clone(), Arc::clone(upload), check.clone(), check.run);
    let work = async move {
        let outcome = carry_out(&visit, &file, &check).await;
        outcome.unwrap_or_else(|trouble| {
            Stage::Checked(Box::new(Check {
                setback: Some(trouble),
                ..check
            }))
        })
    };
    start(upload, run, true, work).await;
}
