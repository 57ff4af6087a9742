//! The part of a preview's form that matches columns to fields, and says how to read the file.
//!
//! The form names a column by its index, because a browser would change the line breaks in a
//! header.

use std::collections::BTreeMap;

use api_types::imports::{FileColumn, FileOutline};
use maud::{Markup, html};

use super::{
    choices::{Choices, custom_field},
    stage::Preview,
    wording::{CHARSETS, DATE_ORDERS},
};
use crate::{
    input::RequestInput,
    view::parts::{card, select, table},
    words::label,
};

/// Only an export has these fields, so they are shown only if the file has them too.
const RARE_FIELDS: [&str; 7] = [
    "onLeave",
    "fixedTerm",
    "neverStarted",
    "startedEarly",
    "agreedDueOn",
    "checkoutType",
    "checkoutLocation",
];

/// No two records may have the same value in one of these fields, so they take no default.
const UNIQUE_FIELDS: [&str; 6] = [
    "employeeNumber",
    "email",
    "personalEmail",
    "tag",
    "serial",
    "fullName",
];

/// The header that each field is read from: as the service reports, or else as it is expected to.
fn headers_by_field(preview: &Preview, outline: &FileOutline) -> BTreeMap<String, String> {
    if let Ok(report) = &preview.report {
        return report.columns.clone();
    }

    let found = outline.columns.clone().into_iter();
    found
        .chain(preview.choices.map.clone())
        .filter(|(_, header)| !header.is_empty())
        .collect()
}

/// The value of the option for the column with this header. It is empty for no column.
fn option_value(outline: &FileOutline, header: Option<&String>) -> String {
    let mut columns = outline.headers.iter();
    match columns.position(|column| Some(&column.header) == header) {
        Some(index) => index.to_string(),
        None => String::new(),
    }
}

/// The header of the column that an option's value names.
fn header_at<'a>(outline: &'a FileOutline, value: &str) -> Option<&'a str> {
    let index: usize = value.parse().ok()?;
    Some(&outline.headers.get(index)?.header)
}

/// A remedy may have named an encoding that is not among the usual ones.
fn charset_options(choices: &Choices) -> Vec<(&str, &str)> {
    let mut options = CHARSETS.to_vec();
    if options.iter().all(|(value, _)| *value != choices.charset) {
        options.push((&choices.charset, &choices.charset));
    }
    options
}

/// The posted value, if it is one of the options. Otherwise it is empty.
fn selected(posted: &str, options: &[(&str, &str)]) -> String {
    if options.iter().any(|(value, _)| *value == posted) {
        posted.to_owned()
    } else {
        String::new()
    }
}

/// The preview's choices, with what the user has changed in this part of the form.
pub fn read(preview: &Preview, input: &RequestInput) -> Choices {
    let mut choices = preview.choices.clone();
    choices.sheet = input.field("sheet").to_owned();
    choices.charset = selected(input.field("charset"), &charset_options(&preview.choices));
    choices.date_order = selected(input.field("dateOrder"), &DATE_ORDERS);
    let Some(outline) = &preview.outline else {
        return choices;
    };

    let headers = headers_by_field(preview, outline);
    for field in &outline.fields {
        // A field that the user has left as it was is still matched by the service.
        if let Some(value) = input.optional_field(&format!("map.{field}"))
            && value != option_value(outline, headers.get(field))
        {
            let header = header_at(outline, value).unwrap_or_default();
            choices.map.insert(field.clone(), header.to_owned());
        }

        let default = input.field(&format!("default.{field}"));
        if default.is_empty() {
            choices.defaults.remove(field);
        } else {
            choices.defaults.insert(field.clone(), default.to_owned());
        }
    }

    for (index, column) in outline.headers.iter().enumerate() {
        let field = custom_field(&column.header);
        if input.has_field(&format!("keep.{index}")) {
            choices.map.insert(field, column.header.clone());
        } else {
            choices.map.remove(&field);
        }
    }

    choices
}

fn column_label(column: &FileColumn) -> String {
    match &column.example {
        Some(example) => format!("{} — {example}", column.header),
        None => column.header.clone(),
    }
}

fn field_table(
    choices: &Choices,
    outline: &FileOutline,
    headers: &BTreeMap<String, String>,
) -> Markup {
    let is_shown = |field: &&String| {
        !RARE_FIELDS.contains(&field.as_str())
            || headers.contains_key(*field)
            || choices.map.contains_key(*field)
            || choices.defaults.contains_key(*field)
    };

    let rows = html! {
        @for field in outline.fields.iter().filter(is_shown) {
            tr {
                th scope="row" {
                    label for={ "map-" (field) } { (label(field)) }
                }
                td {
                    select id={ "map-" (field) } name={ "map." (field) } {
                        option value="" { "None" }
                        @for (index, column) in outline.headers.iter().enumerate() {
                            @let is_selected = headers.get(field) == Some(&column.header);
                            option value=(index) selected[is_selected] { (column_label(column)) }
                        }
                    }
                }
                td {
                    @if !UNIQUE_FIELDS.contains(&field.as_str()) {
                        input
                            name={ "default." (field) }
                            value=[choices.defaults.get(field)]
                            aria-label={ (label(field)) " for blank cells" };
                    }
                }
            }
        }
    };

    let titles = [
        "Field",
        "Column in the file",
        "For blank cells of new records",
    ];

    html! { .matching { (table(&titles, rows)) } }
}

/// The columns that no field reads, each of which the user may keep as a custom field.
fn unread_columns(
    choices: &Choices,
    outline: &FileOutline,
    headers: &BTreeMap<String, String>,
) -> Markup {
    let mut checkboxes = Vec::new();
    for (index, column) in outline.headers.iter().enumerate() {
        let is_kept = choices.map.contains_key(&custom_field(&column.header));
        let is_read = headers.values().any(|header| *header == column.header);
        if is_kept || !is_read {
            checkboxes.push(html! {
                label.checkbox {
                    input type="checkbox" name={ "keep." (index) } checked[is_kept];
                    (column_label(column))
                }
            });
        }
    }

    html! {
        @if !checkboxes.is_empty() {
            fieldset {
                legend { "These columns are not read. Tick those to keep as custom fields." }
                @for checkbox in checkboxes {
                    (checkbox)
                }
            }
        }
    }
}

fn sheet_field(preview: &Preview) -> Markup {
    let title = "Sheet of a workbook";
    let chosen = preview.choices.sheet.as_str();

    // A file that could not be opened has no list of sheets, so the user types the name.
    let Some(outline) = &preview.outline else {
        return html! {
            label {
                (title)
                input name="sheet" value=(chosen) placeholder="The first";
            }
        };
    };

    let mut options = vec![("", "The first")];
    for name in &outline.sheets {
        options.push((name.trim(), name));
    }

    if options.iter().all(|(value, _)| *value != chosen) {
        options.push((chosen, chosen));
    }

    html! {
        @if options.len() > 1 {
            (select("sheet", title, &options, chosen))
        }
    }
}

pub fn show(preview: &Preview) -> Markup {
    let choices = &preview.choices;
    let charsets = charset_options(choices);
    let title = match preview.outline {
        Some(_) => "Match the columns",
        None => "Try it another way",
    };
    let body = html! {
        @if let Some(outline) = &preview.outline {
            @let headers = headers_by_field(preview, outline);
            (field_table(choices, outline, &headers))
            (unread_columns(choices, outline, &headers))
        }
        fieldset.filters {
            legend { "How to read the file" }
            (select("dateOrder", "Order of dates", &DATE_ORDERS, &choices.date_order))
            (select("charset", "Encoding of a CSV file", &charsets, &choices.charset))
            (sheet_field(preview))
        }
        .actions {
            button.primary[preview.report.is_err()] name="do" value="check" { "Check again" }
            button name="do" value="discard" { "Discard the file" }
        }
    };

    card(title, "", body)
}
