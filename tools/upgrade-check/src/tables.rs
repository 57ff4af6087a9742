//! The rows of every table, before the upgrade and after it.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Map, Value};
use system_tests::System;
use test_support::TestDatabase;

use crate::expected::{DROPPED_TABLES, OUTCOMES, Outcome, REWRITES, Rewrite};

/// A replica changes these even while it neither sends nor handles.
const BOOKKEEPING: &[(&str, &str)] = &[
    ("outbox_links", "due_at"),
    ("employee_erasures", "look_again_at"),
];
/// It has rows only while a consumer is at work.
const EMPTY_WHEN_STOPPED: &str = "inbox_holders";
const TABLE_NAMES: &str =
    "SELECT tablename::text FROM pg_tables WHERE schemaname = current_schema()";

type Row = Map<String, Value>;

struct Table {
    service: usize,
    name: String,
    /// Without the cells that may change.
    rows: Vec<Row>,
}

struct Expectation {
    service: usize,
    outcome: &'static Outcome,
    rows: Vec<String>,
}

pub struct Tables {
    tables: Vec<Table>,
    expectations: Vec<Expectation>,
}

impl Tables {
    /// Panics if the stored data leaves a table or an expectation out, since the check would then
    /// be blind to it.
    pub async fn read(system: &System, format: u8) -> Self {
        let rewrites: Vec<_> = REWRITES
            .iter()
            .filter(|rewrite| rewrite.formats.contains(&format))
            .collect();
        let outcomes: Vec<_> = OUTCOMES
            .iter()
            .filter(|outcome| outcome.formats.contains(&format))
            .collect();
        let mut tables = Vec::new();
        let mut expectations = Vec::new();
        for (service, db) in system.databases.iter().enumerate() {
            for name in db.column::<String>(TABLE_NAMES).await {
                for &outcome in outcomes.iter().filter(|outcome| outcome.table == name) {
                    expectations.push(Expectation {
                        service,
                        outcome,
                        rows: sorted_rows(db, outcome.expected).await,
                    });
                }
                tables.push(Table {
                    service,
                    rows: fixed_cells(db, &name, &rewrites).await,
                    name,
                });
            }
        }

        for Rewrite { table, rows, .. } in rewrites {
            let mut matched = 0;
            for Table { service, .. } in tables.iter().filter(|stored| stored.name == *table) {
                matched += system.databases[*service]
                    .count(&format!("{table} WHERE {rows}"))
                    .await;
            }
            assert!(matched > 0, "format {format} has no {table} where {rows}");
        }
        for Outcome { expected, .. } in outcomes {
            let finds_rows =
                |one: &Expectation| one.outcome.expected == *expected && !one.rows.is_empty();
            assert!(
                expectations.iter().any(finds_rows),
                "format {format} has nothing for: {expected}"
            );
        }
        let mut empty: BTreeSet<_> = tables.iter().map(|table| table.name.as_str()).collect();
        for table in tables
            .iter()
            .filter(|table| !table.rows.is_empty() || table.name == EMPTY_WHEN_STOPPED)
        {
            empty.remove(table.name.as_str());
        }
        assert!(
            empty.is_empty(),
            "in format {format}, these tables are empty in every database: {empty:?}"
        );
        Self {
            tables,
            expectations,
        }
    }

    pub fn row_count(&self) -> usize {
        self.tables.iter().map(|table| table.rows.len()).sum()
    }

    /// What the upgraded databases lack.
    pub async fn lost(&self, system: &System) -> Vec<String> {
        let mut lost = Vec::new();
        for Table {
            service,
            name,
            rows,
        } in &self.tables
        {
            let db = &system.databases[*service];
            if db.column::<String>(TABLE_NAMES).await.contains(name) {
                lost.extend(
                    first_missing(rows, &fixed_cells(db, name, &[]).await)
                        .map(|row| format!("{name} has lost {row}")),
                );
            } else if !DROPPED_TABLES.contains(&name.as_str()) {
                lost.push(format!("the table {name} is gone"));
            }
        }
        for Expectation {
            service,
            outcome,
            rows,
        } in &self.expectations
        {
            let found = sorted_rows(&system.databases[*service], outcome.found).await;
            if found != *rows {
                lost.push(format!(
                    "`{}` gives {found:?}, and not {rows:?}",
                    outcome.found
                ));
            }
        }
        lost
    }
}

async fn sorted_rows(db: &TestDatabase, query: &str) -> Vec<String> {
    db.column(&format!(
        "SELECT found::text FROM ({query}) found ORDER BY 1"
    ))
    .await
}

/// A table's rows, without its bookkeeping and the cells that these rewrites name.
async fn fixed_cells(db: &TestDatabase, table: &str, rewrites: &[&Rewrite]) -> Vec<Row> {
    let mut cells = "to_jsonb(stored)".to_owned();
    for (_, column) in BOOKKEEPING.iter().filter(|(name, _)| *name == table) {
        cells += &format!(" - '{column}'");
    }
    for Rewrite { rows, columns, .. } in rewrites.iter().filter(|rewrite| rewrite.table == table) {
        cells += &format!(
            " - CASE WHEN {rows} THEN '{{{}}}'::text[] ELSE '{{}}' END",
            columns.join(",")
        );
    }
    let rows: Vec<Value> = db
        .column(&format!("SELECT {cells} FROM {table} stored"))
        .await;
    rows.into_iter()
        .map(|row| serde_json::from_value(row).expect("a row"))
        .collect()
}

/// The first old row whose cells no new row has.
fn first_missing(old: &[Row], new: &[Row]) -> Option<Value> {
    let cells = |row: &Row, columns: &[&String]| {
        Value::from_iter(columns.iter().map(|name| row.get(*name).cloned()))
    };
    let mut new_by_columns = BTreeMap::<Vec<&String>, BTreeSet<String>>::new();
    for row in old {
        let columns: Vec<&String> = row.keys().collect();
        let present = new_by_columns.entry(columns.clone()).or_insert_with(|| {
            let whole = new
                .iter()
                .filter(|new| columns.iter().all(|name| new.contains_key(*name)));
            whole.map(|new| cells(new, &columns).to_string()).collect()
        });
        if !present.contains(&cells(row, &columns).to_string()) {
            return Some(row.clone().into());
        }
    }
    None
}
