//! An import's answer, for people.

use serde_json::Value;

use crate::output::{items, table, text};

/// Writes the route's options, which stand between backticks in a service's advice, as this program's flags.
pub fn in_own_terms(message: &str) -> String {
    let flag = |option: &str| {
        let (name, value) = option.split_once('=')?;
        match name {
            "map" | "default" => Some(format!("--{name} {}", value.replacen(':', "=", 1))),
            "sheet" => Some(format!("--sheet {value}")),
            "dateOrder" => Some(format!("--date-order {value}")),
            "Content-Type: text/csv; charset" => Some(format!("--charset {value}")),
            _ => None,
        }
    };
    message.split('`').map(|part| flag(part).unwrap_or_else(|| part.to_owned())).collect::<Vec<_>>().join("`")
}

fn section<const N: usize>(headers: [&str; N], rows: Vec<[String; N]>, count: &Value) -> String {
    let unlisted = count.as_u64().unwrap_or_default().saturating_sub(rows.len() as u64);
    match (rows.is_empty(), unlisted) {
        (true, _) => String::new(),
        (_, 0) => format!("{}\n\n", table(headers, rows)),
        _ => format!("{}\nand {unlisted} more\n\n", table(headers, rows)),
    }
}

fn notes(title: &str, list: &Value, count: &Value) -> String {
    let row = |note: &Value| {
        [text(&note["row"]), text(note.get("column").unwrap_or(&note["field"])), in_own_terms(&text(&note["message"]))]
    };
    section(["ROW", "COLUMN", title], items(list).map(row).collect(), count)
}

pub fn refused(problem: &Value) -> String {
    let has_bad_rows = problem["code"] == "invalid_rows";
    let advice = if has_bad_rows { " --skip-invalid takes the good rows, if there are any." } else { "" };
    format!("{}Nothing was imported.{advice}", notes("PROBLEM", &problem["errors"], &Value::Null))
}

pub fn describe(report: &Value, is_dry_run: bool) -> String {
    let source = |(field, header): (&String, &Value)| [text(&field.as_str().into()), text(header)];
    let sources = report["columns"].as_object().filter(|_| is_dry_run).into_iter().flatten().map(source).collect();
    let change = |change: &Value| {
        let record = report["records"].get(text(&change["id"])).unwrap_or(&change["id"]);
        [&change["row"], record, &change["field"], &change["before"], &change["after"]].map(text)
    };
    let ignored: Vec<_> = items(&report["ignoredColumns"]).map(text).collect();
    let counts = ["created", "updated", "unchanged", "skipped"].map(|outcome| format!("{} {outcome}", report[outcome]));
    [
        section(["FIELD", "READ FROM"], sources, &Value::Null),
        section(
            ["ROW", "RECORD", "FIELD", "BEFORE", "AFTER"],
            items(&report["changes"]).map(change).collect(),
            &report["changeCount"],
        ),
        notes("WARNING", &report["warnings"], &report["warningCount"]),
        notes("PROBLEM", &report["errors"], &Value::Null),
        if ignored.is_empty() { String::new() } else { format!("Ignored columns: {}\n", ignored.join(", ")) },
        if is_dry_run { "Dry run: " } else { "" }.to_owned(),
        counts.join(", "),
    ]
    .concat()
}
