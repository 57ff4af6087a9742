//! An upload's page: its progress, its preview or its result, and what the user decides there.

use std::sync::Arc;

use api_types::imports::ImportProgress;
use axum::{Extension, http::StatusCode, response::Response};
use maud::{Markup, Render, html};
use uuid::Uuid;

use super::{
    choice_list,
    choices::Choices,
    column_mapping, confirmation, jobs,
    kind::ImportKind,
    preset::{Preset, is_remembered},
    remedies, report_view,
    saved_presets::SavedPresets,
    stage::{JobKind, Preview, Stage},
    sync_option,
    uploads::{Upload, Uploads},
};
use crate::{
    context::RequestContext,
    error::PageError,
    input::{PathParams, RequestInput},
    response::{
        EarlyResponse, PageResult, redirect, redirect_with_success, redirect_with_warning, render,
    },
    view::parts::{LiveRegion, back, card, heading},
    words::number,
};

fn find_upload(
    context: &RequestContext,
    uploads: &Uploads,
    id: Uuid,
) -> Result<Arc<Upload>, EarlyResponse> {
    let Some(upload) = uploads.find(context, id) else {
        let flash = "That file is no longer here. An upload goes after half an hour, at a \
            restart, or when newer ones need its room. Upload it again; rows that are in already \
            stay as they are.";
        return Err(redirect_with_warning("/import", flash).into());
    };
    context.require(upload.kind.permission())?;
    Ok(upload)
}

/// How far the service is with this run, if it says.
async fn fetch_progress(
    context: &RequestContext,
    upload: &Upload,
    run_id: Uuid,
) -> Option<ImportProgress> {
    let path = format!("{}/import", upload.kind.collection());
    let progress: ImportProgress = upload.kind.api(context).get(&path).await.ok()?;

    // Another replica may answer, or another import may be running.
    let is_ours = progress.correlation_id == Some(run_id.to_string());
    (is_ours && progress.rows > 0).then_some(progress)
}

fn progress_card(job: JobKind, progress: Option<&ImportProgress>) -> Markup {
    let title = match job {
        JobKind::Check => "Checking the file",
        JobKind::Import => "Importing",
    };
    let body = html! {
        progress
            aria-label=(title)
            max=[progress.map(|progress| progress.rows)]
            value=[progress.map(|progress| progress.done)]
        {}
        p {
            @if let Some(progress) = progress {
                (number(progress.done)) " of " (number(progress.rows)) " rows."
            } @else {
                "Reading the rows."
            }
        }
        p.hint { "It goes on if you leave this page." }
    };

    let region = LiveRegion {
        id: "progress",
        is_changing: true,
        body: card(title, "", body),
    };

    region.render()
}

/// The preview's choices as a preset, if any of them can be remembered.
fn preset_of(saved: &SavedPresets, kind: ImportKind, preview: &Preview) -> Option<Preset> {
    let outline = preview.outline.as_ref()?;
    if !preview.choices.options().iter().any(is_remembered) {
        return None;
    }
    Some(Preset::new(saved.scope(kind), outline, &preview.choices))
}

fn preview_form(saved: &SavedPresets, upload: &Upload, preview: &Preview) -> Markup {
    let preset = preset_of(saved, upload.kind, preview);
    let confirmation = confirmation::show(preview, preset.as_ref());
    html! {
        form method="post" action=(upload.page_url()) {
            // Enter in a field presses the first button, which must not be the one that imports.
            button.visually-hidden name="do" value="check" tabindex="-1" aria-hidden="true" {
                "Check"
            }
            input type="hidden" name="run" value=(preview.run_id);
            (choice_list::show(preview))
            (report_view::preview_card(upload.kind, preview, confirmation))
            @if upload.kind == ImportKind::Employees {
                (sync_option::show(&preview.choices))
            }
            (column_mapping::show(preview))
        }
    }
}

pub async fn page(
    context: RequestContext,
    saved: SavedPresets,
    Extension(uploads): Extension<Arc<Uploads>>,
    PathParams(id): PathParams<Uuid>,
) -> PageResult {
    let upload = find_upload(&context, &uploads, id)?;
    let stage = upload.stage();
    let content = match &*stage {
        Stage::Received => progress_card(JobKind::Check, None),
        Stage::Working { run_id, job } => {
            let progress = fetch_progress(&context, &upload, *run_id).await;
            progress_card(*job, progress.as_ref())
        }
        Stage::Previewed(preview) => preview_form(&saved, &upload, preview),
        Stage::Imported(report) => report_view::result_card(upload.kind, report),
    };

    let title = format!("Import {}", upload.kind.name().to_lowercase());
    let body = html! {
        (back("/import", "Import and export"))
        (heading(&title, &upload.file_name, html! {}))
        (content)
    };

    Ok(render("Import", body))
}

/// The preview's choices, with all that the user has changed in its form.
fn posted_choices(input: &RequestInput, kind: ImportKind, preview: &Preview) -> Choices {
    let mut choices = column_mapping::read(preview, input);
    choices.sync = kind == ImportKind::Employees && input.has_field("sync");
    remedies::add_taken(preview, input, &mut choices);
    match choice_list::taken_back(preview, input) {
        Some(option) => choices.without(&option),
        None => choices,
    }
}

async fn confirm(
    context: &RequestContext,
    input: &RequestInput,
    mut saved: SavedPresets,
    upload: &Arc<Upload>,
    preview: &Preview,
) -> Response {
    let page_url = upload.page_url();
    if preview.force_reason.is_some() && !input.has_field("force") {
        let flash = "Nothing was imported. Look at who leaves and who comes back, and tick the \
            box beneath if that is right.";
        return redirect_with_warning(&page_url, flash);
    }

    jobs::import(context, upload, preview).await;
    if input.has_field("remember")
        && let Some(preset) = preset_of(&saved, upload.kind, preview)
    {
        saved.remember(preset);
        return saved.save_with(redirect(&page_url));
    }

    redirect(&page_url)
}

/// Takes a preview's form. The field `do` says which button was pressed.
pub async fn submit(
    context: RequestContext,
    mut saved: SavedPresets,
    input: RequestInput,
    Extension(uploads): Extension<Arc<Uploads>>,
    PathParams(id): PathParams<Uuid>,
) -> PageResult {
    let upload = find_upload(&context, &uploads, id)?;
    let page_url = upload.page_url();
    let stage = upload.stage();
    let Stage::Previewed(preview) = &*stage else {
        // This is the second of two clicks.
        return Ok(redirect(&page_url));
    };
    if input.field("run") != preview.run_id.to_string() {
        let flash = "The file has been checked again since, so nothing was imported. This is the \
            newest preview.";
        return Ok(redirect_with_warning(&page_url, flash));
    }

    let button = input.field("do");
    if button == "discard" {
        uploads.remove(id);
        return Ok(redirect_with_success("/import", "The file is discarded."));
    }

    if button == "forget"
        && let Some(headers) = preview.applied_preset
    {
        saved.forget(upload.kind, headers);
        jobs::check_again(&context, &upload, Choices::default(), None, None).await;
        let flash = "The choices for these headers are forgotten.";
        return Ok(saved.save_with(redirect_with_success(&page_url, flash)));
    }

    let choices = posted_choices(&input, upload.kind, preview);
    let mut error = None;
    if button == "import" {
        if choices == preview.choices && preview.report.is_ok() {
            return Ok(confirm(&context, &input, saved, &upload, preview).await);
        }

        // The new preview itself must say this. A flash message would be spent on the page of
        // progress of a long check.
        let detail = "you changed how the file is read. Look at the new preview first";
        error = Some(PageError::refusal(StatusCode::CONFLICT, detail));
    }

    jobs::check_again(&context, &upload, choices, preview.applied_preset, error).await;
    Ok(redirect(&page_url))
}
