//! All that an installation holds: as its API shows it, and as the rows of its tables.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;
use staffrelay_system_tests::{Api, text};

use crate::{installation::Installation, records::TENANTS, superset::lacking};

/// The operator's routes that show stored things, and not the moment's.
const STORED_DIAGNOSTICS: [&str; 3] =
    ["/diagnostics/outbox/messages", "/diagnostics/inbox/messages", "/diagnostics/audit"];
const OUTBOX_STATUSES: [&str; 6] = ["DeadLettered", "Discarded", "Failed", "Pending", "Processed", "Processing"];

struct Page {
    api: Api,
    path: String,
    body: Value,
}

struct Table {
    service: usize,
    name: String,
    /// Reads the columns that it had.
    query: String,
    rows: BTreeSet<String>,
}

pub struct Contents {
    pages: Vec<Page>,
    tables: Vec<Table>,
}

impl Contents {
    /// Panics if the stories left a table or a status out, since the check would then be blind to it.
    pub async fn read(installation: &Installation) -> Self {
        let (mut pages, mut tables, mut statuses) = (Vec::new(), Vec::new(), BTreeSet::<String>::new());
        for api in TENANTS.into_iter().flat_map(|tenant| installation.apis(tenant)) {
            pages.extend(all_pages(api).await);
        }
        for service in installation.system.services() {
            let db = &installation.system.databases[service];
            statuses.extend(db.column("SELECT status FROM outbox_messages").await);
            let sql = "SELECT ARRAY[table_name::text, string_agg(quote_ident(column_name), ',')]
                       FROM information_schema.columns WHERE table_schema = current_schema() GROUP BY table_name";
            for [name, columns] in db.column::<[String; 2]>(sql).await {
                let query = format!("SELECT ROW({columns})::text FROM {name}");
                tables.push(Table { service, name, rows: db.column(&query).await.into_iter().collect(), query });
            }
        }
        assert_eq!(Vec::from_iter(statuses), OUTBOX_STATUSES);
        let mut rows: BTreeMap<&str, usize> = BTreeMap::new();
        tables.iter().for_each(|table| *rows.entry(&table.name).or_default() += table.rows.len());
        assert!(rows.values().all(|count| *count > 0), "a table is empty in every database: {rows:?}");
        println!(
            "The release stored {} rows, and shows them in {} answers.",
            rows.values().sum::<usize>(),
            pages.len()
        );
        Self { pages, tables }
    }

    /// What the installation no longer has.
    pub async fn lost(&self, installation: &Installation) -> Vec<String> {
        let mut lost = Vec::new();
        for Page { api, path, body } in &self.pages {
            let now = api.get(path).await.body;
            match body.as_str().zip(now.as_str()) {
                Some((file, now)) => {
                    lost.extend(lost_columns(file, now).map(|name| format!("{path} differs in {name}")))
                }
                None => lost.extend(lacking(body, &now, path)),
            }
        }
        for Table { service, name, query, rows } in &self.tables {
            let now = installation.system.databases[*service].column(query).await.into_iter().collect();
            lost.extend(rows.difference(&now).next().map(|row| format!("{name} has lost {row}")));
        }
        lost
    }
}

/// The columns of a released export that have lost their place or a cell.
fn lost_columns(old: &str, new: &str) -> impl Iterator<Item = String> {
    let new = columns(new);
    let lost = columns(old).into_iter().enumerate().filter(move |(place, (name, cells))| {
        // The release exports the agreed date as `dueOn`, even where the API's `dueOn` is the holder's last day.
        let now_under = if name == "dueOn" { "agreedDueOn" } else { name };
        new.get(*place).is_none_or(|(header, _)| header != name)
            || !new.iter().any(|(header, now)| header == now_under && now == cells)
    });
    lost.map(|(_, (name, _))| name)
}

fn columns(file: &str) -> Vec<(String, Vec<String>)> {
    let mut reader = csv::Reader::from_reader(file.as_bytes());
    let headers = reader.headers().expect("a header").clone();
    let rows: Vec<_> = reader.records().map(|row| row.expect("a row")).collect();
    let cells = |place: usize| rows.iter().map(|row| row[place].to_owned()).collect();
    headers.iter().enumerate().map(|(place, name)| (name.to_owned(), cells(place))).collect()
}

/// Follows the service's own OpenAPI document: each list, and each page of each of its items.
async fn all_pages(api: Api) -> Vec<Page> {
    let (document, mut pages) = (api.get("/openapi.json").await.ok(), Vec::new());
    for (template, item) in document["paths"].as_object().into_iter().flatten() {
        let (list, rest) = template.split_once("/{").unwrap_or((template, ""));
        if item["get"].is_null() || !(list.starts_with("/api/") || STORED_DIAGNOSTICS.contains(&list)) {
            continue;
        }
        let paths = match rest.split_once('}') {
            Some((field, tail)) => {
                let ids = api.column(&format!("{list}?limit=500"), field).await;
                ids.iter().map(|id| format!("{list}/{}{tail}", text(id))).collect()
            }
            None if item["get"].to_string().contains("/parameters/limit") => vec![format!("{list}?limit=500")],
            None => vec![list.to_owned()],
        };
        for path in paths {
            pages.push(Page { body: api.get(&path).await.ok(), api: api.clone(), path });
        }
    }
    pages
}
