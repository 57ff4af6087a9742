//! Erasing a person. Each text about them holds `MARK`, which must then be nowhere.

mod columns;
mod feed;
mod files;
mod life;
mod own_data;
mod proofs;
mod records;
mod retention;
mod rewinds;
mod troubles;

use std::collections::BTreeSet;

use serde_json::{Value, json};
use system_tests::{Api, every_service, text};
use test_support::wait_for;

use crate::company::Company;

const MARK: &str = "zqx";

async fn erase(api: &Api, person: &str) -> Value {
    api.act_with(person, "erase", json!({"reason": "They asked"}))
        .await
        .ok()
}

/// The status, and then each consumer with its own.
async fn proof(api: &Api, person: &str) -> Vec<String> {
    let erasure = api.get(&format!("{person}/erasure")).await.ok();
    let receipts = erasure["consumers"].as_array().unwrap().iter();
    let receipts = receipts.map(|receipt| {
        format!(
            "{} {}",
            text(&receipt["consumer"]),
            text(&receipt["status"])
        )
    });
    [text(&erasure["status"]).to_owned()]
        .into_iter()
        .chain(receipts)
        .collect()
}

async fn completed(api: &Api, person: &str) {
    api.wait_for(&format!("{person}/erasure"), "/status", "Complete")
        .await;
}

impl Company {
    /// Every column of every table that holds the word, in any letter case, as text or as bytes.
    async fn columns_with(&self, word: &str) -> BTreeSet<String> {
        let mut found = BTreeSet::new();
        let hex: String = word.bytes().map(|byte| format!("{byte:02x}")).collect();
        for (listed, db) in every_service().zip(&self.databases) {
            let tables = db
                .column::<String>(
                    "SELECT tablename::text FROM pg_tables WHERE schemaname = 'public'",
                )
                .await;
            let search = |table: &String| {
                format!(
                    "SELECT '{} {table}.' || name FROM (SELECT to_jsonb(t) FROM {table} t) rows (whole), jsonb_each_text(whole) cells (name, value)
                     WHERE value ILIKE '%{word}%' OR (name = 'body' AND value LIKE '\\\\x%{hex}%')",
                    listed.name
                )
            };
            found.extend(
                db.column::<String>(&Vec::from_iter(tables.iter().map(search)).join(" UNION "))
                    .await,
            );
        }
        found
    }

    async fn expect_no_trace(&self) {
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
    async fn break_table(&self, service: usize, table: &str) {
        let sql = format!(
            "CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE 'cannot store %', NEW; END $$;
             CREATE TRIGGER refuse BEFORE INSERT ON {table} FOR EACH ROW EXECUTE FUNCTION refuse()"
        );
        self.databases[service].execute(&sql).await;
    }

    async fn mend_table(&self, service: usize) {
        self.databases[service]
            .execute("DROP FUNCTION refuse CASCADE")
            .await;
    }

    async fn wait_for_rows(&self, service: usize, count: i64, rows: &str) {
        wait_for((rows, count), async || {
            (rows, self.databases[service].count(rows).await)
        })
        .await;
    }
}
