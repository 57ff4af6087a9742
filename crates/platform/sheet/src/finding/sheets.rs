//! Whether another sheet of a workbook has the table that the one read lacks.

use std::cmp::Reverse;

use super::search::{Found, nearest_header};
use crate::{
    cells::filled,
    error::Error,
    form::{Choices, Form},
    header::field_under,
    source::Source,
    text::{listed, shown},
};

const SAMPLE_ROWS: usize = 20;

/// Another sheet that could be imported.
struct Usable<'a> {
    name: &'a str,
    fields: usize,
}

/// Adds the other sheets to the refusal of one that names so many fields. Where another is the
/// likelier table, that becomes the whole advice, since `map` would only make records of notes.
pub(super) fn with_advice(
    error: Error,
    source: &Source,
    form: &Form,
    choices: &Choices,
    fields: usize,
) -> Error {
    let (
        Error::Unreadable {
            code,
            row,
            message,
            remedies,
        },
        Some(sheets),
    ) = (&error, &source.sheets)
    else {
        return error;
    };
    let usable = usable_sheets(source, form, choices);
    if !sheets.is_chosen && usable.first().is_some_and(|best| best.fields >= fields) {
        return refusal(code, &sheets.read, &usable);
    }
    if let Some(fuller) = fuller_sheet(source, form, choices, fields).filter(|_| !sheets.is_chosen)
    {
        // With no key that is known, it may be a list of departments, so the advice for this sheet
        // stays.
        let read = shown(&sheets.read);
        let other = shown(fuller.name);
        let message = format!(
            "seems to have its table in `{other}`; read that with `sheet={other}`. Its first sheet, `{read}`, {message}"
        );
        let remedies = options(&[fuller])
            .into_iter()
            .chain(remedies.iter().cloned())
            .collect();
        return Error::Unreadable {
            code,
            row: *row,
            message,
            remedies,
        };
    }
    let others = listed(sheets.others());
    if others.is_empty() {
        return error;
    }
    let mut message = format!(
        "{message}. The sheet `{}` was read; `sheet=NAME` chooses among {others}",
        shown(&sheets.read)
    );
    if let Some(best) = usable.first() {
        message += &format!(", and `sheet={}` has a table", shown(best.name));
    }
    let remedies = remedies.iter().cloned().chain(options(&usable)).collect();
    Error::Unreadable {
        code,
        row: *row,
        message,
        remedies,
    }
}

/// Refuses a first sheet that only seems to have a header, such as a list of the columns, if
/// another has a table.
pub(super) fn check_choice(source: &Source, found: &Found, choices: &Choices) -> Result<(), Error> {
    let Some(sheets) = source
        .sheets
        .as_ref()
        .filter(|sheets| !sheets.is_chosen && !sheets.previews.is_empty())
    else {
        return Ok(());
    };
    let has_records = has_records(source, found);
    if has_records && found.header.fields() > 1 {
        return Ok(());
    }
    let mut usable = usable_sheets(source, found.header.form(), choices);
    usable.retain(|other| !has_records || other.fields > 1);
    if usable.is_empty() && !has_records {
        usable.extend(fuller_sheet(
            source,
            found.header.form(),
            choices,
            found.header.fields(),
        ));
    }
    if usable.is_empty() {
        Ok(())
    } else {
        Err(refusal("no_header", &sheets.read, &usable))
    }
}

fn refusal(code: &'static str, read: &str, usable: &[Usable<'_>]) -> Error {
    let read = shown(read);
    let best = shown(usable[0].name);
    let mut message = format!(
        "has no table in its first sheet, `{read}`, but has one in `{best}`; read that with `sheet={best}`"
    );
    if usable.len() > 1 {
        message += &format!(
            ". Other sheets with a table are {}",
            listed(usable[1..].iter().map(|other| other.name))
        );
    }
    Error::unreadable(code, message).with_remedies(options(usable))
}

fn options(usable: &[Usable<'_>]) -> Vec<String> {
    usable
        .iter()
        .map(|sheet| format!("sheet={}", sheet.name))
        .collect()
}

/// The one that names the most fields comes first.
fn usable_sheets<'a>(source: &'a Source, form: &Form, choices: &Choices) -> Vec<Usable<'a>> {
    let mut usable = Vec::new();
    for (name, preview) in source.sheets.iter().flat_map(|sheets| &sheets.previews) {
        if let Ok(found) = nearest_header(preview, form, choices)
            && found.header.has_key()
            && found.header.check(found.last_row).is_ok()
            && has_records(preview, &found)
        {
            usable.push(Usable {
                name,
                fields: found.header.fields(),
            });
        }
    }
    usable.sort_by_key(|sheet| Reverse(sheet.fields));
    usable
}

/// Of the other sheets that have rows but no known key, the one that names the most fields, if it
/// names more than `fields`.
fn fuller_sheet<'a>(
    source: &'a Source,
    form: &Form,
    choices: &Choices,
    fields: usize,
) -> Option<Usable<'a>> {
    let previews = source.sheets.iter().flat_map(|sheets| &sheets.previews);
    let without_key = previews.filter_map(|(name, preview)| {
        let found = nearest_header(preview, form, choices)
            .ok()
            .filter(|found| !found.header.has_key())?;
        let mut has_rows = false;
        found.visit_rows(preview, 1, |_, _| has_rows = true);
        has_rows.then(|| Usable {
            name,
            fields: found.header.fields(),
        })
    });
    without_key
        .filter(|sheet| sheet.fields > fields)
        .min_by_key(|sheet| Reverse(sheet.fields))
}

/// Whether there are keys under the header. A sheet that explains the columns has the other headers
/// there.
fn has_records(source: &Source, found: &Found) -> bool {
    let form = found.header.form();
    let mut keys = 0;
    let mut headers = 0;
    found.visit_rows(source, SAMPLE_ROWS, |_, record| {
        for cell in form
            .layout
            .keys
            .iter()
            .flat_map(|key| filled(record, found.header.columns(key)))
        {
            keys += 1;
            headers += usize::from(field_under(form, cell).is_some());
        }
    });
    keys > 2 * headers
}
