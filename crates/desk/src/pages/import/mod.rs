//! Moving people and equipment in and out as files: upload, match the columns, preview, confirm.

mod export;
mod job;
mod matching;
mod preview;
mod uploads;

use std::{sync::Arc, time::Duration};

use axum::{
    Extension, Router,
    body::Bytes,
    extract::{DefaultBodyLimit, Multipart},
    http::{HeaderMap, StatusCode, header},
    response::Response,
    routing::get,
};
use client::records::{ImportProgress, MAX_FILE_BYTES};
use maud::{Markup, html};
use uuid::Uuid;

use self::uploads::{Choices, Kind, Stage, Upload, Uploads};
use crate::{
    entry::Entry,
    outcome::{At, Outcome, Stop, done, go_to, half_done, screen, screen_with},
    rights::Right,
    trouble::Trouble,
    view::{
        parts::{back, card, heading, live},
        words::{number, sentence},
    },
    visit::Visit,
};

/// The file, and the form around it.
const MOST_BYTES: usize = MAX_FILE_BYTES + 64 * 1024;
const LONGEST_UPLOAD: Duration = Duration::from_secs(10 * 60);
const TOO_LARGE: &str = "this file is over the limit of 50 MiB; split it";

pub fn routes() -> Router {
    Router::new()
        .route(
            "/import",
            get(async |visit: Visit| start(&visit, None, None)).post(receive).layer(DefaultBodyLimit::max(MOST_BYTES)),
        )
        .route("/import/{id}", get(page).post(decide))
        .route("/export/{file}", get(export::download))
        .layer(Extension(Arc::new(Uploads::default())))
}

fn start(visit: &Visit, chosen: Option<Kind>, fault: Option<(StatusCode, &str)>) -> Outcome {
    visit.require(Right::Read)?;
    let kinds = Kind::ALL.into_iter().filter(|kind| visit.may(kind.right()));
    let upload = html! {
        form method="post" action="/import" enctype="multipart/form-data" {
            p.intro { "Nothing changes until you have seen a preview and confirmed it. Import people first, and then their equipment." }
            .fields {
                .field {
                    label for="kind" { "The file holds" }
                    select #kind name="kind" { @for kind in kinds { option value=(kind.collection()) selected[chosen == Some(kind)] { (kind.name()) } } }
                }
                .field {
                    label.required for="file" { "File" }
                    input #file type="file" name="file" required accept=".csv,.tsv,.txt,.xlsx" aria-describedby="file-about" aria-invalid=[fault.map(|_| "true")];
                    #file-about {
                        @if let Some((_, fault)) = fault { p.error role="alert" { (sentence(fault)) } }
                        p.hint { "CSV or xlsx, up to 100,000 rows or 50 MiB. The headers of the usual HR and IT tools are known." }
                    }
                }
            }
            .actions { button.primary { "Upload and preview" } }
        }
    };
    let body = html! {
        (heading("Import and export", "", html! {}))
        @if visit.may(Right::Import) { (card("Import a file", "", upload)) }
        (card("Export", "", export::links()))
    };
    Ok(screen_with(fault.map_or(StatusCode::OK, |(status, _)| status), "Import and export", body))
}

#[derive(Default)]
struct Sent {
    kind: Option<Kind>,
    name: String,
    bytes: Bytes,
}

async fn read(mut form: Multipart, sent: &mut Sent) -> Result<(), axum::extract::multipart::MultipartError> {
    while let Some(field) = form.next_field().await? {
        match field.name() {
            Some("kind") => sent.kind = Kind::named(&field.text().await?),
            Some("file") => {
                (sent.name, sent.bytes) =
                    (field.file_name().unwrap_or_default().chars().take(200).collect(), field.bytes().await?)
            }
            _ => {}
        }
    }
    Ok(())
}

async fn receive(
    visit: Visit,
    Extension(uploads): Extension<Arc<Uploads>>,
    headers: HeaderMap,
    form: Multipart,
) -> Outcome {
    visit.require(Right::Import)?;
    let length =
        headers.get(header::CONTENT_LENGTH).and_then(|length| length.to_str().ok()?.parse().ok()).unwrap_or(MOST_BYTES);
    if length > MOST_BYTES {
        return start(&visit, None, Some((StatusCode::PAYLOAD_TOO_LARGE, TOO_LARGE)));
    }
    let Some(room) = uploads.make_room(&visit, length) else {
        return start(
            &visit,
            None,
            Some((StatusCode::SERVICE_UNAVAILABLE, "too many files are waiting here; try again in a few minutes")),
        );
    };
    let mut sent = Sent::default();
    let fault = match tokio::time::timeout(LONGEST_UPLOAD, read(form, &mut sent)).await {
        Err(_) => (StatusCode::REQUEST_TIMEOUT, "the file took over ten minutes to come"),
        Ok(Err(error)) if error.status() != StatusCode::PAYLOAD_TOO_LARGE => {
            (error.status(), "the upload broke off; try again")
        }
        Ok(read) if read.is_err() || sent.bytes.len() > MAX_FILE_BYTES => (StatusCode::PAYLOAD_TOO_LARGE, TOO_LARGE),
        Ok(_) if sent.bytes.is_empty() => (StatusCode::UNPROCESSABLE_ENTITY, "choose a file that has something in it"),
        Ok(_) => {
            let kind = sent.kind.ok_or_else(Trouble::not_found)?;
            visit.require(kind.right())?;
            let upload = uploads.keep(&visit, kind, sent.name, sent.bytes, room);
            job::check(&visit, &upload, Choices::default()).await;
            return Ok(go_to(&upload.page()));
        }
    };
    start(&visit, sent.kind, Some(fault))
}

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
                progress aria-label=(title) max=[counts.as_ref().map(|counts| counts.rows)] value=[counts.as_ref().map(|counts| counts.done)] {}
                p { @if let Some(counts) = &counts { (number(counts.done)) " of " (number(counts.rows)) " rows." } @else { "Reading the rows." } }
                p.hint { "It goes on if you leave this page." }
            },
        ),
    )
}

async fn page(visit: Visit, Extension(uploads): Extension<Arc<Uploads>>, At(id): At<Uuid>) -> Outcome {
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

async fn decide(
    visit: Visit,
    entry: Entry,
    Extension(uploads): Extension<Arc<Uploads>>,
    At(id): At<Uuid>,
) -> Result<Response, Stop> {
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
