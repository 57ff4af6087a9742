//! All that an installation holds, as its API shows it.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use system_tests::{Api, EMPLOYEE, listed, text};

use crate::{installation::Installation, scenarios::TENANTS, superset::lacking};

/// The operator's lists that show stored things, and not the moment's.
const STORED_DIAGNOSTICS: [&str; 4] = [
    "/diagnostics/outbox/messages",
    "/diagnostics/inbox/messages",
    "/diagnostics/audit",
    "/diagnostics/rewinds",
];
const OUTBOX_STATUSES: [&str; 6] = [
    "DeadLettered",
    "Discarded",
    "Failed",
    "Pending",
    "Processed",
    "Processing",
];
/// These show an import that is running.
const NOT_STORED: [&str; 2] = ["/api/employees/import", "/api/assets/import"];
/// They are asked with fixed days, so that a dump's answers hold on any day.
const QUERIES: &[(&str, &[&str])] = &[
    (
        "/api/employees",
        &[
            "limit=500",
            "limit=500&asOf=2020-06-01",
            "limit=500&asOf=2024-01-01",
        ],
    ),
    (
        "/api/reports/headcount",
        &[
            "from=2019-12-01&to=2025-12-31",
            "from=2019-12-01&to=2025-12-31&department=Platform",
        ],
    ),
];

#[derive(Serialize, Deserialize)]
pub struct Page {
    service: usize,
    tenant: u8,
    path: String,
    body: Value,
}

/// Follows each service's own OpenAPI document: each list, and each page of each of its items.
///
/// Panics if the scenarios left a route or a status out, since the check would then be blind to it.
pub async fn read(installation: &Installation) -> Vec<Page> {
    let mut pages = Vec::new();
    for service in installation.system.services() {
        let document = installation.replicas[service]
            .get("/openapi.json")
            .await
            .ok();
        for (template, item) in document["paths"].as_object().into_iter().flatten() {
            let tenants = tenants_to_ask(template, &item["get"]);
            let before = pages.len();
            for &tenant in tenants {
                let api = installation.api(service, tenant);
                for path in paths(installation, &api, tenant, template, &item["get"]).await {
                    let answer = api.get(&path).await;
                    // Not every record has every page: only someone who was erased has an erasure.
                    if answer.status != 404 {
                        pages.push(Page {
                            service,
                            tenant,
                            path,
                            body: answer.ok(),
                        });
                    }
                }
            }
            let is_shown = tenants.is_empty() || pages.len() > before;
            // The integration service raises no events, and only the employee service is rewound.
            let may_be_empty = template.starts_with("/diagnostics/") && service != EMPLOYEE;
            assert!(
                is_shown || may_be_empty,
                "nothing is stored for {template} of {}",
                listed(service).name
            );
        }
    }
    let sent = pages
        .iter()
        .filter(|page| page.path.starts_with("/diagnostics/outbox/messages/"));
    let statuses: BTreeSet<_> = sent.map(|page| text(&page.body["status"])).collect();
    assert_eq!(Vec::from_iter(statuses), OUTBOX_STATUSES);
    pages
}

fn list_of(template: &str) -> &str {
    template.split_once("/{").map_or(template, |(list, _)| list)
}

fn tenants_to_ask(template: &str, operation: &Value) -> &'static [u8] {
    if operation.is_null() || NOT_STORED.contains(&template) {
        &[]
    } else if STORED_DIAGNOSTICS.contains(&list_of(template)) {
        // An operator sees every tenant's at once.
        &TENANTS[..1]
    } else if template.starts_with("/api/") {
        &TENANTS
    } else {
        &[]
    }
}

async fn paths(
    installation: &Installation,
    api: &Api,
    tenant: u8,
    template: &str,
    operation: &Value,
) -> Vec<String> {
    if let Some((_, queries)) = QUERIES.iter().find(|(route, _)| *route == template) {
        return queries
            .iter()
            .map(|query| format!("{template}?{query}"))
            .collect();
    }
    let query = if operation.to_string().contains("/parameters/limit") {
        "?limit=500"
    } else {
        ""
    };
    let Some((field, tail)) = template
        .split_once('{')
        .and_then(|(_, rest)| rest.split_once('}'))
    else {
        return vec![format!("{template}{query}")];
    };
    // Every service has a page for a person's data, but only one has the list of those people.
    let list = list_of(template);
    let [hr, recruiter, _] = &installation.apis(tenant);
    let owners = BTreeMap::from([("/api/employees", hr), ("/api/candidates", recruiter)]);
    let ids = owners
        .get(list)
        .unwrap_or(&api)
        .column(&format!("{list}?limit=500"), field)
        .await;
    ids.iter()
        .map(|id| format!("{list}/{}{tail}{query}", text(id)))
        .collect()
}

/// What the installation no longer shows.
pub async fn lost(pages: &[Page], installation: &Installation) -> Vec<String> {
    let mut lost = Vec::new();
    for Page {
        service,
        tenant,
        path,
        body,
    } in pages
    {
        let now = installation.api(*service, *tenant).get(path).await.body;
        match body.as_str().zip(now.as_str()) {
            Some((file, now)) => {
                lost.extend(lost_columns(file, now).map(|name| format!("{path} differs in {name}")))
            }
            None => lost.extend(lacking(body, &now, path)),
        }
    }
    lost
}

/// One column of an export.
struct Column {
    header: String,
    cells: Vec<String>,
}

/// The columns of a stored export that have lost their position or a cell.
fn lost_columns(old: &str, new: &str) -> impl Iterator<Item = String> {
    let old = columns(old);
    let new = columns(new);
    // The first format exports the agreed date as `dueOn`, even where the API's `dueOn` is the
    // holder's last day.
    let due_is_agreed = old.iter().all(|column| column.header != "agreedDueOn");

    let mut lost = Vec::new();
    for (index, Column { header, cells }) in old.into_iter().enumerate() {
        let new_header = if header == "dueOn" && due_is_agreed {
            "agreedDueOn"
        } else {
            &header
        };
        let has_its_cells = new
            .iter()
            .any(|column| column.header == new_header && column.cells == cells);
        // Custom fields follow the fixed columns, however many those are.
        let has_moved = !header.starts_with("custom.")
            && new.get(index).is_none_or(|column| column.header != header);
        if has_moved || !has_its_cells {
            lost.push(header);
        }
    }
    lost.into_iter()
}

fn columns(file: &str) -> Vec<Column> {
    let mut reader = csv::Reader::from_reader(file.as_bytes());
    let headers = reader.headers().expect("a header").clone();
    let rows: Vec<_> = reader.records().map(|row| row.expect("a row")).collect();
    headers
        .iter()
        .enumerate()
        .map(|(index, header)| Column {
            header: header.to_owned(),
            cells: rows.iter().map(|row| row[index].to_owned()).collect(),
        })
        .collect()
}
