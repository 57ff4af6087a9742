//! The feed.

use std::{sync::Arc, time::Duration};

use axum::{Extension, Json, http::StatusCode};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use service_host::{Caller, Problem, Query, Reader, Routes};
use tokio::time::Instant;
use unit_of_work::{Error, TenantScope};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use crate::{
    confirmation::Confirmation,
    db::feed::{self, Choice, Overtaken},
    domain::{Pattern, Start},
    waiting::Waiting,
};

const LONGEST_WAIT: Duration = Duration::from_secs(25);

pub fn routes() -> Routes {
    Routes::new().routes(routes!(read))
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct Reading {
    /// The last page's `nextCursor`, or `latest` for the end. Without it, the feed starts at the oldest event that it keeps.
    after: Option<String>,
    #[param(minimum = 1, maximum = 500, default = 50)]
    limit: Option<u64>,
    /// Patterns of routing keys, comma-separated: `employee.*,asset.AssetAssigned`.
    #[serde(rename = "type")]
    types: Option<String>,
    /// Seconds for which an empty answer is held, in case an event comes.
    #[param(value_type = Option<u32>, maximum = 25)]
    wait: Option<String>,
    /// Also count the events from `after` to the end.
    total: Option<bool>,
}

impl Reading {
    fn limit(&self) -> Result<u16, Error> {
        let limit = u16::try_from(self.limit.unwrap_or(50))
            .ok()
            .filter(|limit| (1..=500).contains(limit));
        limit.ok_or_else(|| Error::invalid("limit", "must be between 1 and 500"))
    }

    fn wanted(&self) -> Result<Vec<Pattern>, Error> {
        let Some(types) = self.types.as_deref().filter(|types| !types.is_empty()) else {
            return Ok(vec![Pattern::all()]);
        };
        let patterns: Result<_, String> = types
            .split(',')
            .map(|pattern| Pattern::try_from(pattern.to_owned()))
            .collect();
        patterns.map_err(|reason| Error::invalid("type", reason))
    }

    fn wait(&self) -> Result<Duration, Error> {
        let Some(text) = self.wait.as_deref().filter(|text| !text.is_empty()) else {
            return Ok(Duration::ZERO);
        };
        let seconds = text
            .parse()
            .ok()
            .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        let wait = seconds
            .or_else(|| humantime::parse_duration(text).ok())
            .filter(|wait| *wait <= LONGEST_WAIT);
        wait.ok_or_else(|| Error::invalid("wait", "must be between 0 and 25 seconds"))
    }
}

/// The next events, in the order in which they came.
#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct FeedPage {
    /// Envelopes, as /asyncapi.json describes them. Fewer than `limit` means that the end was reached.
    #[schema(value_type = Vec<Object>, example = json!([]))]
    items: Vec<Box<RawValue>>,
    /// Pass it as `after`, also when there were no items.
    #[schema(example = "42-9f3a61c07be4d258")]
    next_cursor: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    total: Option<i64>,
    /// For each pattern in `type` that looks mistyped.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schema(required = false, example = json!([]))]
    warnings: Vec<String>,
}

pub(super) fn gone(overtaken: Overtaken) -> Problem {
    let (code, cause) = match overtaken {
        Overtaken::ByRetention => (
            "cursor_expired",
            "events after this cursor are older than FEED_RETENTION, and are no longer kept",
        ),
        Overtaken::ByARewind => (
            "cursor_rewound",
            "this tenant's feed has no such place; its database may have been restored",
        ),
    };
    Problem::new(
        StatusCode::GONE,
        code,
        format!("{cause}. Start again without `after`, and skip the `eventId`s that you have had"),
    )
}

/// Read the tenant's events
///
/// `hr`, `viewer` and `it` see the employee and asset events, `recruiter` recruitment's, and `integrator` all.
#[utoipa::path(get, path = "/api/events", params(Reading), responses(
    (status = 200, body = FeedPage),
    (status = 410, description = "Retention or a rewind has overtaken the cursor", body = Problem, content_type = "application/problem+json"),
))]
async fn read(
    reader: Reader,
    Extension(caller): Extension<Caller>,
    Extension(waiting): Extension<Arc<Waiting>>,
    Extension(confirmation): Extension<Arc<Confirmation>>,
    Query(reading): Query<Reading>,
) -> Result<Json<FeedPage>, Problem> {
    let start = reading.after.as_deref().unwrap_or_default().parse();
    let mut start: Start =
        start.map_err(|reason| Problem::malformed(format!("after: {reason}")))?;
    let choice = Choice {
        wanted: reading.wanted()?,
        visible: Pattern::visible(|role| caller.has(role)),
    };
    let limit = reading.limit()?;
    let deadline = Instant::now() + reading.wait()?;
    loop {
        confirmation.wait().await?;
        let stretch = feed::read(&reader, start, &choice, limit, reading.total == Some(true))
            .await?
            .map_err(gone)?;
        if !stretch.envelopes.is_empty() {
            confirmation.require().await?;
        }
        if !stretch.envelopes.is_empty()
            || !waiting
                .grows(reader.tenant(), stretch.next.number, deadline)
                .await?
        {
            let items = stretch
                .envelopes
                .into_iter()
                .map(RawValue::from_string)
                .collect::<Result<_, _>>()?;
            let next_cursor = stretch.next.to_string();
            let warnings = Pattern::warnings(&choice.wanted);
            return Ok(Json(FeedPage {
                items,
                next_cursor,
                total: stretch.total,
                warnings,
            }));
        }
        start = Start::After(stretch.next);
    }
}
