//! The operator's search of the outbox and the inbox.
//!
//! A page must read only a few rows, however long the history is. The index that gives rows in the
//! order of time starts with their status. So a search is a union with a branch for each status,
//! and each branch reads no more than one page:
//!
//! ```sql
//! SELECT … FROM (
//!     (SELECT * FROM outbox_messages WHERE false)
//!     UNION ALL (SELECT * FROM outbox_messages WHERE status = 'Failed' AND … ORDER BY … LIMIT 51)
//!     UNION ALL (SELECT * FROM outbox_messages WHERE status = 'Discarded' AND … LIMIT 51)
//!     ORDER BY … LIMIT 51
//! ) message ORDER BY … LIMIT 51
//! ```
//!
//! The first branch keeps the statement valid when the filter leaves no other.

use chrono::{DateTime, Utc};
use serde::Serialize;
use sqlx::{FromRow, Postgres, QueryBuilder, postgres::PgRow};
use uuid::Uuid;

use super::{calls::timed, page::Cursor, store::PostgresStore};
use crate::error::Error;

/// Joins an outbox row, `message`, to the `claim` that holds it.
pub(super) const JOIN_CLAIM: &str = "
    LEFT JOIN LATERAL (
        SELECT id, started_at_utc
        FROM outbox_claims
        WHERE message.status = 'Pending'
          AND sequences @> message.sequence
        ORDER BY id
        LIMIT 1
    ) claim ON true";

/// The rows that operators see as Pending.
const IS_UNCLAIMED: &str = "status = 'Pending' AND NOT (SELECT outbox_in_flight()) @> sequence";

/// The rows that operators see as Processing. They are stored as Pending too.
const IS_CLAIMED: &str = "
    status = 'Pending'
    AND NOT parked
    AND sequence = ANY (ARRAY(
        SELECT generate_series(lower(part), upper(part) - 1)
        FROM unnest(outbox_in_flight()) part
    ))";

/// The rows whose receipts are awaited as a part of a large batch: see `sql/awaited.sql`.
const IS_AWAITED_IN_A_BATCH: &str = "(
        SELECT coalesce(range_agg(part), '{}')
        FROM outbox_awaited, unnest(sequences) part
    ) @> sequence";

/// This follows from [`IS_AWAITED_IN_A_BATCH`], but leads to an index.
const WAS_SENT_IN_A_BATCH: &str =
    "event_id = ANY (ARRAY(SELECT unnest(events) FROM outbox_awaited))";

/// The best index depends on the filter's values, and a plan that was kept may have been made for
/// an empty table.
const BEGIN_WITH_FRESH_PLANS: &str = "BEGIN;
    SET LOCAL plan_cache_mode = force_custom_plan;
    SET LOCAL jit = off;
    SET LOCAL enable_seqscan = off;
    SET LOCAL max_parallel_workers_per_gather = 0";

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

#[derive(Clone, Copy)]
pub(super) enum Table<'a> {
    Outbox,
    Inbox { consumer: &'a str },
}

impl Table<'_> {
    fn name(self) -> &'static str {
        match self {
            Self::Outbox => "outbox_messages",
            Self::Inbox { .. } => "inbox_messages",
        }
    }

    /// The column by which its rows are ordered.
    pub fn time_column(self) -> &'static str {
        match self {
            Self::Outbox => "occurred_at_utc",
            Self::Inbox { .. } => "changed_at_utc",
        }
    }

    /// Every status that operators can see in it.
    pub fn statuses(self) -> &'static [&'static str] {
        match self {
            Self::Outbox => &[
                "Pending",
                "Processing",
                "Failed",
                "Processed",
                "DeadLettered",
                "Discarded",
            ],
            Self::Inbox { .. } => &["Handled", "DeadLettered", "Discarded"],
        }
    }
}

#[derive(Clone, Copy)]
pub(super) enum Order {
    OldestFirst,
    NewestFirst,
}

pub(super) struct Search<'a> {
    pub table: Table<'a>,
    pub filter: &'a Filter,

    /// The statuses that a row may have. The filter can narrow them down.
    pub statuses: &'a [&'static str],

    pub after: Option<Cursor>,
    pub order: Order,

    /// The most rows to find. A count ignores it.
    pub limit: usize,
}

impl Search<'_> {
    /// Selects `columns` from a page of the matching rows, which are named `message`, and from
    /// their `claim` if they are the outbox's.
    fn page_query(&self, columns: &str) -> QueryBuilder<Postgres> {
        let time = self.table.time_column();
        let direction = match self.order {
            Order::OldestFirst => "ASC",
            Order::NewestFirst => "DESC",
        };
        let order_and_limit = format!(
            " ORDER BY {time} {direction}, sequence {direction} LIMIT {}",
            self.limit
        );

        let mut query = self.select_from_branches(columns, &order_and_limit);
        if let Table::Outbox = self.table {
            query.push(JOIN_CLAIM);
        }
        query.push(order_and_limit);
        query
    }

    fn count_query(&self) -> QueryBuilder<Postgres> {
        self.select_from_branches("count(*)", "")
    }

    /// Selects from the union of the branches. `order_and_limit` ends each of them, and the union.
    fn select_from_branches(&self, columns: &str, order_and_limit: &str) -> QueryBuilder<Postgres> {
        let table = self.table.name();
        let mut query = QueryBuilder::new(format!(
            "SELECT {columns} FROM ((SELECT * FROM {table} WHERE false)"
        ));

        for branch in self.branches() {
            query.push(format!(" UNION ALL (SELECT * FROM {table} WHERE {branch}"));
            self.push_filter(&mut query);
            self.push_cursor(&mut query);
            query.push(order_and_limit).push(")");
        }

        query.push(order_and_limit).push(") message");
        query
    }

    /// Conditions that share no row, and together give the rows with the wanted statuses and
    /// receipts. Each reads the status index in order, or another if that is more selective.
    fn branches(&self) -> Vec<String> {
        let wanted_status = self.filter.status.as_deref();

        let mut branches = Vec::new();
        for &status in self.statuses {
            if wanted_status.is_none_or(|wanted| wanted == status) {
                branches.extend(self.branches_of(status));
            }
        }
        branches
    }

    fn branches_of(&self, status: &str) -> Vec<String> {
        let has_status = match status {
            "Pending" => IS_UNCLAIMED.to_owned(),
            "Processing" => IS_CLAIMED.to_owned(),
            _ => format!("status = '{status}'"),
        };
        let Some(wants_awaited) = self.filter.awaiting_receipt else {
            return vec![has_status];
        };

        let has_awaiting_delivery = format!(
            "EXISTS (
                SELECT
                FROM outbox_deliveries
                WHERE status = 'Awaiting'
                  AND event_id = {}.event_id
            )",
            self.table.name()
        );
        let awaited_singly = format!("{has_status} AND {has_awaiting_delivery}");
        let not_awaited_singly = format!("{has_status} AND NOT {has_awaiting_delivery}");

        // Only a Processed row can also be awaited as a part of a batch.
        let may_be_in_a_batch = status == "Processed";
        match (wants_awaited, may_be_in_a_batch) {
            (true, false) => vec![awaited_singly],
            (true, true) => vec![
                awaited_singly,
                format!(
                    "{not_awaited_singly} AND {IS_AWAITED_IN_A_BATCH} AND {WAS_SENT_IN_A_BATCH}"
                ),
            ],
            (false, false) => vec![not_awaited_singly],
            (false, true) => vec![format!(
                "{not_awaited_singly} AND NOT {IS_AWAITED_IN_A_BATCH}"
            )],
        }
    }

    /// Adds the conditions that all branches share.
    fn push_filter(&self, query: &mut QueryBuilder<Postgres>) {
        let filter = self.filter;
        let table = self.table.name();
        let time = self.table.time_column();

        if let Table::Inbox { consumer } = self.table {
            query.push(" AND consumer = ").push_bind(consumer);
        }
        push_if_set(query, "event_id =", filter.event_id);
        push_if_set(query, "event_type =", filter.event_type.as_deref());
        if let Some(names) = &filter.event_types {
            query.push(" AND event_type = ANY (");
            query.push_bind(names).push(")");
        }
        if let Some(bypassed) = filter.bypassed {
            let exists = if bypassed { "EXISTS" } else { "NOT EXISTS" };
            query.push(format!(
                " AND {exists} (SELECT FROM outbox_bypasses WHERE event_id = {table}.event_id)"
            ));
        }
        push_if_set(query, "aggregate_id =", filter.aggregate_id);
        push_if_set(query, "correlation_id =", filter.correlation_id.as_deref());
        push_if_set(query, "tenant_number =", filter.tenant_id);
        push_if_set(query, &format!("{time} >="), filter.from);
        push_if_set(query, &format!("{time} <="), filter.to);
    }

    fn push_cursor(&self, query: &mut QueryBuilder<Postgres>) {
        let Some(cursor) = self.after else {
            return;
        };
        let time = self.table.time_column();
        let comparison = match self.order {
            Order::OldestFirst => ">",
            Order::NewestFirst => "<",
        };

        query.push(format!(" AND ({time}, sequence) {comparison} ("));
        query.push_bind(cursor.time).push(", ");
        query.push_bind(cursor.sequence).push(")");
    }
}

/// Adds `AND <comparison> <value>`, if there is a value.
fn push_if_set<'a, T>(query: &mut QueryBuilder<Postgres>, comparison: &str, value: Option<T>)
where
    T: sqlx::Encode<'a, Postgres> + sqlx::Type<Postgres>,
{
    if let Some(value) = value {
        query.push(format!(" AND {comparison} ")).push_bind(value);
    }
}

#[derive(FromRow)]
struct Count {
    count: i64,
}

impl PostgresStore {
    /// These columns of a page of the rows that match.
    pub(super) async fn search<T>(
        &self,
        search: &Search<'_>,
        columns: &str,
    ) -> Result<Vec<T>, Error>
    where
        T: for<'r> FromRow<'r, PgRow> + Send + Unpin,
    {
        self.fetch_with_fresh_plan(search.page_query(columns)).await
    }

    /// Counts all the rows that match.
    pub(super) async fn count(&self, search: &Search<'_>) -> Result<i64, Error> {
        let rows: Vec<Count> = self.fetch_with_fresh_plan(search.count_query()).await?;
        Ok(rows.first().map_or(0, |row| row.count))
    }

    /// Runs a query in a transaction that begins with [`BEGIN_WITH_FRESH_PLANS`].
    pub(super) async fn fetch_with_fresh_plan<T>(
        &self,
        mut query: QueryBuilder<Postgres>,
    ) -> Result<Vec<T>, Error>
    where
        T: for<'r> FromRow<'r, PgRow> + Send + Unpin,
    {
        timed::<_, sqlx::Error>(async {
            let mut transaction = self.pool().begin_with(BEGIN_WITH_FRESH_PLANS).await?;
            let rows = query.build_query_as().fetch_all(&mut *transaction).await?;
            transaction.commit().await?;
            Ok(rows)
        })
        .await
    }
}

#[cfg(test)]
mod tests {
    use sea_orm::SqlxPostgresConnector;
    use serde_json::Value;
    use sqlx::{AssertSqlSafe, Execute};
    use test_support::TestDatabase;

    use super::*;

    /// Processed events, of which the seventh has a rare type.
    const LONG_HISTORY: &str = "
        INSERT INTO outbox_messages (
            id, event_id, event_type, payload_json,
            occurred_at_utc, source_service, status, correlation_id
        )
        SELECT md5(n::text)::uuid,
               md5(n::text)::uuid,
               CASE n WHEN 7 THEN 'Rare' ELSE 'Usual' END,
               jsonb_build_object(
                   'aggregateId', md5(n::text)::uuid,
                   'tenantId', n,
                   'filler', repeat('x', 500)
               ),
               now() + n * interval '1 second',
               'shop',
               'Processed',
               n::text
        FROM generate_series(1, 20000) n;

        ANALYZE";

    fn filter_with(set: impl FnOnce(&mut Filter)) -> Filter {
        let mut filter = Filter::default();
        set(&mut filter);
        filter
    }

    async fn explain_first_page(db: &TestDatabase, filter: &Filter) -> Value {
        let search = Search {
            table: Table::Outbox,
            filter,
            statuses: &["Pending", "Processing", "Processed", "DeadLettered"],
            after: None,
            order: Order::NewestFirst,
            limit: 50,
        };
        let mut query = search.page_query("event_id");

        let explain = format!(
            "EXPLAIN (ANALYZE, BUFFERS, FORMAT JSON) {}",
            query.sql().as_str()
        );
        let arguments = query.build().take_arguments().unwrap().unwrap_or_default();
        sqlx::query_scalar_with(AssertSqlSafe(explain), arguments)
            .fetch_one(&db.pool)
            .await
            .unwrap()
    }

    #[tokio::test]
    async fn a_page_of_any_filter_reads_few_of_the_tables_pages() {
        let db = TestDatabase::create().await;
        let connection = SqlxPostgresConnector::from_sqlx_postgres_pool(db.pool.clone());
        PostgresStore::open(&connection).await.unwrap();
        db.execute(LONG_HISTORY).await;

        let filters = [
            Filter::default(),
            filter_with(|filter| filter.status = Some("DeadLettered".into())),
            filter_with(|filter| filter.event_type = Some("Rare".into())),
            filter_with(|filter| filter.event_type = Some("Usual".into())),
            filter_with(|filter| filter.aggregate_id = Some(Uuid::max())),
            filter_with(|filter| filter.correlation_id = Some("7".into())),
            filter_with(|filter| filter.tenant_id = Some(7)),
            filter_with(|filter| filter.bypassed = Some(true)),
            filter_with(|filter| filter.awaiting_receipt = Some(true)),
            filter_with(|filter| filter.to = Some(Utc::now())),
        ];
        for filter in filters {
            let plan = explain_first_page(&db, &filter).await;
            let cached = plan[0]["Plan"]["Shared Hit Blocks"].as_i64().unwrap();
            let read = plan[0]["Plan"]["Shared Read Blocks"].as_i64().unwrap();
            assert!(cached + read < 100, "{filter:?}: {plan:#}");
        }
    }
}
