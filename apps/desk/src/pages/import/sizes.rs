//! Estimates how much memory an upload's stage takes.

use std::collections::BTreeMap;

use api_types::{
    common::FieldError,
    imports::{FileOutline, ImportReport},
};

use super::{
    choices::Choices,
    stage::{Preview, Stage},
};
use crate::error::PageError;

/// What a text takes besides its characters: its header, and what the allocator adds.
const TEXT_OVERHEAD_BYTES: usize = 64;

fn of_texts<'a>(texts: impl IntoIterator<Item = &'a String>) -> usize {
    texts
        .into_iter()
        .map(|text| text.capacity() + TEXT_OVERHEAD_BYTES)
        .sum()
}

fn of_map(map: &BTreeMap<String, String>) -> usize {
    of_texts(map.keys().chain(map.values()))
}

fn of_messages(messages: &[FieldError]) -> usize {
    let mut bytes = 0;
    for message in messages {
        bytes += size_of::<FieldError>();
        bytes += of_texts([&message.field, &message.message]);
        bytes += of_texts(&message.column);
        bytes += of_texts(&message.remedies);
        bytes += message.rows.capacity() * size_of::<usize>();
        if let Some(code) = &message.code {
            bytes += code.len() + TEXT_OVERHEAD_BYTES;
        }
    }

    bytes
}

fn of_report(report: &ImportReport) -> usize {
    let mut bytes = of_messages(&report.errors) + of_messages(&report.warnings);
    bytes += of_map(&report.columns);
    bytes += of_texts(report.records.values());
    bytes += of_texts(&report.ignored_sheets);
    for change in report.changes.iter().flatten() {
        bytes += of_texts([&change.field]) + of_texts(&change.before) + of_texts(&change.after);
    }

    for person in report.missing.iter().flatten() {
        bytes += of_texts([&person.employee_number, &person.name]);
    }

    bytes
}

fn of_outline(outline: &FileOutline) -> usize {
    let mut bytes = of_map(&outline.columns);
    bytes += of_texts(&outline.fields);
    bytes += of_texts(&outline.sheets) + of_texts(&outline.sheet);
    for column in &outline.headers {
        bytes += of_texts([&column.header]) + of_texts(&column.example);
    }
    bytes
}

fn of_choices(choices: &Choices) -> usize {
    let mut bytes = of_map(&choices.map) + of_map(&choices.defaults) + of_texts([&choices.sheet]);
    for (cell, replacement) in &choices.value_map {
        bytes += of_texts([&cell.field, &cell.text, replacement]);
    }
    bytes
}

fn of_error(error: &PageError) -> usize {
    match error {
        PageError::Refused(refusal) => of_messages(&refusal.errors) + of_texts([&refusal.detail]),
        PageError::Unavailable(_) | PageError::MissingPermission(_) => 0,
    }
}

fn of_preview(preview: &Preview) -> usize {
    let report = match &preview.report {
        Ok(report) => of_report(report),
        Err(error) => of_error(error),
    };
    report
        + of_choices(&preview.choices)
        + of_messages(preview.force_reason.as_slice())
        + preview.outline.as_ref().map_or(0, of_outline)
        + preview.import_error.as_ref().map_or(0, of_error)
}

pub fn of_stage(stage: &Stage) -> usize {
    match stage {
        Stage::Received | Stage::Working { .. } => 0,
        Stage::Previewed(preview) => of_preview(preview),
        Stage::Imported(report) => of_report(report),
    }
}

#[cfg(test)]
mod tests {
    use api_types::imports::ImportReport;
    use serde_json::{Value, json};
    use uuid::Uuid;

    use super::of_report;

    fn size_with(list: &str, entry: Value) -> usize {
        let mut report = json!(ImportReport::default());
        report[list] = json!([entry]);
        of_report(&serde_json::from_value(report).unwrap())
    }

    #[test]
    fn every_list_of_a_report_counts() {
        let long = "x".repeat(8000);
        let error = json!({ "field": "", "message": "", "remedies": [long] });
        let warning = json!({ "field": "", "message": "", "rows": vec![2; 1000] });
        let missing = json!({ "id": Uuid::nil(), "employeeNumber": "", "name": long });

        for (list, entry) in [
            ("errors", error),
            ("warnings", warning),
            ("missing", missing),
            ("ignoredSheets", json!(long)),
        ] {
            assert!(size_with(list, entry) >= 8000, "{list}");
        }
    }
}
