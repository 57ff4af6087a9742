//! The route that reads the feed.

use std::{sync::Arc, time::Duration};

use api_types::integration::{FeedPage, FeedQuery};
use axum::{Extension, Json, http::StatusCode};
use serde_json::value::RawValue;
use service_host::{Caller, Problem, Query, Reader, Routes};
use tokio::time::Instant;
use unit_of_work::{Error, TenantScope};
use utoipa_axum::routes;

use super::{
    long_poll::LongPolls,
    model::{StaleCursor, Start},
    queries::{self, Entries, EntryFilter},
    rules::Pattern,
};
use crate::confirmation::Confirmation;

const DEFAULT_LIMIT: u64 = 50;
const MAX_LIMIT: u16 = 500;
const MAX_WAIT: Duration = Duration::from_secs(25);

pub fn routes() -> Routes {
    Routes::new().routes(routes!(read))
}

/// Read the tenant's events
///
/// `hr`, `viewer` and `it` see the employee and asset events, `recruiter` recruitment's, and `integrator` all.
#[utoipa::path(
    get,
    path = "/api/events",
    params(FeedQuery),
    responses(
        (status = 200, body = FeedPage),
        (
            status = 410,
            description = "Retention or a rewind has overtaken the cursor",
            body = Problem,
            content_type = "application/problem+json"
        ),
    )
)]
async fn read(
    reader: Reader,
    Extension(caller): Extension<Caller>,
    Extension(long_polls): Extension<Arc<LongPolls>>,
    Extension(confirmation): Extension<Arc<Confirmation>>,
    Query(query): Query<FeedQuery>,
) -> Result<Json<FeedPage>, Problem> {
    let after = query.after.as_deref().unwrap_or_default();
    let mut start: Start = after
        .parse()
        .map_err(|reason| Problem::malformed(format!("after: {reason}")))?;
    let filter = EntryFilter {
        wanted: parse_types(query.types.as_deref().unwrap_or_default())?,
        visible: Pattern::visible(|role| caller.has(role)),
        limit: check_limit(query.limit.unwrap_or(DEFAULT_LIMIT))?,
        wants_total: query.total == Some(true),
    };
    let deadline = Instant::now() + parse_wait(query.wait.as_deref().unwrap_or_default())?;

    // The feed may grow by entries that the filter leaves out, and the wait then goes on.
    loop {
        confirmation.wait().await?;
        let entries = queries::read(&reader, start, &filter)
            .await?
            .map_err(stale_cursor)?;
        if !entries.envelopes.is_empty() {
            confirmation.require().await?;
            return page(entries, &filter);
        }

        let has_grown = long_polls
            .wait_for_entries(reader.tenant(), entries.next.number, deadline)
            .await?;
        if !has_grown {
            return page(entries, &filter);
        }
        start = Start::After(entries.next);
    }
}

fn page(entries: Entries, filter: &EntryFilter) -> Result<Json<FeedPage>, Problem> {
    let items = entries
        .envelopes
        .into_iter()
        .map(RawValue::from_string)
        .collect::<Result<_, _>>()?;
    Ok(Json(FeedPage {
        items,
        next_cursor: entries.next.to_string(),
        total: entries.total,
        warnings: Pattern::warnings(&filter.wanted),
    }))
}

fn parse_types(types: &str) -> Result<Vec<Pattern>, Error> {
    if types.is_empty() {
        return Ok(vec![Pattern::all()]);
    }

    let patterns: Result<_, String> = types
        .split(',')
        .map(|pattern| Pattern::try_from(pattern.to_owned()))
        .collect();
    patterns.map_err(|reason| Error::invalid("type", reason))
}

fn check_limit(limit: u64) -> Result<u16, Error> {
    match u16::try_from(limit) {
        Ok(limit @ 1..=MAX_LIMIT) => Ok(limit),
        _ => Err(Error::invalid("limit", "must be between 1 and 500")),
    }
}

/// Takes a number of seconds, or a duration such as `500ms`.
fn parse_wait(text: &str) -> Result<Duration, Error> {
    if text.is_empty() {
        return Ok(Duration::ZERO);
    }

    let seconds: Option<f64> = text.parse().ok();
    let wait = seconds
        .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok())
        .or_else(|| humantime::parse_duration(text).ok());
    match wait {
        Some(wait) if wait <= MAX_WAIT => Ok(wait),
        _ => Err(Error::invalid("wait", "must be between 0 and 25 seconds")),
    }
}

/// The 410 for a cursor that cannot be followed.
pub fn stale_cursor(cause: StaleCursor) -> Problem {
    let gone = |code, explanation: &str| {
        let detail = format!(
            "{explanation}. Start again without `after`, and skip the `eventId`s that you have had"
        );
        Problem::new(StatusCode::GONE, code, detail)
    };
    match cause {
        StaleCursor::Expired => gone(
            "cursor_expired",
            "events after this cursor are older than FEED_RETENTION, and are no longer kept",
        ),
        StaleCursor::Rewound => gone(
            "cursor_rewound",
            "this tenant's feed has no such place; its database may have been restored",
        ),
    }
}
