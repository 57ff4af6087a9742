//! Who has held an asset, and correcting the days of a custody.

use chrono::{DateTime, NaiveDate, Utc};
use garde::Validate;
use serde::{Deserialize, Serialize};
use serde_json::json;
use service_host::{Answer, Command, Empty, Listing, Page, PathId, Problem, Reader, Routes};
use unit_of_work::{Error, Result, TenantScope, values::Day};
use utoipa::ToSchema;
use utoipa_axum::routes;

use crate::{
    db::{Context, custody},
    domain::{
        Asset, AssetChange, AssetId, EmployeeId,
        custody::{require_end, require_start},
    },
};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(history))
        .routes(routes!(correct))
}

/// One person's time with an asset.
#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Custody {
    /// The asset's version once it was assigned. It names this custody.
    version: i64,
    #[schema(value_type = Uuid)]
    pub employee_id: EmployeeId,
    /// The day on which it began.
    assigned_on: NaiveDate,
    /// For custody that was recorded later, the earliest instant of that day at which it can have begun.
    assigned_at_utc: DateTime<Utc>,
    assigned_by: String,
    /// The day on which it ended. Null while they still hold it.
    ended_on: Option<NaiveDate>,
    ended_at_utc: Option<DateTime<Utc>>,
    ended_by: Option<String>,
    /// `Returned`, `Lost`, `Damaged` or `Kept`.
    #[schema(example = "Returned")]
    outcome: Option<String>,
    /// What was noted when it ended.
    note: Option<String>,
}

/// Oldest first, with their days and instants as the service's time zone has them.
pub async fn custodies(reader: &Reader, id: AssetId) -> Result<Vec<Custody>> {
    // What was recorded later has only a day. Its instant is that day's start, or that of the step
    // before it on that day.
    let mut last_step: Option<DateTime<Utc>> = None;
    let mut instant_of = |recorded_at: DateTime<Utc>, day: Option<NaiveDate>| {
        let earliest = day.map_or(recorded_at, |day| reader.start_of(day));
        let same_day = last_step.filter(|last| reader.date_at(*last) == reader.date_at(earliest));
        *last_step.insert(same_day.map_or(earliest, |last| last.max(earliest)))
    };
    let mut custodies = Vec::new();
    for entries in custody::list(reader, id).await? {
        let span = entries.span(|instant| reader.date_at(instant));
        custodies.push(Custody {
            version: entries.began_version,
            employee_id: entries.employee_id,
            assigned_on: span.began_on,
            assigned_at_utc: instant_of(entries.began_at, entries.began_on),
            assigned_by: entries.began_by,
            ended_on: span.ended_on,
            ended_at_utc: entries
                .ended_at
                .map(|recorded_at| instant_of(recorded_at, entries.ended_on)),
            ended_by: entries.ended_by,
            outcome: entries.outcome,
            note: entries.note,
        });
    }
    Ok(custodies)
}

/// List who has held an asset, oldest first
#[utoipa::path(get, path = "/api/assets/{id}/history", responses((status = 200, body = Page<Custody>)))]
async fn history(
    reader: Reader,
    PathId(id): PathId<Asset>,
    listing: Listing<Empty>,
) -> Result<Page<Custody>, Problem> {
    reader.get::<Asset>(id).await?;
    listing.page_of(custodies(&reader, id).await?, |custody| custody.version)
}

#[derive(Deserialize, Validate, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[garde(allow_unvalidated)]
#[schema(example = json!({"custodyVersion": 2, "endedOn": "2026-03-31"}))]
struct CustodyCorrection {
    /// The `version` of the custody, in the asset's history.
    custody_version: i64,
    assigned_on: Option<Day>,
    /// For a custody that has ended.
    ended_on: Option<Day>,
}

/// Correct the day on which a custody began or ended
#[utoipa::path(post, path = "/api/assets/{id}/correct-custody", request_body = CustodyCorrection, responses((status = 200, body = Asset)))]
async fn correct(
    PathId(id): PathId<Asset>,
    Command(unit, body): Command<CustodyCorrection>,
) -> Answer {
    Context::open(&unit).await?;
    let mut asset = unit.lock::<Asset>(id).await?;
    asset.require_not_voided()?;
    let all = custody::list(&unit, id).await?;
    let place = all
        .iter()
        .position(|entries| entries.began_version == body.custody_version);
    let place = place.ok_or_else(|| {
        Error::invalid(
            "custodyVersion",
            "is that of no custody in the asset's history",
        )
    })?;
    let spans = Vec::from_iter(
        all.iter()
            .map(|entries| entries.span(|instant| unit.date_at(instant))),
    );
    let entries = &all[place];
    let span = spans[place];
    let began_on = body.assigned_on.map_or(span.began_on, Into::into);
    let ended_on = body.ended_on.map(Into::into).or(span.ended_on);
    if (began_on, ended_on) == (span.began_on, span.ended_on) {
        return unit.updated(asset).await;
    }

    asset.restate(AssetChange::CustodyCorrected, None)?;
    // Only a day that changes is held against its neighbour, so that stored overlaps can be mended
    // one at a time.
    if began_on != span.began_on {
        require_start(began_on, spans[..place].last(), unit.today())?;
        custody::move_entry(&unit, id, entries.began_version, began_on).await?;
        asset.add_detail("assignedOn", json!(span.began_on), json!(began_on));
    }
    if let Some(day) = ended_on {
        let still_held = || {
            Error::invalid(
                "endedOn",
                "is for a custody that has ended; return the asset with returnedOn",
            )
        };
        let ended_version = entries.ended_version.ok_or_else(still_held)?;
        let next = spans.get(place + 1).filter(|_| ended_on != span.ended_on);
        require_end("endedOn", day, Some(began_on), next, unit.today())?;
        if ended_on != span.ended_on {
            custody::move_entry(&unit, id, ended_version, day).await?;
            asset.add_detail("endedOn", json!(span.ended_on), json!(day));
        }
    }
    unit.updated(asset).await
}
