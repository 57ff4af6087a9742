//! Receives an import's request: its options, its file, and the permits that it needs.
//!
//! Files are held in memory, so each step first takes a permit from the replica's
//! [`Capacity`](crate::capacity::Capacity):
//!
//! 1. Before the body is read: `uploads` and `file_memory`, for the length that it declares.
//! 2. After the body is read: one of the `imports`. A slow upload thus keeps no import waiting.
//! 3. For a workbook: `unpacking`, and more `file_memory` for the sheet's text.
//!
//! The transaction begins last, so that it never waits for any of these.

use std::time::Duration;

use api_types::{
    common::FieldError,
    imports::{ImportOptions, LayoutOptions, MAX_FILE_BYTES, WORKBOOK_TYPE},
};
use axum::{extract::Request, http::HeaderMap};
use encoding_rs::{Encoding, UTF_8};
use futures_util::future::BoxFuture;
use sea_orm::ConnectionTrait;
use sheet::{Source, Workbook};
use unit_of_work::{Error, Tenant};
use url::form_urlencoded;

use super::threads;
use crate::{
    app::App,
    capacity::{Capacity, FILE_MEMORY_KIB, Permit, Quota, WAIT_TIMEOUT},
    command,
    import_progress::ProgressEntry,
    input::{self, BodyLimit},
    problem::Problem,
    reply::Reply,
    unit::AnsweringUnit,
};

const FILE_LIMIT: BodyLimit = BodyLimit {
    bytes: MAX_FILE_BYTES,
    in_words: "50 MiB",
};

/// A file over this size gets a buffer of the largest size.
const LARGE_FILE_KIB: u32 = 1024;

/// How often each of `map`, `default` and `mapValue` may be given.
const MAX_REPEATS: usize = 100;

/// It is short, because small files queue behind a large one that waits for memory.
const MEMORY_TIMEOUT: Duration = Duration::from_secs(1);

/// A query plan that was kept from when a table was small would scan it for every row.
const PLANNER_SETTINGS: &str = "SET LOCAL plan_cache_mode = force_custom_plan; SET LOCAL jit = off";

pub(super) struct Upload {
    pub options: ImportOptions,
    pub layout: LayoutOptions,
    pub source: Source,

    /// It must be dropped before the permits, or it could remove the next import's entry.
    pub progress: ProgressEntry,

    _upload_permit: Permit,
    _memory_permit: Permit,
    _import_permit: Permit,
}

impl Upload {
    pub fn receive(
        request: Request,
        app: &App,
    ) -> BoxFuture<'_, Result<(Self, AnsweringUnit), Reply>> {
        Box::pin(receive(request, app))
    }
}

async fn receive(request: Request, app: &App) -> Result<(Upload, AnsweringUnit), Reply> {
    let (mut parts, body) = request.into_parts();
    let origin = command::origin(&parts, &[app.0.access.writer])?;
    let query = parts.uri.query().unwrap_or_default();
    let layout = layout_options(query)?;
    let options = input::query_without(query, &["map", "default", "mapValue", "sheet"])?;
    let format = file_format(&parts.headers, &layout)?;

    let capacity = &app.0.capacity;
    let tenant = origin.tenant;
    let max_kib = kib(FILE_LIMIT.max_length_of(&body)?);
    let mut upload_permit = acquire(&capacity.uploads, tenant, max_kib, MEMORY_TIMEOUT).await?;
    let mut memory_permit = acquire(&capacity.file_memory, tenant, max_kib, MEMORY_TIMEOUT).await?;
    let mut bytes = input::read_body(body, buffer_for(max_kib), FILE_LIMIT).await?;

    // A body that declared no length was given room for the largest file.
    bytes.shrink_to_fit();
    upload_permit.shrink_to(kib(bytes.len()));
    memory_permit.shrink_to(kib(bytes.len()));

    let import_permit = acquire(&capacity.imports, tenant, 1, WAIT_TIMEOUT).await?;
    let progress = app.0.imports.begin(&origin);

    let (source, unit) = match format {
        FileFormat::Csv(encoding) => {
            let unit = command::open(&mut parts, app, origin, &bytes).await?;
            (Source::csv(bytes, encoding).map_err(file_problem)?, unit)
        }
        FileFormat::Workbook => {
            let unpacked = unpack(capacity, tenant, bytes, layout.sheet.clone()).await?;
            let unit = command::open(&mut parts, app, origin, &unpacked.file).await?;
            memory_permit = unpacked.memory_permit;
            (unpacked.source, unit)
        }
    };
    unit.transaction
        .execute_unprepared(PLANNER_SETTINGS)
        .await
        .map_err(Problem::from)?;

    let upload = Upload {
        options,
        layout,
        source,
        progress,
        _upload_permit: upload_permit,
        _memory_permit: memory_permit,
        _import_permit: import_permit,
    };
    Ok((upload, unit))
}

fn layout_options(query: &str) -> Result<LayoutOptions, Problem> {
    Ok(LayoutOptions {
        map: repeated_parameter(query, "map")?,
        default: repeated_parameter(query, "default")?,
        map_value: repeated_parameter(query, "mapValue")?,
        sheet: repeated_parameter(query, "sheet")?.pop(),
    })
}

fn repeated_parameter(query: &str, wanted: &'static str) -> Result<Vec<String>, Error> {
    let values: Vec<String> = form_urlencoded::parse(query.as_bytes())
        .filter(|(name, _)| name == wanted)
        .map(|(_, value)| value.into_owned())
        .collect();

    if values.len() > MAX_REPEATS || values.iter().any(|value| value.contains('\0')) {
        let message = format!("may be given at most {MAX_REPEATS} times, with no NUL");
        return Err(Error::invalid(wanted, message));
    }
    Ok(values)
}

enum FileFormat {
    Csv(&'static Encoding),
    Workbook,
}

fn file_format(headers: &HeaderMap, layout: &LayoutOptions) -> Result<FileFormat, Problem> {
    let unknown_type = || {
        input::unsupported(format!(
            "send CSV with `Content-Type: text/csv`, and xlsx with `Content-Type: {WORKBOOK_TYPE}`"
        ))
    };
    let content_type = input::content_type(headers).ok_or_else(unknown_type)?;
    match content_type.essence_str() {
        "text/csv" | "text/tab-separated-values" => {}
        WORKBOOK_TYPE => return Ok(FileFormat::Workbook),
        _ => return Err(unknown_type()),
    }

    if layout.sheet.is_some() {
        let message = "is for a workbook, and this file was sent as CSV";
        return Err(Error::invalid("sheet", message).into());
    }
    let Some(charset) = content_type.get_param(mime::CHARSET) else {
        return Ok(FileFormat::Csv(UTF_8));
    };
    Encoding::for_label(charset.as_str().as_bytes())
        .map(FileFormat::Csv)
        .ok_or_else(|| input::unsupported("the charset is not a known one"))
}

/// One sheet of a workbook, as text.
struct Unpacked {
    source: Source,

    /// The workbook as it was sent, for the fingerprint of its `Idempotency-Key`.
    file: Vec<u8>,

    /// For the sheet's text.
    memory_permit: Permit,
}

/// One workbook is unpacked at a time, since its texts and styles are held whole meanwhile.
///
/// The permits move to the thread that does the work. They are thus held until that work ends, even
/// if the request is dropped before.
async fn unpack(
    capacity: &Capacity,
    tenant: Tenant,
    file: Vec<u8>,
    sheet: Option<String>,
) -> Result<Unpacked, Problem> {
    let unpacking_permit = capacity.unpacking.acquire(tenant, 1).await;

    // The other import may be waiting for that permit with a file of the largest size, and would
    // then never give its memory up.
    let attainable_kib = FILE_MEMORY_KIB as u32 - kib(MAX_FILE_BYTES) - kib(file.len());
    let (workbook, unpacking_permit) =
        on_import_thread(move || Ok((Workbook::inspect(file)?, unpacking_permit))).await?;

    let needed_kib = kib(workbook.bytes_to_unpack()).min(attainable_kib);
    let mut memory_permit = capacity.file_memory.acquire(tenant, needed_kib).await;

    on_import_thread(move || {
        let _unpacking_permit = unpacking_permit;
        let (source, file) = workbook.unpack(sheet.as_deref())?;
        memory_permit.shrink_to(kib(source.size()));
        Ok(Unpacked {
            source,
            file,
            memory_permit,
        })
    })
    .await
}

async fn on_import_thread<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, sheet::Error> + Send + 'static,
) -> Result<T, Problem> {
    threads::run(async move || work().map_err(file_problem)).await
}

/// The allocator maps a buffer of the largest size from the system, and gives it back when it is
/// freed. It may keep a smaller one, on each thread. Only the part that is written takes memory.
fn buffer_for(file_kib: u32) -> Vec<u8> {
    if file_kib > LARGE_FILE_KIB {
        Vec::with_capacity(MAX_FILE_BYTES)
    } else {
        Vec::new()
    }
}

fn kib(bytes: usize) -> u32 {
    u32::try_from(bytes.div_ceil(1024)).unwrap_or(u32::MAX)
}

async fn acquire(
    quota: &Quota,
    tenant: Tenant,
    amount: u32,
    timeout: Duration,
) -> Result<Permit, Problem> {
    tokio::time::timeout(timeout, quota.acquire(tenant, amount))
        .await
        .map_err(|_| Problem::busy("other imports are under way; nothing was changed"))
}

/// The answer to a file that cannot be read at all.
pub(super) fn file_problem(error: sheet::Error) -> Problem {
    match error {
        sheet::Error::Unreadable {
            code,
            row,
            message,
            remedies,
        } => {
            let error = FieldError {
                row,
                remedies,
                ..FieldError::new("file", message)
            };
            Problem::invalid(code, vec![error])
        }
        sheet::Error::Option { option, message } => Error::invalid(option, message).into(),
        sheet::Error::TooLarge(_) | sheet::Error::TooWide { .. } => {
            input::too_large(error.to_string())
        }
    }
}
