//! An upload's page: its progress, its preview or its result, and what the user decides there.

use std::sync::Arc;

use axum::{Extension, http::StatusCode, response::Response};
use client::records::ImportProgress;
use maud::{Markup, html};
use uuid::Uuid;

use super::{
    choices::Choices,
    chosen, confirming, job, matching,
    memory::Memory,
    preview,
    recipe::{self, Recipe},
    remedies, syncing,
    uploads::{Check, Kind, Stage, Upload, Uploads},
};
use crate::{
    entry::Entry,
    outcome::{At, Outcome, Stop, done, go_to, half_done, screen},
    trouble::Trouble,
    view::{
        parts::{back, card, heading, live},
        words::number,
    },
    visit::Visit,
};

fn found(visit: &Visit, uploads: &Uploads, id: Uuid) -> Result<Arc<Upload>, Stop> {
    let gone = "That file is no longer here. An upload goes after half an hour, at a restart, or when newer ones need its \
        room. Upload it again; rows that are in already stay as they are.";
    let upload = uploads
        .find(visit, id)
        .ok_or_else(|| half_done("/import", gone.into()))?;
    visit.require(upload.kind.right())?;
    Ok(upload)
}

async fn progress(visit: &Visit, upload: &Upload, run: Uuid, is_real: bool) -> Markup {
    let counts = upload
        .kind
        .api(visit)
        .get::<ImportProgress>(&format!("{}/import", upload.kind.collection()))
        .await
        .ok();
    // Another replica may answer, or another import be running.
    let counts =
        counts.filter(|counts| counts.correlation_id == Some(run.to_string()) && counts.rows > 0);
    let title = if is_real {
        "Importing"
    } else {
        "Checking the file"
    };
    live(
        "progress",
        true,
        card(
            title,
            "",
            html! {
                progress aria-label=(title) max=[counts.as_ref().map(|counts| counts.rows)] value=[counts.as_ref().map(|counts| counts.done)] {

                }
                p {
                    @if let Some(counts) = &counts {
                        (number(counts.done)) " of " (number(counts.rows)) " rows."
                    } @else {
                        "Reading the rows."
                    }
                }
                p.hint { "It goes on if you leave this page." }
            },
        ),
    )
}

/// The choices of this preview, if any of them can be remembered.
fn recipe_of(memory: &Memory, kind: Kind, check: &Check) -> Option<Recipe> {
    let outline = check
        .outline
        .as_ref()
        .filter(|_| check.choices.list().iter().any(recipe::keeps))?;
    Some(Recipe::of(memory.scope(kind), outline, &check.choices))
}

pub async fn page(
    visit: Visit,
    memory: Memory,
    Extension(uploads): Extension<Arc<Uploads>>,
    At(id): At<Uuid>,
) -> Outcome {
    let upload = found(&visit, &uploads, id)?;
    let stage = upload.stage();
    let body = match &*stage {
        Stage::Working { run, is_real } => progress(&visit, &upload, *run, *is_real).await,
        Stage::Checked(check) => html! {
            form method="post" action=(upload.page()) {
                // Enter in a field presses the first button, which must not be the one that imports.
                button.unseen name="do" value="check" tabindex="-1" aria-hidden="true" { "Check" }
                input type="hidden" name="run" value=(check.run);
                (chosen::show(check))
                @let recipe = recipe_of(&memory, upload.kind, check);
                (preview::before(upload.kind, check, confirming::show(check, recipe.as_ref())))
                @if upload.kind == Kind::Employees { (syncing::show(&check.choices)) }
                (matching::columns(check))
            }
        },
        Stage::Imported(report) => preview::after(upload.kind, report),
    };
    Ok(screen(
        "Import",
        html! {
            (back("/import", "Import and export"))
            (heading(&format!("Import {}", upload.kind.name().to_lowercase()), &upload.file_name, html! {}))
            (body)
        },
    ))
}

/// The preview's choices, with all that the user has changed in its form.
fn choices_in(entry: &Entry, kind: Kind, check: &Check) -> Choices {
    let mut choices = matching::chosen(check, entry);
    choices.sync = kind == Kind::Employees && entry.sent("sync").is_some();
    remedies::add_taken(check, entry, &mut choices);
    chosen::without_taken_back(check, entry, choices)
}

async fn confirm(
    visit: &Visit,
    entry: &Entry,
    mut memory: Memory,
    upload: &Arc<Upload>,
    check: &Check,
) -> Response {
    let page = upload.page();
    if check.force_reason.is_some() && entry.sent("force").is_none() {
        let unconfirmed = "Nothing was imported. Look at who leaves and who comes back, and tick the box beneath if that is right.";
        return half_done(&page, unconfirmed.into());
    }
    job::import(visit, upload, check).await;
    match recipe_of(&memory, upload.kind, check) {
        Some(recipe) if entry.sent("remember").is_some() => {
            memory.remember(recipe);
            memory.saved_with(go_to(&page))
        }
        _ => go_to(&page),
    }
}

pub async fn decide(
    visit: Visit,
    mut memory: Memory,
    entry: Entry,
    Extension(uploads): Extension<Arc<Uploads>>,
    At(id): At<Uuid>,
) -> Outcome {
    let upload = found(&visit, &uploads, id)?;
    let stage = upload.stage();
    let page = upload.page();
    let check = match &*stage {
        Stage::Checked(check) if check.run.to_string() == entry.typed("run") => check,
        Stage::Checked(_) => {
            return Ok(half_done(
                &page,
                "The file has been checked again since, so nothing was imported. This is the newest preview.".into(),
            ));
        }
        // The second of two clicks.
        _ => return Ok(go_to(&page)),
    };
    let choices = choices_in(&entry, upload.kind, check);
    Ok(match (entry.typed("do"), check.recalled) {
        ("discard", _) => {
            uploads.drop_one(id);
            done("/import", "The file is discarded.")
        }
        ("forget", Some(headers)) => {
            memory.forget(upload.kind, headers);
            job::check_again(&visit, &upload, Choices::default(), None, None).await;
            memory.saved_with(done(&page, "The choices for these headers are forgotten."))
        }
        ("import", _) if choices == check.choices && check.report.is_ok() => {
            confirm(&visit, &entry, memory, &upload, check).await
        }
        ("import", _) => {
            // The preview itself must say this. A one-time notice would be spent on a long check's
            // page of progress.
            let changed = "you changed how the file is read. Look at the new preview first";
            let setback = Trouble::refusal(StatusCode::CONFLICT, changed);
            job::check_again(&visit, &upload, choices, check.recalled, Some(setback)).await;
            go_to(&page)
        }
        _ => {
            job::check_again(&visit, &upload, choices, check.recalled, None).await;
            go_to(&page)
        }
    })
}
