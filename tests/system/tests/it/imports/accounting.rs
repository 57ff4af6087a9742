//! Every filled cell of a seeded file is stored, or the report accounts for it.
//!
//! Each round imports a file with a random choice of columns and cells, exports the records, and
//! looks for each cell in its record. A cell that is missing there must be in an ignored column, or
//! in a row with an error or with a warning about it. `ACCOUNTING_SEEDS` sets the number of
//! tenants.

use std::collections::BTreeMap;

use fastrand::Rng;
use rust_xlsxwriter::Workbook;
use serde_json::{Value, json};
use system_tests::{Api, text};

use crate::support::{
    company::Company,
    imports::{ASSET_IMPORT, STAFF_IMPORT, new_tenant, rows_of},
};

#[derive(Clone, Copy)]
struct Column {
    header: &'static str,

    /// The field of a record in which its cell would show.
    field: &'static str,

    /// The cells to choose from. `*` stands for the row's own number. A cell is followed by `>` and
    /// the values that count as storing it, where they are not the cell itself.
    cells: &'static [&'static str],
}

const fn column(
    header: &'static str,
    field: &'static str,
    cells: &'static [&'static str],
) -> Column {
    Column {
        header,
        field,
        cells,
    }
}

/// A file's rows, with the header first.
type Grid = Vec<Vec<String>>;

/// A record's fields and values. A field is there again for each plan that changes it.
type Record = Vec<(String, String)>;

enum Format {
    Csv,
    Workbook,
}

const STAFF_COLUMNS: &[Column] = &[
    column("Last Name", "lastName", &["King", "#REF!"]),
    column("Full Name", "fullName", &["Ada King"]),
    column("Work Email", "email", &["w*@example.com", "no address"]),
    column("Email", "email", &["e*@example.com"]),
    column("UPN", "email", &["u*@example.com"]),
    column("Title", "jobTitle", &["Cook", "Dr."]),
    column("Department", "department", &["Mill", "Yard"]),
    column(
        "Manager",
        "manager",
        &["900", "901", "Board", "Someone Abroad"],
    ),
    column("Manager Last Name", "manager", &["Young>900"]),
    column(
        "Hire Date",
        "startDate",
        &["2020-01-06", "2098-01-06", "soon"],
    ),
    column("End Date", "lastDay", &["2024-05-31", "2099-05-31"]),
    column("Contract End", "lastDay", &["2023-03-31", "2099-12-30"]),
    column(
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
    column("On Leave", "onLeave", &["true"]),
    column("fixedTerm", "fixedTerm", &["true"]),
    column("neverStarted", "neverStarted", &["true"]),
    column("Effective Date", "startDate", &["2022-02-01", "2097-02-01"]),
    column("custom.Size", "size", &["38", "#VALUE!"]),
    column("Shoe", "", &["42"]),
    column("", "", &["stray"]),
];

const ASSET_COLUMNS: &[Column] = &[
    column("Device Name", "name", &["PC-*"]),
    column("Model", "name", &["T14"]),
    column("Serial", "serial", &["S-*", "1.2E+14"]),
    column("Location", "location", &["North"]),
    column("Checked Out To: Location", "location", &["South"]),
    column(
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
    column("Assigned To", "holder", &["900", "nobody@example.com"]),
    column("Last Name", "holder", &["Young>900"]),
    column("Owner", "holder", &["900", "The company"]),
    column("Checkout Date", "assignedOn", &["2023-02-20", "2024-02-20"]),
    column("Due Date", "dueOn", &["2099-01-31"]),
    column("Purchased", "purchaseDate", &["2021-06-01"]),
    column("custom.Size", "size", &["14"]),
    column("", "", &["stray"]),
];

const ROWS: usize = 12;

/// A file with a random choice of `columns`, and that choice. The `fixed` columns come first, and
/// are the key and what a new record needs.
fn random_grid(rng: &mut Rng, fixed: [&str; 2], columns: &[Column]) -> (Vec<Column>, Grid) {
    let mut chosen = Vec::new();
    for column in columns {
        if rng.bool() {
            chosen.push(*column);
        }
    }
    rng.shuffle(&mut chosen);

    let headers = fixed
        .into_iter()
        .chain(chosen.iter().map(|column| column.header));
    let mut grid: Grid = vec![headers.map(String::from).collect()];
    for number in 0..ROWS {
        let mut row = vec![format!("K{number}"), "Ada".to_owned()];
        for column in &chosen {
            let is_filled = rng.u8(0..5) < 2;
            let cell = if is_filled {
                rng.choice(column.cells).unwrap()
            } else {
                ""
            };
            row.push(cell.replace('*', &number.to_string()));
        }
        grid.push(row);
    }
    (chosen, grid)
}

async fn import(api: &Api, path: &str, grid: &Grid, format: Format) -> Value {
    let rows = grid
        .iter()
        .map(|row| Vec::from_iter(row.iter().map(|cell| cell.split('>').next().unwrap())));
    let answer = match format {
        Format::Csv => {
            let file: String = rows.map(|row| row.join(",") + "\n").collect();
            api.upload(path, file).await
        }
        Format::Workbook => {
            let mut book = Workbook::new();
            book.add_worksheet().write_row_matrix(0, 0, rows).unwrap();
            api.upload_workbook(path, book.save_to_buffer().unwrap())
                .await
        }
    };
    answer.ok()
}

/// The export's rows by their keys, with the values of each person's plans added.
async fn stored(api: &Api, collection: &str) -> BTreeMap<String, Record> {
    let export = api.download(&format!("/api/{collection}/export")).await;
    let export = String::from_utf8(export).unwrap();
    let mut lines = export.trim_start_matches('\u{feff}').lines();
    let header = lines.next().unwrap().replace("custom.Size", "size");

    let mut records = BTreeMap::new();
    for line in lines {
        let values = cells_of(line);
        let key = values[0].clone();
        let full_name = format!("{} {}", values[1], values[2]);
        let mut record: Record = cells_of(&header).into_iter().zip(values).collect();
        record.push(("fullName".to_owned(), full_name));
        records.insert(key, record);
    }

    if collection == "employees" {
        add_planned_values(api, &mut records).await;
    }
    for record in records.values_mut() {
        if record.contains(&("status".to_owned(), "OnLeave".to_owned())) {
            record.push(("onLeave".to_owned(), "true".to_owned()));
        }
    }
    records
}

fn cells_of(line: &str) -> Vec<String> {
    line.split(',')
        .map(|cell| cell.trim_matches('"').to_owned())
        .collect()
}

async fn add_planned_values(hr: &Api, records: &mut BTreeMap<String, Record>) {
    let people = hr.items("/api/employees?limit=500").await;
    let number_of = |id: &Value| {
        let person = people.iter().find(|person| person["id"] == *id)?;
        Some(text(&person["employeeNumber"]))
    };

    for plan in hr.items("/api/plans?limit=500").await {
        let changes = &plan["changes"];
        let full_name = changes["lastName"]
            .as_str()
            .map(|last| format!("Ada {last}"));
        let is_leave = plan["action"] == "StartLeave";
        let mut values = changes.as_object().cloned().unwrap_or_default();
        values.insert("size".into(), changes["customFields"]["Size"].clone());
        values.insert("manager".into(), json!(number_of(&changes["managerId"])));
        values.insert("fullName".into(), json!(full_name));
        values.insert("onLeave".into(), json!(is_leave.to_string()));

        let number = number_of(&plan["employeeId"]).unwrap();
        let record = records.get_mut(number).unwrap();
        for (field, value) in values {
            if let Value::String(value) = value {
                record.push((field, value));
            }
        }
    }
}

/// The report's `errors` or `warnings` that are about a row.
fn notes_on_row<'a>(report: &'a Value, list: &str, number: i64) -> Vec<&'a Value> {
    let notes = report[list].as_array().unwrap();
    notes
        .iter()
        .filter(|note| rows_of(note).contains(&number))
        .collect()
}

/// Whether a warning accounts for the cell under this header. The columns that decide an ending
/// account for each other, and the effective date accounts for its whole row.
fn is_about(warning: &Value, header: &str) -> bool {
    let dates = ["Status", "End Date", "Contract End", "Effective Date"];
    let column = warning["column"].as_str().unwrap_or_default();
    column == header
        || (dates.contains(&header) && dates.contains(&column))
        || column == "Effective Date"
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

/// Imports one random file, and notes what became of each of its cells.
async fn check(api: &Api, collection: &str, options: &str, rng: &mut Rng, findings: &mut Findings) {
    let is_staff = collection == "employees";
    let (path, fixed, pool) = if is_staff {
        (STAFF_IMPORT, ["Empl No", "First Name"], STAFF_COLUMNS)
    } else {
        (ASSET_IMPORT, ["Tag", "Category"], ASSET_COLUMNS)
    };
    let (columns, grid) = random_grid(rng, fixed, pool);
    let format = if rng.bool() {
        Format::Workbook
    } else {
        Format::Csv
    };
    let report = import(
        api,
        &format!("{path}?skipInvalid=true{options}"),
        &grid,
        format,
    )
    .await;
    let records = stored(api, collection).await;

    for (number, row) in (2..).zip(&grid[1..]) {
        if !notes_on_row(&report, "errors", number).is_empty() {
            continue;
        }
        let warnings = notes_on_row(&report, "warnings", number);
        let record = records
            .get(&row[0])
            .unwrap_or_else(|| panic!("row {number} is lost: {report:#}"));

        for (column, cell) in columns.iter().zip(&row[2..]) {
            if cell.is_empty() {
                continue;
            }
            let header = column.header;
            let values = Vec::from_iter(cell.split('>'));
            let is_stored = record
                .iter()
                .any(|(field, value)| field == column.field && values.contains(&value.as_str()));

            // A stored person's effective date is no value of theirs, and only dates the others.
            let is_only_a_date = header == "Effective Date" && report["created"] != ROWS;
            // A future day's status shows as a start, a last day or a plan, which the tests of
            // dated rows check.
            let is_for_later = header == "Status" && row.iter().any(|cell| cell == "2097-02-01");
            let is_ignored = report["ignoredColumns"]
                .as_array()
                .unwrap()
                .contains(&json!(header));
            let is_reported =
                is_ignored || warnings.iter().any(|warning| is_about(warning, header));

            if !is_stored && !is_reported && !is_only_a_date && !is_for_later {
                let warnings: Value = warnings
                    .iter()
                    .map(|note| note["message"].clone())
                    .collect();
                let cells = filled(grid[0].iter().zip(row));
                let record = filled(record.iter().map(|(field, value)| (field, value)));
                findings.dropped.push(format!(
                    "`{header}` with `{options}`\n\
                     \x20 row: {cells}\n\
                     \x20 record: {record}\n\
                     \x20 {warnings}"
                ));
            }
            if is_stored {
                findings.stored += 1;
            } else {
                findings.reported += 1;
            }
        }
    }
}

#[tokio::test]
async fn no_cell_is_dropped_unseen() {
    let seeds = std::env::var("ACCOUNTING_SEEDS").map_or(12, |seeds| seeds.parse().unwrap());
    let company = Company::running().await;
    let tenants = Vec::from_iter((0..seeds).map(|_| new_tenant([&company.hr, &company.it])));
    for [hr, _] in &tenants {
        hr.upload(
            STAFF_IMPORT,
            "Empl No,First,Last,End Date\n\
             900,Zed,Young,\n\
             901,Yul,Xu,2020-01-31",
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
