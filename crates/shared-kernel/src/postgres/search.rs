//! Filters and keyset pages over the outbox and the inbox.

use std::{fmt, str::FromStr};

use chrono::{DateTime, Datelike, Utc};
use serde::Serialize;
use sqlx::{FromRow, Postgres, QueryBuilder, postgres::PgRow};
use uuid::Uuid;

use super::{PostgresStore, timed};
use crate::Error;

/// Joins an outbox row `m` to the claim that holds it.
pub(super) const WITH_CLAIM: &str = "LEFT JOIN LATERAL (
    SELECT id, started_at_utc FROM outbox_claims WHERE m.status = 'Pending' AND sequences @> m.sequence ORDER BY id LIMIT 1
) claim ON true";

const UNCLAIMED: &str = "status = 'Pending' AND NOT (SELECT outbox_in_flight()) @> sequence";
const CLAIMED: &str = "status = 'Pending' AND NOT parked AND sequence = ANY (ARRAY(
    SELECT generate_series(lower(part), upper(part) - 1) FROM unnest(outbox_in_flight()) part))";

const AWAITED_IN_A_BATCH: &str = "(SELECT coalesce(range_agg(part), '{}') FROM outbox_awaited, unnest(sequences) part) @> sequence";
/// It follows from the last, and leads to an index.
const SENT_IN_A_BATCH: &str = "event_id = ANY (ARRAY(SELECT unnest(events) FROM outbox_awaited))";

/// Which rows to list or repair. Every field that is set must match.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Filter {
    /// One event.
    pub event_id: Option<Uuid>,
    /// The row's status, by name.
    pub status: Option<String>,
    /// The event's name.
    pub event_type: Option<String>,
    /// The aggregate.
    pub aggregate_id: Option<Uuid>,
    /// The flow.
    pub correlation_id: Option<String>,
    /// The tenant.
    pub tenant_id: Option<i64>,
    /// At or after this instant: when an outbox event occurred, or an inbox row reached its
    /// outcome.
    pub from: Option<DateTime<Utc>>,
    /// At or before this instant.
    pub to: Option<DateTime<Utc>>,
    /// Whether an outside queue refused the event.
    pub bypassed: Option<bool>,
    /// Whether some consumer's receipt is missing.
    pub awaiting_receipt: Option<bool>,
    /// Any of these names.
    #[serde(skip)]
    pub event_types: Option<Vec<String>>,
}

/// A place in a list. Its text form is opaque.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cursor(pub(super) DateTime<Utc>, pub(super) i64);

impl fmt::Display for Cursor {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}_{}", self.0.timestamp_micros(), self.1)
    }
}

impl FromStr for Cursor {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let read = |(micros, sequence): (&str, &str)| {
            let instant = DateTime::from_timestamp_micros(micros.parse().ok()?)?;
            (1970..=9999)
                .contains(&instant.year())
                .then_some(Self(instant, sequence.parse().ok()?))
        };
        text.split_once('_')
            .and_then(read)
            .ok_or_else(|| Error::Invalid("not a cursor from this list".into()))
    }
}

/// Part of a list, newest first.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Page<T> {
    /// The rows.
    pub items: Vec<T>,
    /// Where the next page starts, if there is one.
    pub next: Option<Cursor>,
}

impl<T> Page<T> {
    /// Takes one row more than `limit`, which shows that there is a next page.
    pub(super) fn of(mut items: Vec<T>, limit: usize, place: impl Fn(&T) -> Cursor) -> Self {
        let has_more = items.len() > limit;
        items.truncate(limit);
        Self {
            next: items.last().filter(|_| has_more).map(place),
            items,
        }
    }
}

#[derive(Clone, Copy)]
pub(super) enum Table<'a> {
    Outbox,
    Inbox { consumer: &'a str },
}

pub(super) struct Search<'a> {
    pub table: Table<'a>,
    pub filter: &'a Filter,
    pub statuses: &'a [&'static str],
    pub after: Option<Cursor>,
    pub oldest_first: bool,
    pub limit: Option<usize>,
}

impl Search<'_> {
    fn table_name(&self) -> &'static str {
        if matches!(self.table, Table::Outbox) {
            "outbox_messages"
        } else {
            "inbox_messages"
        }
    }

    fn time_column(&self) -> &'static str {
        if matches!(self.table, Table::Outbox) {
            "occurred_at_utc"
        } else {
            "changed_at_utc"
        }
    }

    fn order(&self) -> String {
        let direction = if self.oldest_first { "ASC" } else { "DESC" };
        let limit = self
            .limit
            .map_or("ALL".to_owned(), |limit| limit.to_string());
        format!(
            " ORDER BY {} {direction}, sequence {direction} LIMIT {limit}",
            self.time_column()
        )
    }

    /// Conditions that share no row, and together give the rows with the wanted statuses and
    /// receipts. Each reads the status index in order, or another if that is more selective.
    fn branches(&self) -> Vec<String> {
        let is_wanted = |status: &&&str| {
            self.filter
                .status
                .as_deref()
                .is_none_or(|wanted| wanted == **status)
        };
        let by_status = self
            .statuses
            .iter()
            .filter(is_wanted)
            .map(|status| match *status {
                "Pending" => (UNCLAIMED.to_owned(), false),
                "Processing" => (CLAIMED.to_owned(), false),
                _ => (format!("status = '{status}'"), *status == "Processed"),
            });
        let table = self.table_name();
        let alone = format!(
            "EXISTS (SELECT FROM outbox_deliveries WHERE status = 'Awaiting' AND event_id = {table}.event_id)"
        );
        let by_receipts = |(status, is_processed): (String, bool)| match (
            self.filter.awaiting_receipt,
            is_processed,
        ) {
            (None, _) => vec![status],
            (Some(true), false) => vec![format!("{status} AND {alone}")],
            (Some(false), false) => vec![format!("{status} AND NOT {alone}")],
            (Some(true), true) => vec![
                format!("{status} AND {alone}"),
                format!("{status} AND NOT {alone} AND {AWAITED_IN_A_BATCH} AND {SENT_IN_A_BATCH}"),
            ],
            (Some(false), true) => vec![format!(
                "{status} AND NOT {alone} AND NOT {AWAITED_IN_A_BATCH}"
            )],
        };
        by_status.flat_map(by_receipts).collect()
    }

    /// Selects `columns` from the matching rows, which are named `m`, and from their `claim` if
    /// they are the outbox's.
    fn query(&self, columns: &str, ordered: bool) -> QueryBuilder<Postgres> {
        let filter = self.filter;
        let time = self.time_column();
        let table = self.table_name();
        let order = if ordered { self.order() } else { String::new() };
        let mut query = QueryBuilder::new(format!(
            "SELECT {columns} FROM ((SELECT * FROM {table} WHERE false)"
        ));
        for branch in self.branches() {
            query.push(format!(" UNION ALL (SELECT * FROM {table} WHERE {branch}"));
            if let Table::Inbox { consumer } = self.table {
                and(&mut query, "consumer =", Some(consumer.to_owned()));
            }
            and(&mut query, "event_id =", filter.event_id);
            and(&mut query, "event_type =", filter.event_type.clone());
            if let Some(names) = &filter.event_types {
                query
                    .push(" AND event_type = ANY (")
                    .push_bind(names.clone())
                    .push(")");
            }
            if let Some(wanted) = filter.bypassed {
                let test = if wanted { "EXISTS" } else { "NOT EXISTS" };
                query.push(format!(
                    " AND {test} (SELECT FROM outbox_bypasses WHERE event_id = {table}.event_id)"
                ));
            }
            and(&mut query, "aggregate_id =", filter.aggregate_id);
            and(
                &mut query,
                "correlation_id =",
                filter.correlation_id.clone(),
            );
            and(&mut query, "tenant_number =", filter.tenant_id);
            and(&mut query, &format!("{time} >="), filter.from);
            and(&mut query, &format!("{time} <="), filter.to);
            if let Some(Cursor(instant, sequence)) = self.after {
                query.push(format!(
                    " AND ({time}, sequence) {} (",
                    if self.oldest_first { ">" } else { "<" }
                ));
                query
                    .push_bind(instant)
                    .push(", ")
                    .push_bind(sequence)
                    .push(")");
            }
            query.push(format!("{order})"));
        }
        let claim = if ordered && matches!(self.table, Table::Outbox) {
            WITH_CLAIM
        } else {
            ""
        };
        query.push(format!("{order}) m {claim}{order}"));
        query
    }
}

fn and<T: for<'q> sqlx::Encode<'q, Postgres> + sqlx::Type<Postgres>>(
    query: &mut QueryBuilder<Postgres>,
    test: &str,
    value: Option<T>,
) {
    if let Some(value) = value {
        query.push(format!(" AND {test} ")).push_bind(value);
    }
}

impl PostgresStore {
    pub(super) async fn search<T>(
        &self,
        search: &Search<'_>,
        columns: &str,
    ) -> Result<Vec<T>, Error>
    where
        T: for<'r> FromRow<'r, PgRow> + Send + Unpin,
    {
        self.planned_afresh(search.query(columns, true)).await
    }

    pub(super) async fn count(&self, search: &Search<'_>) -> Result<i64, Error> {
        let counts: Vec<(i64,)> = self.planned_afresh(search.query("count(*)", false)).await?;
        Ok(counts.first().map_or(0, |count| count.0))
    }

    /// The right index depends on the values, and on a table that may have been empty when last
    /// planned.
    pub(super) async fn planned_afresh<T>(
        &self,
        mut query: QueryBuilder<Postgres>,
    ) -> Result<Vec<T>, Error>
    where
        T: for<'r> FromRow<'r, PgRow> + Send + Unpin,
    {
        timed::<_, sqlx::Error>(async {
            let begin = "BEGIN; SET LOCAL plan_cache_mode = force_custom_plan; SET LOCAL jit = off; \
                         SET LOCAL enable_seqscan = off; SET LOCAL max_parallel_workers_per_gather = 0";
            let mut transaction = self.pool().begin_with(begin).await?;
            let rows = query.build_query_as().fetch_all(&mut *transaction).await?;
            transaction.commit().await?;
            Ok(rows)
        })
        .await
    }
}

#[cfg(test)]
mod tests {
    use sqlx::{AssertSqlSafe, Execute};

    use super::*;

    #[tokio::test]
    async fn a_page_of_any_filter_reads_few_of_the_tables_pages() {
        let db = test_support::TestDatabase::create().await;
        PostgresStore::open(&sea_orm::SqlxPostgresConnector::from_sqlx_postgres_pool(
            db.pool.clone(),
        ))
        .await
        .unwrap();
        db.execute(
            "INSERT INTO outbox_messages (id, event_id, event_type, payload_json, occurred_at_utc, source_service, status, correlation_id)
             SELECT md5(n::text)::uuid, md5(n::text)::uuid, CASE n WHEN 7 THEN 'Rare' ELSE 'Usual' END,
                    jsonb_build_object('aggregateId', md5(n::text)::uuid, 'tenantId', n, 'filler', repeat('x', 500)),
                    now() + n * interval '1 second', 'shop', 'Processed', n::text FROM generate_series(1, 20000) n;
             ANALYZE",
        )
        .await;
        let any = Filter::default;
        for filter in [
            any(),
            Filter {
                status: Some("DeadLettered".into()),
                ..any()
            },
            Filter {
                event_type: Some("Rare".into()),
                ..any()
            },
            Filter {
                event_type: Some("Usual".into()),
                ..any()
            },
            Filter {
                aggregate_id: Some(Uuid::max()),
                ..any()
            },
            Filter {
                correlation_id: Some("7".into()),
                ..any()
            },
            Filter {
                tenant_id: Some(7),
                ..any()
            },
            Filter {
                bypassed: Some(true),
                ..any()
            },
            Filter {
                awaiting_receipt: Some(true),
                ..any()
            },
            Filter {
                to: Some(Utc::now()),
                ..any()
            },
        ] {
            let statuses = &["Pending", "Processing", "Processed", "DeadLettered"];
            let search = Search {
                table: Table::Outbox,
                filter: &filter,
                statuses,
                after: None,
                oldest_first: false,
                limit: Some(50),
            };
            let mut query = search.query("event_id", true);
            let explain = AssertSqlSafe(format!(
                "EXPLAIN (ANALYZE, BUFFERS, FORMAT JSON) {}",
                query.sql().as_str()
            ));
            let arguments = query.build().take_arguments().unwrap().unwrap_or_default();
            let plan: serde_json::Value = sqlx::query_scalar_with(explain, arguments)
                .fetch_one(&db.pool)
                .await
                .unwrap();
            let pages = ["Shared Hit Blocks", "Shared Read Blocks"]
                .map(|kind| plan[0]["Plan"][kind].as_i64().unwrap());
            assert!(pages[0] + pages[1] < 100, "{filter:?}: {plan:#}");
        }
    }
}
