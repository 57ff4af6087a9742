//! An import's options and messages, in a user's words.
//!
//! The services write for callers of the API, so their messages quote its options. This module only
//! rewords them. A message that it does not recognise is shown as it is, and what the desk does
//! follows from a message's code and remedies alone.

use api_types::common::FieldError;
use client::ImportOption;

use crate::words::{field_message, label, sentence};

pub const CHARSETS: [(&str, &str); 7] = [
    ("", "UTF-8"),
    ("utf-16le", "Unicode (UTF-16)"),
    ("windows-1252", "Western European (Windows)"),
    ("windows-1250", "Central European (Windows)"),
    ("windows-1251", "Cyrillic (Windows)"),
    ("shift_jis", "Japanese (Shift JIS)"),
    ("macintosh", "Western European (old Mac)"),
];

pub const DATE_ORDERS: [(&str, &str); 4] = [
    ("", "As the file shows"),
    ("dmy", "Day, month, year"),
    ("mdy", "Month, day, year"),
    ("ymd", "Year, month, day"),
];

pub const SYNC: &str = "Keep in step with this file";

pub const SYNC_EXPLAINED: &str = "This is for a current list of all staff, such as your payroll \
    system’s. The file then decides who works here. A blank last day cancels a termination, a \
    later start rehires a leaver, and Inactive terminates. People who are not in the file are \
    listed, and nothing happens to them.";

/// A message may end in advice on the API's options. Each pair is how such advice starts, and the
/// text that replaces it up to the message's end.
const ADVICE: [(&str, &str); 8] = [
    ("Name the column with `map", "Choose its column below"),
    (
        "Name one with `map",
        "Choose its column below, or give a value for blank cells",
    ),
    ("read it with `map", "choose its column"),
    ("give `map", "choose that column"),
    (", as with `map", ""),
    ("or name its charset", "or choose its encoding below"),
    ("give `dateOrder", "choose the order of dates"),
    (
        "import it again with `dateOrder",
        "choose that order of dates",
    ),
];

fn label_of<'a>(options: &[(&str, &'a str)], value: &'a str) -> &'a str {
    match options.iter().find(|(known, _)| *known == value) {
        Some((_, label)) => label,
        None => value,
    }
}

/// The text of an option's button, and of its line in the list of choices.
pub fn option(option: &ImportOption) -> String {
    match option {
        ImportOption::Sheet(name) => format!("Read the sheet “{name}”"),
        ImportOption::Charset(name) => format!("Read the text as {}", label_of(&CHARSETS, name)),
        ImportOption::DateOrder(order) => format!(
            "Read dates as {}",
            label_of(&DATE_ORDERS, order).to_lowercase()
        ),
        ImportOption::Map { field, header } if header.is_empty() => {
            format!("Read {} from no column", label(field))
        }
        ImportOption::Map { field, header } if field.starts_with("custom.") => {
            format!("Keep “{header}” as a custom field")
        }
        ImportOption::Map { field, header } => format!("Read {} from “{header}”", label(field)),
        ImportOption::MapValue { field, from, to } if to.is_empty() => {
            format!("Read “{from}” as a blank {}", label(field))
        }
        ImportOption::MapValue { field, from, to } if field == "status" => {
            format!("Read “{from}” as {}", label(to))
        }
        ImportOption::MapValue { field, from, to } => {
            format!("Read “{from}” as the {} “{to}”", label(field))
        }
        ImportOption::Default { field, value } => {
            format!(
                "Use “{value}” as the {} of new records that have none",
                label(field)
            )
        }
        ImportOption::Sync => SYNC.into(),
        ImportOption::Force => "Confirm that so many changes are meant".into(),
        ImportOption::SkipInvalid => "Skip the rows with errors".into(),
        ImportOption::DryRun => "Preview".into(),
    }
}

/// Puts the desk's words in the place of the options that stand between backticks.
fn without_options(message: &str) -> String {
    let mut text = String::new();
    for (index, part) in message.split('`').enumerate() {
        let is_quoted = index % 2 == 1;
        if !is_quoted {
            text += part;
            continue;
        }

        match ImportOption::parse(part) {
            None => text += &format!("`{part}`"),
            Some(ImportOption::Sync) => text += &format!("“{SYNC}”"),
            // The words before it say what it does, and the preview offers it as a choice.
            Some(_) if text.ends_with(" with ") => text.truncate(text.len() - " with ".len()),
            Some(ImportOption::Sheet(_)) => text += "“Sheet of a workbook”",
            Some(other) => text += &format!("“{}”", option(&other)),
        }
    }

    text
}

fn with_reworded_advice(message: &str) -> String {
    for (start, replacement) in ADVICE {
        if let Some((before, _)) = message.split_once(start) {
            return format!("{before}{replacement}");
        }
    }
    message.to_owned()
}

/// A service's message as a sentence.
pub fn message(error: &FieldError) -> String {
    let text = without_options(&with_reworded_advice(&error.message));
    field_message(&label(&error.field), &text)
}

/// Why a sync needs `force`, without the advice on how to give it.
pub fn force_reason(error: &FieldError) -> String {
    let first_sentence = error.message.split(". ").next().unwrap_or_default();
    sentence(first_sentence.trim_start_matches("is needed, since "))
}

#[cfg(test)]
mod tests {
    use api_types::common::FieldError;

    use super::message;

    #[test]
    fn a_message_names_no_option_of_the_api() {
        for (original, reworded) in [
            (
                "`Top` names nobody; read it as blank with `mapValue=manager:Top:`, or leave it \
                 unread with `map=manager:`",
                "“Top” names nobody; read it as blank, or leave it unread.",
            ),
            (
                "is odd; give `dateOrder=dmy` or `dateOrder=mdy`",
                "Manager is odd; choose the order of dates.",
            ),
            (
                "has left; rehire them with `sync=true`",
                "Manager has left; rehire them with “Keep in step with this file”.",
            ),
        ] {
            let error = FieldError::new("manager", original);
            assert_eq!(message(&error), reworded);
        }
    }
}
