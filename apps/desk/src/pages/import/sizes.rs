//! How much memory the services' answers about an upload take while it waits.

use std::collections::BTreeMap;

use client::records::{FieldError, FileOutline, ImportReport};

use super::{choices::Choices, uploads::Stage};
use crate::trouble::Trouble;

/// A text's place in its record, and what the allocator adds to it.
const BYTES_BESIDE_A_TEXT: usize = 64;

fn of_texts<'a>(texts: impl IntoIterator<Item = &'a String>) -> usize {
    texts
        .into_iter()
        .map(|text| text.capacity() + BYTES_BESIDE_A_TEXT)
        .sum()
}

fn of_map(map: &BTreeMap<String, String>) -> usize {
    of_texts(map.keys().chain(map.values()))
}

fn of_remarks(remarks: &[FieldError]) -> usize {
    let of_one = |remark: &FieldError| {
        let texts = [&remark.field, &remark.message]
            .into_iter()
            .chain(&remark.code)
            .chain(&remark.column);
        size_of::<FieldError>()
            + of_texts(texts.chain(&remark.remedies))
            + remark.rows.capacity() * size_of::<u64>()
    };
    remarks.iter().map(of_one).sum()
}

fn of_report(report: &ImportReport) -> usize {
    let changes = report.changes.iter().flat_map(|change| {
        change
            .before
            .iter()
            .chain(&change.after)
            .chain([&change.field])
    });
    let remarks = of_remarks(&report.errors) + of_remarks(&report.warnings);
    let missing = report
        .missing
        .iter()
        .flat_map(|person| person.employee_number.iter().chain([&person.name]));
    let texts = changes
        .chain(report.records.values())
        .chain(missing)
        .chain(&report.ignored_sheets);
    remarks + of_map(&report.columns) + of_texts(texts)
}

fn of_outline(outline: &FileOutline) -> usize {
    let headers = outline
        .headers
        .iter()
        .flat_map(|column| column.example.iter().chain([&column.header]));
    of_map(&outline.columns)
        + of_texts(
            headers
                .chain(&outline.fields)
                .chain(&outline.sheets)
                .chain(&outline.sheet),
        )
}

fn of_choices(choices: &Choices) -> usize {
    let words = choices
        .words
        .iter()
        .flat_map(|((field, from), to)| [field, from, to]);
    of_map(&choices.map) + of_map(&choices.defaults) + of_texts(words.chain([&choices.sheet]))
}

fn of_trouble(trouble: &Trouble) -> usize {
    match trouble {
        Trouble::Refused(refusal) => of_remarks(&refusal.errors) + of_texts([&refusal.detail]),
        Trouble::Down(_) | Trouble::Lacks(_) => 0,
    }
}

pub fn of_stage(stage: &Stage) -> usize {
    match stage {
        Stage::Working { .. } => 0,
        Stage::Imported(report) => of_report(report),
        Stage::Checked(check) => {
            let report = check.report.as_ref().map_or_else(of_trouble, of_report);
            of_choices(&check.choices)
                + of_remarks(check.force_reason.as_slice())
                + report
                + check.outline.as_ref().map_or(0, of_outline)
                + check.setback.as_ref().map_or(0, of_trouble)
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};
    use uuid::Uuid;

    use super::of_report;

    fn size_with(list: &str, entry: Value) -> usize {
        let mut report = json!({
            "created": 0, "updated": 0, "unchanged": 0, "skipped": 0, "skippedAsErased": 0, "columns": {},
            "errors": [], "errorCount": 0, "warnings": [], "warningCount": 0,
        });
        report[list] = json!([entry]);
        of_report(&serde_json::from_value(report).unwrap())
    }

    #[test]
    fn every_list_of_a_report_counts() {
        let long = "x".repeat(8000);
        for (list, entry) in [
            (
                "errors",
                json!({"field": "", "message": "", "remedies": [long]}),
            ),
            (
                "warnings",
                json!({"field": "", "message": "", "rows": vec![2; 1000]}),
            ),
            ("missing", json!({"id": Uuid::nil(), "name": long})),
            ("ignoredSheets", json!(long)),
        ] {
            assert!(size_with(list, entry) >= 8000, "{list}");
        }
    }
}
