//! Whether another sheet of a workbook has the table that the one read lacks.
//!
//! Workbooks often open with a sheet of instructions. Another sheet is never read in its place,
//! since that would be a guess. Instead the refusal names the sheet to ask for.

use std::cmp::Reverse;

use super::search::{FoundHeader, nearest_header};
use crate::{
    error::Error,
    form::{Choices, Form},
    header::field_under,
    source::Source,
    text::{listed, shown},
};

const SAMPLE_ROWS: usize = 20;

/// Another sheet that may have the table.
struct OtherSheet<'a> {
    name: &'a str,
    field_count: usize,
}

impl OtherSheet<'_> {
    fn option(&self) -> String {
        format!("sheet={}", self.name)
    }
}

/// Adds the other sheets to the refusal of one whose header names `field_count` fields. Where
/// another is the likelier table, that becomes the whole advice, since `map` would only make
/// records of notes.
pub(super) fn with_advice(
    mut error: Error,
    source: &Source,
    form: &Form,
    choices: &Choices,
    field_count: usize,
) -> Error {
    let Some(sheets) = &source.sheets else {
        return error;
    };
    let Error::Unreadable {
        code,
        message,
        remedies,
        ..
    } = &mut error
    else {
        return error;
    };
    let read = shown(&sheets.read);
    let usable = usable_sheets(source, form, choices);

    if !sheets.is_chosen {
        if usable
            .first()
            .is_some_and(|best| best.field_count >= field_count)
        {
            return refusal(code, &sheets.read, &usable);
        }
        // With no key that is known, it may be a list of departments, so the advice for this sheet
        // stays.
        if let Some(fuller) = fuller_sheet(source, form, choices, field_count) {
            let other = shown(fuller.name);
            *message = format!(
                "seems to have its table in `{other}`; read that with `sheet={other}`. \
                 Its first sheet, `{read}`, {message}"
            );
            remedies.insert(0, fuller.option());
            return error;
        }
    }

    let others = listed(sheets.others());
    if others.is_empty() {
        return error;
    }
    *message += &format!(". The sheet `{read}` was read; `sheet=NAME` chooses among {others}");
    if let Some(best) = usable.first() {
        *message += &format!(", and `sheet={}` has a table", shown(best.name));
    }
    remedies.extend(usable.iter().map(OtherSheet::option));
    error
}

/// Refuses a first sheet that only seems to have a header, such as a list of the columns, if
/// another has a table.
pub(super) fn check_choice(
    source: &Source,
    found: &FoundHeader,
    choices: &Choices,
) -> Result<(), Error> {
    let Some(sheets) = &source.sheets else {
        return Ok(());
    };
    if sheets.is_chosen || sheets.previews.is_empty() {
        return Ok(());
    }
    let form = found.header.form();
    let field_count = found.header.field_count();
    let has_records = has_records(source, found);
    if has_records && field_count > 1 {
        return Ok(());
    }

    let mut better = usable_sheets(source, form, choices);
    if has_records {
        better.retain(|other| other.field_count > 1);
    } else if better.is_empty() {
        better.extend(fuller_sheet(source, form, choices, field_count));
    }

    if better.is_empty() {
        return Ok(());
    }
    Err(refusal("no_header", &sheets.read, &better))
}

fn refusal(code: &'static str, read: &str, usable: &[OtherSheet<'_>]) -> Error {
    let read = shown(read);
    let best = shown(usable[0].name);
    let mut message = format!(
        "has no table in its first sheet, `{read}`, but has one in `{best}`; \
         read that with `sheet={best}`"
    );
    if usable.len() > 1 {
        message += &format!(
            ". Other sheets with a table are {}",
            listed(usable[1..].iter().map(|other| other.name))
        );
    }
    let remedies = usable.iter().map(OtherSheet::option).collect();
    Error::unreadable(code, message).with_remedies(remedies)
}

/// The other sheets that could be imported. The one that names the most fields comes first.
fn usable_sheets<'a>(source: &'a Source, form: &Form, choices: &Choices) -> Vec<OtherSheet<'a>> {
    let mut usable = Vec::new();
    for (name, preview) in source.sheets.iter().flat_map(|sheets| &sheets.previews) {
        if let Ok(found) = nearest_header(preview, form, choices)
            && found.header.has_key()
            && found.header.check(found.last_row).is_ok()
            && has_records(preview, &found)
        {
            usable.push(OtherSheet {
                name,
                field_count: found.header.field_count(),
            });
        }
    }
    usable.sort_by_key(|sheet| Reverse(sheet.field_count));
    usable
}

/// Of the other sheets that have rows but no known key, the first that names the most fields, if it
/// names more than `field_count`.
fn fuller_sheet<'a>(
    source: &'a Source,
    form: &Form,
    choices: &Choices,
    field_count: usize,
) -> Option<OtherSheet<'a>> {
    let mut fullest = None;
    let mut count_to_beat = field_count;
    for (name, preview) in &source.sheets.as_ref()?.previews {
        if let Ok(found) = nearest_header(preview, form, choices)
            && !found.header.has_key()
            && found.header.field_count() > count_to_beat
            && has_rows(preview, &found)
        {
            count_to_beat = found.header.field_count();
            fullest = Some(OtherSheet {
                name,
                field_count: count_to_beat,
            });
        }
    }
    fullest
}

fn has_rows(source: &Source, found: &FoundHeader) -> bool {
    let mut has_rows = false;
    found.visit_rows(source, 1, |_, _| has_rows = true);
    has_rows
}

/// Whether there are keys under the header. A sheet that explains the columns has the other headers
/// there.
fn has_records(source: &Source, found: &FoundHeader) -> bool {
    let form = found.header.form();
    let mut keys = 0;
    let mut headers = 0;
    found.visit_rows(source, SAMPLE_ROWS, |_, record| {
        for column in found.header.key_columns() {
            let cell = record.get(column).unwrap_or_default().trim();
            if cell.is_empty() {
                continue;
            }
            keys += 1;
            if field_under(form, cell).is_some() {
                headers += 1;
            }
        }
    });
    keys > 2 * headers
}
