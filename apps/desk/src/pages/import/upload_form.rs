//! The first page of an import, and taking its file.

use std::{sync::Arc, time::Duration};

use api_types::imports::MAX_FILE_BYTES;
use axum::{
    Extension,
    extract::{Multipart, multipart::MultipartError},
    http::{HeaderMap, StatusCode, header},
};
use maud::{Markup, html};

use super::{
    export, jobs,
    kind::ImportKind,
    saved_presets::SavedPresets,
    uploads::{BUDGET_SPENT, Uploads},
};
use crate::{
    company::Company,
    context::RequestContext,
    error::PageError,
    permission::Permission,
    response::{PageResult, redirect, redirect_with_success, render_with_status},
    view::parts::{card, heading},
    words::{count, sentence},
};

/// The file, and the form around it.
pub const MAX_BODY_BYTES: usize = MAX_FILE_BYTES + 64 * 1024;

const LARGE_BODY_BYTES: usize = 1024 * 1024;
const MAX_FILE_NAME_CHARACTERS: usize = 200;
const UPLOAD_TIMEOUT: Duration = Duration::from_secs(10 * 60);

/// Why an upload is refused. The form shows it beside the file's field.
#[derive(Clone, Copy)]
enum UploadError {
    TooLarge,
    BudgetSpent,
    TooSlow,
    BrokeOff(StatusCode),
    Empty,
}

impl UploadError {
    fn status(self) -> StatusCode {
        match self {
            Self::TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
            Self::BudgetSpent => StatusCode::SERVICE_UNAVAILABLE,
            Self::TooSlow => StatusCode::REQUEST_TIMEOUT,
            Self::BrokeOff(status) => status,
            Self::Empty => StatusCode::UNPROCESSABLE_ENTITY,
        }
    }

    fn message(self) -> &'static str {
        match self {
            Self::TooLarge => "this file is over the limit of 50 MiB; split it",
            Self::BudgetSpent => BUDGET_SPENT,
            Self::TooSlow => "the file took over ten minutes to come",
            Self::BrokeOff(_) => "the upload broke off; try again",
            Self::Empty => "choose a file that has something in it",
        }
    }
}

pub async fn page(context: RequestContext, saved: SavedPresets) -> PageResult {
    form_page(&context, &saved, None, None)
}

pub async fn forget_presets(mut saved: SavedPresets) -> PageResult {
    saved.forget_all();
    let response = redirect_with_success("/import", "The remembered choices are forgotten.");
    Ok(saved.save_with(response))
}

fn presets_card(saved: &SavedPresets) -> Markup {
    let presets: usize = ImportKind::ALL
        .into_iter()
        .map(|kind| saved.for_kind(kind).len())
        .sum();
    if presets == 0 {
        return html! {};
    }

    let body = html! {
        form.spread method="post" action="/import/forget" {
            p { "This browser remembers your choices for " (count(presets, "set")) " of headers." }
            button { "Forget all choices" }
        }
    };

    card("Remembered choices", "", body)
}

fn upload_form(
    context: &RequestContext,
    chosen: Option<ImportKind>,
    error: Option<UploadError>,
) -> Markup {
    let kinds = ImportKind::ALL
        .into_iter()
        .filter(|kind| context.may(kind.permission()));
    html! {
        form method="post" action="/import" enctype="multipart/form-data" {
            p.intro {
                "Nothing changes until you have seen a preview and confirmed it. Import people "
                "first, and then their equipment."
            }
            .fields {
                .field {
                    label for="kind" { "The file holds" }
                    select #kind name="kind" {
                        @for kind in kinds {
                            option value=(kind.collection()) selected[chosen == Some(kind)] {
                                (kind.name())
                            }
                        }
                    }
                }
                .field {
                    label.required for="file" { "File" }
                    input
                        #file
                        type="file"
                        name="file"
                        required
                        accept=".csv,.tsv,.txt,.xlsx"
                        aria-describedby="file-about"
                        aria-invalid=[error.map(|_| "true")];
                    #file-about {
                        @if let Some(error) = error {
                            p.error role="alert" { (sentence(error.message())) }
                        }
                        p.hint {
                            "CSV or xlsx, up to 100,000 rows or 50 MiB. The headers of the usual "
                            "HR and IT tools are known."
                        }
                    }
                }
            }
            .actions {
                button.primary { "Upload and preview" }
            }
        }
    }
}

fn form_page(
    context: &RequestContext,
    saved: &SavedPresets,
    chosen: Option<ImportKind>,
    error: Option<UploadError>,
) -> PageResult {
    context.require(Permission::Read)?;

    let title = "Import and export";
    let body = html! {
        (heading(title, "", html! {}))
        @if context.may(Permission::Import) {
            (card("Import a file", "", upload_form(context, chosen, error)))
        }
        (presets_card(saved))
        (card("Export", "", export::links()))
    };

    let status = error.map_or(StatusCode::OK, UploadError::status);
    Ok(render_with_status(status, title, body))
}

/// The fields of the form, as far as they have been read.
struct PostedFile {
    kind: Option<ImportKind>,
    name: String,
    bytes: Vec<u8>,
}

impl PostedFile {
    fn for_body_of(length: usize) -> Self {
        // The allocator gives a buffer of the largest size back to the system when it is freed, and
        // only its written part takes memory.
        let capacity = if length > LARGE_BODY_BYTES {
            MAX_BODY_BYTES
        } else {
            length
        };

        Self {
            kind: None,
            name: String::new(),
            bytes: Vec::with_capacity(capacity),
        }
    }

    async fn read(&mut self, form: Multipart) -> Result<(), UploadError> {
        match tokio::time::timeout(UPLOAD_TIMEOUT, self.read_fields(form)).await {
            Err(_) => Err(UploadError::TooSlow),
            Ok(Err(error)) => match error.status() {
                StatusCode::PAYLOAD_TOO_LARGE => Err(UploadError::TooLarge),
                status => Err(UploadError::BrokeOff(status)),
            },
            Ok(Ok(())) if self.bytes.len() > MAX_FILE_BYTES => Err(UploadError::TooLarge),
            Ok(Ok(())) if self.bytes.is_empty() => Err(UploadError::Empty),
            Ok(Ok(())) => Ok(()),
        }
    }

    async fn read_fields(&mut self, mut form: Multipart) -> Result<(), MultipartError> {
        while let Some(mut field) = form.next_field().await? {
            match field.name() {
                Some("kind") => self.kind = ImportKind::from_collection(&field.text().await?),
                Some("file") => {
                    let name = field.file_name().unwrap_or_default();
                    self.name = name.chars().take(MAX_FILE_NAME_CHARACTERS).collect();

                    self.bytes.clear();
                    while let Some(chunk) = field.chunk().await? {
                        self.bytes.extend_from_slice(&chunk);
                    }
                    self.bytes.shrink_to_fit();
                }
                _ => {}
            }
        }

        Ok(())
    }
}

fn content_length(headers: &HeaderMap) -> Option<usize> {
    headers
        .get(header::CONTENT_LENGTH)?
        .to_str()
        .ok()?
        .parse()
        .ok()
}

pub async fn receive(
    context: RequestContext,
    Extension(uploads): Extension<Arc<Uploads>>,
    saved: SavedPresets,
    headers: HeaderMap,
    form: Multipart,
) -> PageResult {
    context.require(Permission::Import)?;

    let length = content_length(&headers).unwrap_or(MAX_BODY_BYTES);
    if length > MAX_BODY_BYTES {
        return form_page(&context, &saved, None, Some(UploadError::TooLarge));
    }

    let Some(reservation) = uploads.reserve(&context, length) else {
        return form_page(&context, &saved, None, Some(UploadError::BudgetSpent));
    };

    let mut file = PostedFile::for_body_of(length);
    if let Err(error) = file.read(form).await {
        return form_page(&context, &saved, file.kind, Some(error));
    }

    let kind = file.kind.ok_or_else(PageError::not_found)?;
    context.require(kind.permission())?;

    let upload = uploads.add(&context, kind, file.name, file.bytes.into(), reservation);
    jobs::check_first(&context, &upload, saved.for_kind(kind)).await;
    Ok(Company::Own.select_with(redirect(&upload.page_url())))
}
