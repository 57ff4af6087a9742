//! Reading the feed. The SQL functions are those of the feed's migration.

use sea_orm::{ConnectionTrait, FromQueryResult};
use unit_of_work::{Result, TenantScope, tenant_sql};

use super::{
    model::{Cursor, StaleCursor, Start},
    rules::Pattern,
};
use crate::queries::{query_all_tenants, single_row};

/// Which entries to read. An entry must match a pattern of each list.
pub struct EntryFilter {
    pub wanted: Vec<Pattern>,
    pub visible: Vec<Pattern>,
    pub limit: u16,
    pub wants_total: bool,
}

pub struct Entries {
    /// The number after which they start.
    pub after: i64,

    pub envelopes: Vec<String>,

    /// It is also past the entries that the filter left out.
    pub next: Cursor,

    /// How many entries match from the start to the feed's end, if that was asked.
    pub total: Option<i64>,
}

#[derive(FromQueryResult)]
struct PageRow {
    start_number: i64,
    start_mark: Option<i64>,

    /// Retention has deleted the entries up to this one.
    purged_number: i64,

    end_number: i64,
    end_mark: i64,
    envelopes: Vec<String>,
    total: Option<i64>,
}

/// This is one statement, so that no purge or append can come between the check of the cursor, the
/// entries and the feed's end.
pub async fn read(
    scope: &impl TenantScope,
    start: Start,
    filter: &EntryFilter,
) -> Result<Result<Entries, StaleCursor>> {
    // A full page ends at its last entry, and any other at the feed's end. `#` is exclusive or.
    let sql = tenant_sql!(
        "SELECT start_number,
                feed_mark($1, start_number) # feed_era() AS start_mark,
                coalesce(purged_number, 0) AS purged_number,
                coalesce(page.number, last_number, 0) AS end_number,
                coalesce(page.mark, last_mark, 0) # feed_era() AS end_mark,
                coalesce(page.envelopes, '{}') AS envelopes,
                CASE WHEN $7 THEN feed_count($1, keys, start_number) END AS total
         FROM (SELECT feed_keys($1, $4, $5) AS keys OFFSET 0) matching
         LEFT JOIN feed_heads ON tenant_id = $1
         CROSS JOIN LATERAL (
             SELECT coalesce($2, CASE WHEN $3 THEN last_number ELSE purged_number END, 0)
                    AS start_number
         ) start
         CROSS JOIN LATERAL (
             SELECT array_agg(envelope::text ORDER BY number) AS envelopes,
                    (array_agg(number ORDER BY number))[$6] AS number,
                    (array_agg(mark ORDER BY number))[$6] AS mark
             FROM feed_after($1, keys, start_number, $6)
         ) page"
    );
    let values = [
        start.cursor().map(|cursor| cursor.number).into(),
        (start == Start::Latest).into(),
        Pattern::for_like(&filter.wanted).into(),
        Pattern::for_like(&filter.visible).into(),
        i32::from(filter.limit).into(),
        filter.wants_total.into(),
    ];
    let row: PageRow = single_row(scope.query(sql, values).await?)?;

    if let Some(cursor) = start.cursor() {
        if cursor.number < row.purged_number {
            return Ok(Err(StaleCursor::Expired));
        }
        if row.start_mark != Some(cursor.mark) {
            return Ok(Err(StaleCursor::Rewound));
        }
    }

    Ok(Ok(Entries {
        after: row.start_number,
        envelopes: row.envelopes,
        next: Cursor {
            number: row.end_number,
            mark: row.end_mark,
        },
        total: row.total,
    }))
}

/// The number that `start` stands for.
pub async fn number_of(scope: &impl TenantScope, start: Start) -> Result<Result<i64, StaleCursor>> {
    let no_entries = EntryFilter {
        wanted: Vec::new(),
        visible: Vec::new(),
        limit: 1,
        wants_total: false,
    };
    let entries = read(scope, start, &no_entries).await?;
    Ok(entries.map(|entries| entries.after))
}

#[derive(FromQueryResult)]
pub struct FeedHead {
    pub tenant_id: i64,
    pub last_number: i64,
}

pub async fn heads(db: &impl ConnectionTrait, tenant_ids: Vec<i64>) -> Result<Vec<FeedHead>> {
    let sql = "SELECT tenant_id, last_number
               FROM feed_heads
               WHERE tenant_id = ANY ($1)";
    query_all_tenants(db, sql, [tenant_ids.into()]).await
}
