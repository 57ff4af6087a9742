//! Every filled cell of a seeded file is stored, or the report accounts for it.

use fastrand::Rng;
use rust_xlsxwriter::Workbook;
use serde_json::{Value, json};
use system_tests::{Api, text};

use super::{ASSETS, STAFF, new_tenant, rows_of};
use crate::company::Company;

/// A header, the places in a record where its cell would show, and its cells. `*` stands for the
/// row's own number. A cell is followed by `>` and the values that count as storing it, where they
/// are not the cell itself.
type Column = (&'static str, &'static str, &'static [&'static str]);

const STAFF_COLUMNS: &[Column] = &[
    ("Last Name", "lastName", &["King", "#REF!"]),
    ("Full Name", "fullName", &["Ada King"]),
    ("Work Email", "email", &["w*@example.com", "no address"]),
    ("Email", "email", &["e*@example.com"]),
    ("UPN", "email", &["u*@example.com"]),
    ("Title", "jobTitle", &["Cook", "Dr."]),
    ("Department", "department", &["Mill", "Yard"]),
    (
        "Manager",
        "manager",
        &["900", "901", "Board", "Someone Abroad"],
    ),
    ("Manager Last Name", "manager", &["Young>900"]),
    (
        "Hire Date",
        "startDate",
        &["2020-01-06", "2098-01-06", "soon"],
    ),
    ("End Date", "lastDay", &["2024-05-31", "2099-05-31"]),
    ("Contract End", "lastDay", &["2023-03-31", "2099-12-30"]),
    (
        "Status",
        "status",
        &[
            "Active>Active>Offboarding>OnLeave",
            "Terminated",
            "Onboarding",
            "Offboarding>Offboarding>Onboarding>Terminated",
            "Inactive>Terminated>Offboarding>Onboarding>OnLeave",
            "Intern",
            "Odd",
        ],
    ),
    ("On Leave", "onLeave", &["true"]),
    ("fixedTerm", "fixedTerm", &["true"]),
    ("neverStarted", "neverStarted", &["true"]),
    ("Effective Date", "startDate", &["2022-02-01", "2097-02-01"]),
    ("custom.Size", "size", &["38", "#VALUE!"]),
    ("Shoe", "", &["42"]),
    ("", "", &["stray"]),
];

const ASSET_COLUMNS: &[Column] = &[
    ("Device Name", "name", &["PC-*"]),
    ("Model", "name", &["T14"]),
    ("Serial", "serial", &["S-*", "1.2E+14"]),
    ("Location", "location", &["North"]),
    ("Checked Out To: Location", "location", &["South"]),
    (
        "Status",
        "status",
        &[
            "Available>Available>Assigned",
            "Deployed>Assigned",
            "Pending>Unavailable",
            "Lost",
            "Broken>Damaged",
            "Retired",
            "Odd",
        ],
    ),
    ("Assigned To", "holder", &["900", "nobody@example.com"]),
    ("Last Name", "holder", &["Young>900"]),
    ("Owner", "holder", &["900", "The company"]),
    ("Checkout Date", "assignedOn", &["2023-02-20", "2024-02-20"]),
    ("Due Date", "dueOn", &["2099-01-31"]),
    ("Purchased", "purchaseDate", &["2021-06-01"]),
    ("custom.Size", "size", &["14"]),
    ("", "", &["stray"]),
];

const ROWS: usize = 12;

/// The first two columns are the key and what a new record needs.
fn grid(rng: &mut Rng, fixed: [&str; 2], columns: &[Column]) -> (Vec<Column>, Vec<Vec<String>>) {
    let mut chosen = Vec::from_iter(columns.iter().copied().filter(|_| rng.bool()));
    rng.shuffle(&mut chosen);
    let mut grid = vec![Vec::from_iter(
        fixed
            .into_iter()
            .chain(chosen.iter().map(|column| column.0))
            .map(String::from),
    )];
    for row in 0..ROWS {
        let mut cell = |column: &Column| {
            if rng.u8(0..5) < 2 {
                rng.choice(column.2).unwrap().replace('*', &row.to_string())
            } else {
                String::new()
            }
        };
        grid.push(
            [format!("K{row}"), "Ada".to_owned()]
                .into_iter()
                .chain(chosen.iter().map(&mut cell))
                .collect(),
        );
    }
    (chosen, grid)
}

async fn import(api: &Api, path: &str, grid: &[Vec<String>], as_workbook: bool) -> Value {
    let rows = grid
        .iter()
        .map(|row| Vec::from_iter(row.iter().map(|cell| cell.split('>').next().unwrap())));
    if !as_workbook {
        return api
            .upload(
                path,
                String::from_iter(rows.map(|row| row.join(",") + "\n")),
            )
            .await
            .ok();
    }
    let mut book = Workbook::new();
    book.add_worksheet().write_row_matrix(0, 0, rows).unwrap();
    api.upload_workbook(path, book.save_to_buffer().unwrap())
        .await
        .ok()
}

/// The export's rows, with the values of each person's plans added.
async fn stored(api: &Api, collection: &str) -> Vec<Vec<(String, String)>> {
    let export =
        String::from_utf8(api.download(&format!("/api/{collection}/export")).await).unwrap();
    let mut lines = export
        .trim_start_matches('\u{feff}')
        .lines()
        .map(|line| line.split(',').map(|cell| cell.trim_matches('"')));
    let header = Vec::from_iter(
        lines
            .next()
            .unwrap()
            .map(|field| field.replace("custom.Size", "size")),
    );
    let mut records = Vec::from_iter(
        lines.map(|line| Vec::from_iter(header.iter().cloned().zip(line.map(String::from)))),
    );
    for record in &mut records {
        let name = format!("{} {}", record[1].1, record[2].1);
        record.push(("fullName".to_owned(), name));
    }
    if collection == "employees" {
        let people = api.items("/api/employees?limit=500").await;
        let number_of = |id: &Value| {
            people
                .iter()
                .find(|person| person["id"] == *id)
                .map(|person| person["employeeNumber"].clone())
        };
        for plan in api.items("/api/plans?limit=500").await {
            let number = number_of(&plan["employeeId"]).unwrap();
            let record = records
                .iter_mut()
                .find(|record| record[0].1 == text(&number))
                .unwrap();
            let mut values = plan["changes"].as_object().cloned().unwrap_or_default();
            values.insert(
                "size".into(),
                plan["changes"]["customFields"]["Size"].clone(),
            );
            values.insert(
                "manager".into(),
                json!(number_of(&plan["changes"]["managerId"])),
            );
            values.insert(
                "fullName".into(),
                json!(
                    plan["changes"]["lastName"]
                        .as_str()
                        .map(|last| format!("Ada {last}"))
                ),
            );
            values.insert(
                "onLeave".into(),
                json!((plan["action"] == "StartLeave").to_string()),
            );
            record.extend(
                values
                    .into_iter()
                    .filter_map(|(field, value)| Some((field, value.as_str()?.to_owned()))),
            );
        }
    }
    for record in &mut records {
        if record.contains(&("status".to_owned(), "OnLeave".to_owned())) {
            record.push(("onLeave".to_owned(), "true".to_owned()));
        }
    }
    records
}

#[derive(Default)]
struct Findings {
    stored: usize,
    reported: usize,
    dropped: Vec<String>,
}

fn filled<'a>(cells: impl Iterator<Item = (&'a String, &'a String)>) -> String {
    cells
        .filter(|(_, cell)| !cell.is_empty())
        .map(|(name, cell)| format!("{name}={cell}; "))
        .collect()
}

async fn check(api: &Api, collection: &str, options: &str, rng: &mut Rng, findings: &mut Findings) {
    let is_staff = collection == "employees";
    let (path, fixed, pool) = if is_staff {
        (STAFF, ["Empl No", "First Name"], STAFF_COLUMNS)
    } else {
        (ASSETS, ["Tag", "Category"], ASSET_COLUMNS)
    };
    let (columns, grid) = grid(rng, fixed, pool);
    let report = import(
        api,
        &format!("{path}?skipInvalid=true{options}"),
        &grid,
        rng.bool(),
    )
    .await;
    let records = stored(api, collection).await;
    for (number, row) in (2..).zip(&grid[1..]) {
        let notes = |list: &str| {
            Vec::from_iter(
                report[list]
                    .as_array()
                    .unwrap()
                    .iter()
                    .filter(|note| rows_of(note).contains(&number)),
            )
        };
        if !notes("errors").is_empty() {
            continue;
        }
        let record = records
            .iter()
            .find(|record| record[0].1 == row[0])
            .unwrap_or_else(|| panic!("row {number} is lost: {report:#}"));
        for ((header, fields, _), cell) in columns
            .iter()
            .zip(&row[2..])
            .filter(|(_, cell)| !cell.is_empty())
        {
            let values = Vec::from_iter(cell.split('>'));
            let is_stored = record.iter().any(|(field, value)| {
                fields.split(' ').any(|own| own == field) && values.contains(&value.as_str())
            });
            // A stored person's effective date is no value of theirs, and only dates the others.
            let is_only_a_date = *header == "Effective Date" && report["created"] != ROWS;
            // A future day's status shows as a start, a last day or a plan, which the tests of
            // dated rows check.
            let is_for_later = *header == "Status" && row.iter().any(|cell| cell == "2097-02-01");
            let is_ignored = report["ignoredColumns"]
                .as_array()
                .unwrap()
                .contains(&json!(header));
            let is_about_it = |note: &&Value| {
                let dates = ["Status", "End Date", "Contract End", "Effective Date"];
                let column = note["column"].as_str().unwrap_or_default();
                column == *header
                    || (dates.contains(header) && dates.contains(&column))
                    || column == "Effective Date"
            };
            let is_reported = is_ignored || notes("warnings").iter().any(is_about_it);
            if !is_stored && !is_reported && !is_only_a_date && !is_for_later {
                let warnings = json!(Vec::from_iter(
                    notes("warnings").iter().map(|note| &note["message"])
                ));
                let cells = filled(grid[0].iter().zip(row));
                let record = filled(record.iter().map(|(field, value)| (field, value)));
                findings.dropped.push(format!(
                    "`{header}` with `{options}`\n  row: {cells}\n  record: {record}\n  {warnings}"
                ));
            }
            *(if is_stored {
                &mut findings.stored
            } else {
                &mut findings.reported
            }) += 1;
        }
    }
}

#[tokio::test]
async fn no_cell_is_dropped_unseen() {
    let seeds = std::env::var("ACCOUNTING_SEEDS").map_or(12, |seeds| seeds.parse().unwrap());
    let company = Company::open().await;
    let tenants = Vec::from_iter((0..seeds).map(|_| new_tenant([&company.hr, &company.it])));
    for [hr, _] in &tenants {
        hr.upload(
            STAFF,
            "Empl No,First,Last,End Date\n900,Zed,Young,\n901,Yul,Xu,2020-01-31",
        )
        .await
        .ok();
    }
    company.settle().await;
    let mut findings = Findings::default();
    for (seed, [hr, it]) in (0..).zip(&tenants) {
        let rng = &mut Rng::with_seed(seed);
        for options in ["", "", "&sync=true&force=true"] {
            check(hr, "employees", options, rng, &mut findings).await;
            check(it, "assets", "&default=name:X1", rng, &mut findings).await;
        }
    }
    let Findings {
        stored,
        reported,
        dropped,
    } = findings;
    assert!(
        dropped.is_empty(),
        "{} cells are dropped:\n{}",
        dropped.len(),
        dropped.join("\n")
    );
    assert!(
        stored > 300 && reported > 200,
        "{stored} stored, and {reported} reported"
    );
}
