//! Appending to a tenant's feed, and reading it.

use sea_orm::{ConnectionTrait, FromQueryResult};
use shared_kernel::Envelope;
use unit_of_work::{Result, TenantScope, Unit, tenant_sql};
use uuid::Uuid;

use super::{across_tenants, only};
use crate::domain::{Cursor, Filing, Pattern, Start};

/// One statement, since the tenant's next events wait for these.
pub async fn append(unit: &Unit, entries: &[(Envelope, Filing)]) -> Result<()> {
    let sql = tenant_sql!(
        "SELECT feed_append($1, (body ->> 'eventId')::uuid, (body ->> 'aggregateId')::uuid, person, subject, key, body)
         FROM unnest($2::uuid[], $3::uuid[], $4::text[], $5::text[]::jsonb[]) WITH ORDINALITY entry (person, subject, key, body, place)
         ORDER BY place"
    );
    let filings = || entries.iter().map(|(_, filing)| filing);
    let bodies: Result<Vec<String>, _> = entries
        .iter()
        .map(|(event, _)| serde_json::to_string(event))
        .collect();
    let values = [
        Vec::from_iter(filings().map(|filing| filing.person_id)).into(),
        Vec::from_iter(filings().map(|filing| filing.subject_id)).into(),
        Vec::from_iter(filings().map(|filing| filing.routing_key.clone())).into(),
        bodies?.into(),
    ];
    unit.run(sql, values).await.map(drop)
}

/// The aggregates under whose ids this producer has told of this person.
pub async fn aggregates_of(unit: &Unit, filing: &Filing) -> Result<Vec<Uuid>> {
    #[derive(FromQueryResult)]
    struct Found {
        aggregate_id: Uuid,
    }
    // The sums here and below keep the planner off the primary key, through which it would read the
    // tenant's whole feed.
    let sql = tenant_sql!(
        "SELECT DISTINCT aggregate_id FROM feed_entries WHERE tenant_id + 0 = $1 AND person_id = $2 AND split_part(routing_key, '.', 1) = $3"
    );
    let found: Vec<Found> = unit
        .query(sql, [filing.person_id.into(), filing.topic.clone().into()])
        .await?;
    Ok(found.into_iter().map(|found| found.aggregate_id).collect())
}

/// Applies the subject's tombstone to those events, and counts those that it changed.
pub async fn redact(unit: &Unit, filing: &Filing) -> Result<u64> {
    let sql = tenant_sql!(
        "UPDATE feed_entries SET envelope = outbox_redacted(envelope, (SELECT outbox_tombstone($4)))
         WHERE tenant_id + 0 = $1 AND person_id = $2 AND split_part(routing_key, '.', 1) = $3
           AND envelope -> 'data' -> 'erased' IS DISTINCT FROM 'true'"
    );
    unit.run(
        sql,
        [
            filing.person_id.into(),
            filing.topic.clone().into(),
            filing.subject_id.into(),
        ],
    )
    .await
}

/// Each of these tenants' last number.
pub async fn ends(db: &impl ConnectionTrait, tenants: Vec<i64>) -> Result<Vec<(i64, i64)>> {
    #[derive(FromQueryResult)]
    struct End {
        tenant_id: i64,
        last_number: i64,
    }
    let sql = "SELECT tenant_id, last_number FROM feed_heads WHERE tenant_id = ANY ($1)";
    let ends: Vec<End> = across_tenants(db, sql, [tenants.into()]).await?;
    Ok(ends
        .into_iter()
        .map(|end| (end.tenant_id, end.last_number))
        .collect())
}

/// The entries that match a pattern of each list.
pub struct Choice {
    pub wanted: Vec<Pattern>,
    pub visible: Vec<Pattern>,
}

/// Why a cursor cannot be followed.
pub enum Overtaken {
    ByRetention,
    ByARewind,
}

pub struct Stretch {
    /// The number after which it starts.
    pub after: i64,
    pub envelopes: Vec<String>,
    /// Also past the entries that were not chosen.
    pub next: Cursor,
    /// How many chosen entries there are from its start to the feed's end, if that was asked.
    pub total: Option<i64>,
}

#[derive(FromQueryResult)]
struct Read {
    place: i64,
    place_mark: Option<i64>,
    purged_number: i64,
    end_number: i64,
    end_mark: i64,
    envelopes: Vec<String>,
    total: Option<i64>,
}

/// One statement, so that no purge or append can come between the cursor's check, the entries and
/// the feed's end.
pub async fn read(
    scope: &impl TenantScope,
    start: Start,
    choice: &Choice,
    limit: u16,
    wants_total: bool,
) -> Result<Result<Stretch, Overtaken>> {
    let sql = tenant_sql!(
        "SELECT place, feed_mark($1, place) # feed_era() AS place_mark, coalesce(purged_number, 0) AS purged_number,
                coalesce(page.number, last_number, 0) AS end_number, coalesce(page.mark, last_mark, 0) # feed_era() AS end_mark,
                coalesce(page.envelopes, '{}') AS envelopes, CASE WHEN $7 THEN feed_count($1, keys, place) END AS total
         FROM (SELECT feed_keys($1, $4, $5) AS keys OFFSET 0) chosen LEFT JOIN feed_heads ON tenant_id = $1
         CROSS JOIN LATERAL (SELECT coalesce($2, CASE WHEN $3 THEN last_number ELSE purged_number END, 0) AS place) start
         CROSS JOIN LATERAL (
             SELECT array_agg(envelope::text ORDER BY number) AS envelopes,
                    (array_agg(number ORDER BY number))[$6] AS number, (array_agg(mark ORDER BY number))[$6] AS mark
             FROM feed_after($1, keys, place, $6)) page"
    );
    let cursor = if let Start::After(cursor) = start {
        Some(cursor)
    } else {
        None
    };
    let values = [
        cursor.map(|cursor| cursor.number).into(),
        (start == Start::Latest).into(),
        Pattern::for_like(&choice.wanted).into(),
        Pattern::for_like(&choice.visible).into(),
        i32::from(limit).into(),
        wants_total.into(),
    ];
    let read: Read = only(scope.query(sql, values).await?)?;
    Ok(match cursor {
        Some(cursor) if cursor.number < read.purged_number => Err(Overtaken::ByRetention),
        Some(cursor) if read.place_mark != Some(cursor.mark) => Err(Overtaken::ByARewind),
        _ => {
            let next = Cursor {
                number: read.end_number,
                mark: read.end_mark,
            };
            Ok(Stretch {
                after: read.place,
                envelopes: read.envelopes,
                next,
                total: read.total,
            })
        }
    })
}

/// The number that `start` stands for.
pub async fn place(scope: &impl TenantScope, start: Start) -> Result<Result<i64, Overtaken>> {
    let nothing = Choice {
        wanted: Vec::new(),
        visible: Vec::new(),
    };
    Ok(read(scope, start, &nothing, 1, false)
        .await?
        .map(|stretch| stretch.after))
}
