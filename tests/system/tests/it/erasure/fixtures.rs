//! Erasing a person, following the erasure, and searching every table and log for what is left.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use system_tests::{Api, every_service, text};
use test_support::wait_for;

use crate::support::company::Company;

/// A word that stands in each text about the person who is erased.
pub const MARK: &str = "zqx";

pub async fn erase(api: &Api, person: &str) -> Value {
    api.act_with(person, "erase", json!({"reason": "They asked"}))
        .await
        .ok()
}

/// The erasure's status, and then each consumer with the status of its receipt.
pub async fn proof(api: &Api, person: &str) -> Vec<String> {
    let erasure = api.get(&format!("{person}/erasure")).await.ok();
    let mut lines = vec![text(&erasure["status"]).to_owned()];
    for receipt in erasure["consumers"].as_array().unwrap() {
        lines.push(format!(
            "{} {}",
            text(&receipt["consumer"]),
            text(&receipt["status"])
        ));
    }
    lines
}

pub async fn wait_for_erasure(api: &Api, person: &str) {
    api.wait_for(&format!("{person}/erasure"), "/status", "Complete")
        .await;
}

impl Company {
    /// Every column of every table that holds the word, in any letter case, as text or as bytes.
    pub async fn columns_with(&self, word: &str) -> BTreeSet<String> {
        let mut found = BTreeSet::new();
        let hex: String = word.bytes().map(|byte| format!("{byte:02x}")).collect();
        for (listed, db) in every_service().zip(&self.databases) {
            let tables = db
                .column::<String>(
                    "SELECT tablename::text
                     FROM pg_tables
                     WHERE schemaname = 'public'",
                )
                .await;
            let service = listed.name;
            let search = |table: &String| {
                format!(
                    "SELECT '{service} {table}.' || name
                     FROM (SELECT to_jsonb(t) FROM {table} t) rows (whole),
                         jsonb_each_text(whole) cells (name, value)
                     WHERE value ILIKE '%{word}%'
                         OR (name = 'body' AND value LIKE '\\\\x%{hex}%')"
                )
            };
            let searches: Vec<_> = tables.iter().map(search).collect();
            found.extend(db.column::<String>(&searches.join(" UNION ")).await);
        }
        found
    }

    /// Asserts that [`MARK`] is in no table and in no log.
    pub async fn expect_no_trace(&self) {
        assert_eq!(self.columns_with(MARK).await, BTreeSet::new());
        for replica in [&self.hr, &self.recruiter, &self.it]
            .into_iter()
            .chain(&self.others)
        {
            assert!(
                !replica.log().to_lowercase().contains(MARK),
                "{}",
                replica.log()
            );
        }
    }

    /// Makes a service's handlers fail on a table, with an error that quotes the row.
    pub async fn break_table(&self, service: usize, table: &str) {
        let sql = format!(
            "CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql
             AS $$ BEGIN RAISE 'cannot store %', NEW; END $$;
             CREATE TRIGGER refuse BEFORE INSERT ON {table}
             FOR EACH ROW EXECUTE FUNCTION refuse()"
        );
        self.databases[service].execute(&sql).await;
    }

    pub async fn mend_table(&self, service: usize) {
        self.databases[service]
            .execute("DROP FUNCTION refuse CASCADE")
            .await;
    }

    /// Waits until there are so many `rows`, which is a table with an optional condition.
    pub async fn wait_for_rows(&self, service: usize, count: i64, rows: &str) {
        wait_for((rows, count), async || {
            (rows, self.databases[service].count(rows).await)
        })
        .await;
    }
}
