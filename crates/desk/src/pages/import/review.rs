//! An upload's page: its progress, its preview or its result, and what the user decides there.

use std::sync::Arc;

use axum::Extension;
use client::records::ImportProgress;
use maud::{Markup, html};
use uuid::Uuid;

use super::{
    job, matching, preview,
    uploads::{Stage, Upload, Uploads},
};
use crate::{
    entry::Entry,
    outcome::{At, Outcome, Stop, done, go_to, half_done, screen},
    view::{
        parts::{back, card, heading, live},
        words::number,
    },
    visit::Visit,
};

fn found(visit: &Visit, uploads: &Uploads, id: Uuid) -> Result<Arc<Upload>, Stop> {
    let gone = "That file is no longer here. An upload goes after half an hour, at a restart, or when newer ones need its \
        room. Upload it again; rows that are in already stay as they are.";
    let upload = uploads.find(visit, id).ok_or_else(|| half_done("/import", gone.into()))?;
    visit.require(upload.kind.right())?;
    Ok(upload)
}

async fn progress(visit: &Visit, upload: &Upload, run: Uuid, is_real: bool) -> Markup {
    let counts =
        upload.kind.api(visit).get::<ImportProgress>(&format!("{}/import", upload.kind.collection())).await.ok();
    // Another replica may answer, or another import be running.
    let counts = counts.filter(|counts| counts.correlation_id == Some(run.to_string()) && counts.rows > 0);
    let title = if is_real { "Importing" } else { "Checking the file" };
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

pub async fn page(visit: Visit, Extension(uploads): Extension<Arc<Uploads>>, At(id): At<Uuid>) -> Outcome {
    let upload = found(&visit, &uploads, id)?;
    let stage = upload.stage();
    let body = match &*stage {
        Stage::Working { run, is_real } => progress(&visit, &upload, *run, *is_real).await,
        Stage::Checked(check) => html! {
            form method="post" action=(upload.page()) {
                // Enter in a field presses the first button, which must not be the one that imports.
                button.unseen name="do" value="check" tabindex="-1" aria-hidden="true" { "Check" }
                input type="hidden" name="run" value=(check.run);
                (preview::before(check))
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

pub async fn decide(
    visit: Visit,
    entry: Entry,
    Extension(uploads): Extension<Arc<Uploads>>,
    At(id): At<Uuid>,
) -> Outcome {
    let upload = found(&visit, &uploads, id)?;
    let (stage, page) = (upload.stage(), upload.page());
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
    let choices = matching::chosen(check, &entry);
    match entry.typed("do") {
        "discard" => {
            uploads.drop_one(id);
            return Ok(done("/import", "The file is discarded."));
        }
        "import" if choices == check.choices && check.report.is_ok() => job::import(&visit, &upload, check).await,
        "import" => {
            job::check(&visit, &upload, choices).await;
            return Ok(half_done(
                &page,
                "You changed how the file is read, so nothing was imported. Look at the new preview first.".into(),
            ));
        }
        _ => job::check(&visit, &upload, choices).await,
    }
    Ok(go_to(&page))
}
