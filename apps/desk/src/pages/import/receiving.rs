//! The first page of an import, and taking its file.

use std::{sync::Arc, time::Duration};

use axum::{
    Extension,
    extract::Multipart,
    http::{HeaderMap, StatusCode, header},
};
use client::records::MAX_FILE_BYTES;
use maud::{Markup, html};

use super::{
    export, job,
    memory::Memory,
    uploads::{Kind, NO_ROOM, Uploads},
};
use crate::{
    company::Company,
    outcome::{Outcome, done, go_to, screen_with},
    rights::Right,
    trouble::Trouble,
    view::{
        parts::{card, heading},
        words::{count, sentence},
    },
    visit::Visit,
};

/// The file, and the form around it.
pub const MOST_BYTES: usize = MAX_FILE_BYTES + 64 * 1024;
const LONGEST_UPLOAD: Duration = Duration::from_secs(10 * 60);
const TOO_LARGE: &str = "this file is over the limit of 50 MiB; split it";

pub async fn page(visit: Visit, memory: Memory) -> Outcome {
    start(&visit, &memory, None, None)
}

pub async fn forget(mut memory: Memory) -> Outcome {
    memory.forget_all();
    Ok(memory.saved_with(done("/import", "The remembered choices are forgotten.")))
}

fn remembered(memory: &Memory) -> Markup {
    let files: usize = Kind::ALL
        .into_iter()
        .map(|kind| memory.recipes(kind).len())
        .sum();
    let body = html! {
        form.spread method="post" action="/import/forget" {
            p { "This browser remembers your choices for " (count(files as u64, "set")) " of headers." }
            button { "Forget all choices" }
        }
    };
    html! { @if files > 0 { (card("Remembered choices", "", body)) } }
}

fn start(
    visit: &Visit,
    memory: &Memory,
    chosen: Option<Kind>,
    fault: Option<(StatusCode, &str)>,
) -> Outcome {
    visit.require(Right::Read)?;
    let kinds = Kind::ALL.into_iter().filter(|kind| visit.may(kind.right()));
    let upload = html! {
        form method="post" action="/import" enctype="multipart/form-data" {
            p.intro {
                "Nothing changes until you have seen a preview and confirmed it. Import people first, and then their equipment."
            }
            .fields {
                .field {
                    label for="kind" { "The file holds" }
                    select #kind name="kind" {
                        @for kind in kinds {
                            option value=(kind.collection()) selected[chosen == Some(kind)] { (kind.name()) }
                        }
                    }
                }
                .field {
                    label.required for="file" { "File" }
                    input #file type="file" name="file" required accept=".csv,.tsv,.txt,.xlsx" aria-describedby="file-about" aria-invalid=[fault.map(|_| "true")];
                    #file-about {
                        @if let Some((_, fault)) = fault { p.error role="alert" { (sentence(fault)) } }
                        p.hint {
                            "CSV or xlsx, up to 100,000 rows or 50 MiB. The headers of the usual HR and IT tools are known."
                        }
                    }
                }
            }
            .actions { button.primary { "Upload and preview" } }
        }
    };
    let body = html! {
        (heading("Import and export", "", html! {}))
        @if visit.may(Right::Import) { (card("Import a file", "", upload)) }
        (remembered(memory))
        (card("Export", "", export::links()))
    };
    Ok(screen_with(
        fault.map_or(StatusCode::OK, |(status, _)| status),
        "Import and export",
        body,
    ))
}

#[derive(Default)]
struct Sent {
    kind: Option<Kind>,
    name: String,
    bytes: Vec<u8>,
}

async fn read(
    mut form: Multipart,
    sent: &mut Sent,
) -> Result<(), axum::extract::multipart::MultipartError> {
    while let Some(mut field) = form.next_field().await? {
        match field.name() {
            Some("kind") => sent.kind = Kind::named(&field.text().await?),
            Some("file") => {
                sent.name = field
                    .file_name()
                    .unwrap_or_default()
                    .chars()
                    .take(200)
                    .collect();
                sent.bytes.clear();
                while let Some(chunk) = field.chunk().await? {
                    sent.bytes.extend_from_slice(&chunk);
                }
                sent.bytes.shrink_to_fit();
            }
            _ => {}
        }
    }
    Ok(())
}

pub async fn receive(
    visit: Visit,
    Extension(uploads): Extension<Arc<Uploads>>,
    memory: Memory,
    headers: HeaderMap,
    form: Multipart,
) -> Outcome {
    visit.require(Right::Import)?;
    let length = headers
        .get(header::CONTENT_LENGTH)
        .and_then(|length| length.to_str().ok()?.parse().ok())
        .unwrap_or(MOST_BYTES);
    if length > MOST_BYTES {
        return start(
            &visit,
            &memory,
            None,
            Some((StatusCode::PAYLOAD_TOO_LARGE, TOO_LARGE)),
        );
    }
    let Some(room) = uploads.make_room(&visit, length) else {
        return start(
            &visit,
            &memory,
            None,
            Some((StatusCode::SERVICE_UNAVAILABLE, NO_ROOM)),
        );
    };
    // The allocator gives a buffer of the largest size back to the system, and only its written
    // part takes memory.
    let capacity = if length > 1024 * 1024 {
        MOST_BYTES
    } else {
        length
    };
    let mut sent = Sent {
        bytes: Vec::with_capacity(capacity),
        ..Sent::default()
    };
    let fault = match tokio::time::timeout(LONGEST_UPLOAD, read(form, &mut sent)).await {
        Err(_) => (
            StatusCode::REQUEST_TIMEOUT,
            "the file took over ten minutes to come",
        ),
        Ok(Err(error)) if error.status() != StatusCode::PAYLOAD_TOO_LARGE => {
            (error.status(), "the upload broke off; try again")
        }
        Ok(read) if read.is_err() || sent.bytes.len() > MAX_FILE_BYTES => {
            (StatusCode::PAYLOAD_TOO_LARGE, TOO_LARGE)
        }
        Ok(_) if sent.bytes.is_empty() => (
            StatusCode::UNPROCESSABLE_ENTITY,
            "choose a file that has something in it",
        ),
        Ok(_) => {
            let kind = sent.kind.ok_or_else(Trouble::not_found)?;
            visit.require(kind.right())?;
            let upload = uploads.keep(&visit, kind, sent.name, sent.bytes.into(), room);
            job::check_first(&visit, &upload, memory.recipes(kind)).await;
            return Ok(Company::Own.chosen_with(go_to(&upload.page())));
        }
    };
    start(&visit, &memory, sent.kind, Some(fault))
}
