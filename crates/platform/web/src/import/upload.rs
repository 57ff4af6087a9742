//! An import's request: its options, its file, and the room and the turn that it needs.

use std::time::Duration;

use api_types::imports::{ImportOptions, LayoutOptions};
use axum::{extract::Request, http::HeaderMap};
use encoding_rs::{Encoding, UTF_8};
use sea_orm::ConnectionTrait;
use sheet::{Source, WORKBOOK_TYPE, Workbook};
use unit_of_work::{Error, FieldError, Tenant};
use url::form_urlencoded;

use super::threads;
use crate::{
    app::App,
    capacity::{FILE_MEMORY_KIBIBYTES, PATIENCE, Permit, Share},
    command,
    import_progress::Meter,
    input,
    problem::Problem,
    reply::Reply,
    unit::AnsweringUnit,
};

const MAX_BYTES: usize = 50 * 1024 * 1024;
const MAX_IN_WORDS: &str = "50 MiB";
/// Of `map`, of `default` and of `mapValue`.
const MAX_CHOICES: usize = 100;
/// Short, because small files queue behind a large one that waits for room.
const ROOM_WAIT: Duration = Duration::from_secs(1);

fn options(query: &str) -> Result<(ImportOptions, LayoutOptions), Problem> {
    let all = |wanted: &'static str| {
        let given = form_urlencoded::parse(query.as_bytes()).filter(|(name, _)| name == wanted);
        let values: Vec<String> = given.map(|(_, value)| value.into_owned()).collect();
        let is_within =
            values.len() <= MAX_CHOICES && !values.iter().any(|value| value.contains('\0'));
        is_within.then_some(values).ok_or(Error::invalid(
            wanted,
            "may be given at most 100 times, with no NUL",
        ))
    };
    let layout = LayoutOptions {
        map: all("map")?,
        default: all("default")?,
        map_value: all("mapValue")?,
        sheet: all("sheet")?.pop(),
    };
    Ok((
        input::query_without(query, &["map", "default", "mapValue", "sheet"])?,
        layout,
    ))
}

enum Kind {
    Csv(&'static Encoding),
    Workbook,
}

fn kind(headers: &HeaderMap, layout: &LayoutOptions) -> Result<Kind, Problem> {
    match input::content_type(headers) {
        Some(kind) if kind.essence_str() == WORKBOOK_TYPE => Ok(Kind::Workbook),
        Some(kind) if matches!(kind.essence_str(), "text/csv" | "text/tab-separated-values") => {
            if layout.sheet.is_some() {
                return Err(Error::invalid(
                    "sheet",
                    "is for a workbook, and this file was sent as CSV",
                )
                .into());
            }
            let charset = kind.get_param(mime::CHARSET);
            let encoding = charset.map_or(Some(UTF_8), |label| {
                Encoding::for_label(label.as_str().as_bytes())
            });
            encoding
                .map(Kind::Csv)
                .ok_or_else(|| input::unsupported("the charset is not a known one"))
        }
        _ => Err(input::unsupported(format!(
            "send CSV with `Content-Type: text/csv`, and xlsx with `Content-Type: {WORKBOOK_TYPE}`"
        ))),
    }
}

pub(super) struct Upload {
    pub options: ImportOptions,
    pub layout: LayoutOptions,
    pub source: Source,
    /// It stands before the turn, so that it goes first.
    pub progress: Meter,
    /// The room for its file, the memory of its source, and its turn.
    _permits: [Permit; 3],
}

impl Upload {
    pub async fn receive(request: Request, app: &App) -> Result<(Self, AnsweringUnit), Reply> {
        let (mut parts, body) = request.into_parts();
        let origin = command::origin(&parts, &[app.0.access.writer])?;
        let (options, layout) = options(parts.uri.query().unwrap_or_default())?;
        let kind = kind(&parts.headers, &layout)?;
        // The turn is taken after the upload, so that a slow one keeps no other import waiting.
        let declared = kibibytes(input::room_for(&body, MAX_BYTES, MAX_IN_WORDS)?);
        let mut room =
            wait_for(&app.0.capacity.uploads, origin.tenant, declared, ROOM_WAIT).await?;
        let mut memory = wait_for(
            &app.0.capacity.file_memory,
            origin.tenant,
            declared,
            ROOM_WAIT,
        )
        .await?;
        let mut bytes = input::bytes(body, buffer_for(declared), MAX_BYTES, MAX_IN_WORDS).await?;
        // One that declared no length was given room for the largest.
        bytes.shrink_to_fit();
        shrink(&mut room, bytes.len());
        shrink(&mut memory, bytes.len());
        let turn = wait_for(&app.0.capacity.imports, origin.tenant, 1, PATIENCE).await?;
        let progress = app.0.imports.begin(&origin);
        let (source, unit) = match kind {
            Kind::Csv(encoding) => {
                let unit = command::open(&mut parts, app, origin, &bytes).await?;
                (Source::csv(bytes, encoding).map_err(refusal)?, unit)
            }
            // No transaction waits while it is unpacked.
            Kind::Workbook => {
                let (source, bytes, for_text) =
                    unpack(app, origin.tenant, bytes, layout.sheet.clone()).await?;
                let unit = command::open(&mut parts, app, origin, &bytes).await?;
                memory = for_text;
                (source, unit)
            }
        };
        // A plan that was kept from when a table was small would scan it for every row.
        unit.transaction
            .execute_unprepared(
                "SET LOCAL plan_cache_mode = force_custom_plan; SET LOCAL jit = off",
            )
            .await
            .map_err(Problem::from)?;
        Ok((
            Self {
                options,
                layout,
                source,
                progress,
                _permits: [room, memory, turn],
            },
            unit,
        ))
    }
}

/// One at a time, since a workbook's texts and styles are held whole meanwhile. Gives the sheet,
/// the file, and the memory that the sheet holds.
async fn unpack(
    app: &App,
    tenant: Tenant,
    bytes: Vec<u8>,
    sheet: Option<String>,
) -> Result<(Source, Vec<u8>, Permit), Problem> {
    let turn = app.0.capacity.unpacking.take(tenant, 1).await;
    // The other import's file may be waiting for this turn, and would never give its memory up.
    let attainable = FILE_MEMORY_KIBIBYTES as u32 - kibibytes(MAX_BYTES) - kibibytes(bytes.len());
    let (workbook, turn) = blocking(move || Ok((Workbook::inspect(bytes)?, turn))).await?;
    let mut memory = app
        .0
        .capacity
        .file_memory
        .take(
            tenant,
            kibibytes(workbook.bytes_to_unpack()).min(attainable),
        )
        .await;
    blocking(move || {
        let _turn = turn;
        let (source, bytes) = workbook.unpack(sheet.as_deref())?;
        shrink(&mut memory, source.size());
        Ok((source, bytes, memory))
    })
    .await
}

async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, sheet::Error> + Send + 'static,
) -> Result<T, Problem> {
    threads::run(async move || work().map_err(refusal)).await
}

/// The allocator maps a buffer of the largest size from the system, and gives it back when it is
/// freed. It may keep a smaller one, on each thread. Only the part that is written takes memory.
fn buffer_for(kibibytes: u32) -> Vec<u8> {
    if kibibytes > 1024 {
        Vec::with_capacity(MAX_BYTES)
    } else {
        Vec::new()
    }
}

fn kibibytes(bytes: usize) -> u32 {
    u32::try_from(bytes.div_ceil(1024)).unwrap_or(u32::MAX)
}

/// Gives back what a permit has beyond so many bytes.
fn shrink(permit: &mut Permit, bytes: usize) {
    for part in permit.iter_mut().flatten() {
        drop(part.split(part.num_permits().saturating_sub(kibibytes(bytes) as usize)));
    }
}

async fn wait_for(
    share: &Share,
    tenant: Tenant,
    amount: u32,
    patience: Duration,
) -> Result<Permit, Problem> {
    let taken = tokio::time::timeout(patience, share.take(tenant, amount)).await;
    taken.map_err(|_| Problem::busy("other imports are under way; nothing was changed"))
}

pub(super) fn refusal(error: sheet::Error) -> Problem {
    match error {
        sheet::Error::Unreadable {
            code,
            row,
            message,
            remedies,
        } => Problem::invalid(
            code,
            vec![FieldError {
                row,
                remedies,
                ..FieldError::new("file", message)
            }],
        ),
        sheet::Error::Option { option, message } => {
            unit_of_work::Error::invalid(option, message).into()
        }
        sheet::Error::TooLarge(_) | sheet::Error::TooWide { .. } => {
            input::too_large(error.to_string())
        }
    }
}
