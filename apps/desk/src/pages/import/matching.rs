//! Matching a file's columns to fields, and saying how to read it.

use std::collections::BTreeMap;

use client::records::{FileColumn, FileOutline};
use maud::{Markup, html};

use super::{
    choices::{Choices, custom_field},
    uploads::Check,
    wording::{CHARSETS, DATE_ORDERS},
};
use crate::{
    entry::Entry,
    view::{
        parts::{card, select, table},
        words::label,
    },
};

/// Only an export has these, so they are shown only where a file does too.
const RARE_FIELDS: [&str; 7] = [
    "onLeave",
    "fixedTerm",
    "neverStarted",
    "startedEarly",
    "agreedDueOn",
    "checkoutType",
    "checkoutLocation",
];
/// No two records may share one, so there is no value for all.
const OWN_FIELDS: [&str; 6] = [
    "employeeNumber",
    "email",
    "personalEmail",
    "tag",
    "serial",
    "fullName",
];

/// The header that each field is read from: as the service reports, or else as it is expected to.
fn sources(check: &Check, outline: &FileOutline) -> BTreeMap<String, String> {
    let expected = || {
        outline
            .columns
            .clone()
            .into_iter()
            .chain(check.choices.map.clone())
            .filter(|(_, header)| !header.is_empty())
            .collect()
    };
    check
        .report
        .as_ref()
        .map_or_else(|_| expected(), |report| report.columns.clone())
}

/// Options name a column by its place, since a browser would change the line breaks in a header.
fn place_of(outline: &FileOutline, header: Option<&String>) -> String {
    let place = outline
        .headers
        .iter()
        .position(|column| Some(&column.header) == header);
    place.map(|place| place.to_string()).unwrap_or_default()
}

/// A remedy may have named an encoding that is not among the usual ones.
fn charsets(choices: &Choices) -> Vec<(&str, &str)> {
    let mut options = CHARSETS.to_vec();
    if options.iter().all(|(value, _)| *value != choices.charset) {
        options.push((&choices.charset, &choices.charset));
    }
    options
}

pub fn chosen(check: &Check, entry: &Entry) -> Choices {
    let one_of = |name: &str, options: &[(&str, &str)]| {
        options
            .iter()
            .find(|(value, _)| *value == entry.typed(name))
            .map_or("", |(value, _)| value)
            .to_owned()
    };
    let charset = one_of("charset", &charsets(&check.choices));
    let date_order = one_of("dateOrder", &DATE_ORDERS);
    let sheet = entry.typed("sheet").to_owned();

    let mut choices = Choices {
        sheet,
        charset,
        date_order,
        ..check.choices.clone()
    };
    let Some(outline) = &check.outline else {
        return choices;
    };
    let sources = sources(check, outline);
    for field in &outline.fields {
        if let Some(place) = entry
            .sent(&format!("map.{field}"))
            .filter(|place| *place != place_of(outline, sources.get(field)))
        {
            let column = place
                .parse()
                .ok()
                .and_then(|place: usize| outline.headers.get(place));
            choices.map.insert(
                field.clone(),
                column
                    .map(|column| column.header.clone())
                    .unwrap_or_default(),
            );
        }
        match entry.typed(&format!("default.{field}")) {
            "" => choices.defaults.remove(field),
            value => choices.defaults.insert(field.clone(), value.to_owned()),
        };
    }
    for (place, column) in outline.headers.iter().enumerate() {
        match entry.sent(&format!("keep.{place}")) {
            Some(_) => choices
                .map
                .insert(custom_field(&column.header), column.header.clone()),
            None => choices.map.remove(&custom_field(&column.header)),
        };
    }

    choices
}

fn fields(check: &Check, outline: &FileOutline) -> Markup {
    let sources = sources(check, outline);
    let is_shown = |field: &&String| {
        !RARE_FIELDS.contains(&field.as_str())
            || sources.contains_key(*field)
            || check.choices.map.contains_key(*field)
            || check.choices.defaults.contains_key(*field)
    };
    let is_kept = |column: &FileColumn| {
        check
            .choices
            .map
            .contains_key(&custom_field(&column.header))
    };
    let unread = outline.headers.iter().enumerate().filter(|(_, column)| {
        is_kept(column) || sources.values().all(|header| *header != column.header)
    });
    let unread: Vec<_> = unread.collect();
    let described = |column: &FileColumn| {
        column
            .example
            .iter()
            .fold(column.header.clone(), |header, example| {
                format!("{header} — {example}")
            })
    };
    html! {
        .matching { (table(&["Field", "Column in the file", "For blank cells of new records"], html! {
            @for field in outline.fields.iter().filter(is_shown) { tr {
                th scope="row" { label for={ "map-" (field) } { (label(field)) } }
                td { select id={ "map-" (field) } name={ "map." (field) } {
                    option value="" { "None" }
                    @for (place, column) in outline.headers.iter().enumerate() {
                        option value=(place) selected[sources.get(field) == Some(&column.header)] {
                            (described(column))
                        }
                    }
                } }
                td { @if !OWN_FIELDS.contains(&field.as_str()) {
                    input name={ "default." (field) } value=[check.choices.defaults.get(field)] aria-label={ (label(field)) " for blank cells" };
                } }
            } }
        })) }
        @if !unread.is_empty() {
            fieldset {
                legend { "These columns are not read. Tick those to keep as custom fields." }
                @for (place, column) in unread {
                    label.tick {
                        input type="checkbox" name={ "keep." (place) } checked[is_kept(column)]; (described(column))
                    }
                }
            }
        }
    }
}

/// A file that could not be opened has no list of sheets, so the user types the name.
fn sheet(check: &Check) -> Markup {
    let title = "Sheet of a workbook";
    let chosen = check.choices.sheet.as_str();
    let Some(outline) = &check.outline else {
        return html! { label { (title) input name="sheet" value=(chosen) placeholder="The first"; } };
    };
    let mut options = vec![("", "The first")];
    options.extend(
        outline
            .sheets
            .iter()
            .map(|name| (name.trim(), name.as_str())),
    );
    if options.iter().all(|(value, _)| *value != chosen) {
        options.push((chosen, chosen));
    }
    html! { @if options.len() > 1 { (select("sheet", title, &options, chosen)) } }
}

pub fn columns(check: &Check) -> Markup {
    card(
        if check.outline.is_some() {
            "Match the columns"
        } else {
            "Try it another way"
        },
        "",
        html! {
            @if let Some(outline) = &check.outline { (fields(check, outline)) }
            fieldset.filters {
                legend { "How to read the file" }
                (select("dateOrder", "Order of dates", &DATE_ORDERS, &check.choices.date_order))
                (select("charset", "Encoding of a CSV file", &charsets(&check.choices), &check.choices.charset))
                (sheet(check))
            }
            .actions {
                button.primary[check.report.is_err()] name="do" value="check" { "Check again" }
                button name="do" value="discard" { "Discard the file" }
            }
        },
    )
}
