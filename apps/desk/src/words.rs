//! Dates, counts, statuses and the services' messages, as people say them.

use std::fmt;

use chrono::{DateTime, NaiveDate, Utc};
use chrono_tz::Tz;

use crate::error::PageError;

/// The services write for programmers. Each pair is a phrase of theirs, and the phrase that the
/// desk shows in its place.
const TERMS: [(&str, &str); 14] = [
    ("a PATCH", "an edit"),
    ("a `PATCH`", "an edit"),
    ("neverStarted", "“never started”"),
    (
        "return it first, with mistake if",
        "check it in first, as a mistake if",
    ),
    ("return it with mistake", "check it in as a mistake"),
    (
        "return the asset with returnedOn",
        "check the asset in with that day",
    ),
    ("keptByHolder", "“the holder keeps it”"),
    (
        "contradicts employeeId",
        "contradicts the employee who is named above",
    ),
    ("employeeNumber", "employee number"),
    ("OfferAccepted", "Offer accepted"),
    (
        "the application is already in use",
        "they have a live application for this opening already",
    ),
    ("length is greater than", "is too long: its limit is"),
    ("lower than", "must be at least"),
    ("greater than", "must be at most"),
];

pub fn full_name(first_name: &str, last_name: Option<&str>) -> String {
    match last_name {
        Some(last_name) => format!("{first_name} {last_name}"),
        None => first_name.to_owned(),
    }
}

pub fn day(day: NaiveDate) -> String {
    day.format("%-d %b %Y").to_string()
}

pub fn date_time(instant: DateTime<Utc>, zone: Tz) -> String {
    instant
        .with_timezone(&zone)
        .format("%-d %b %Y, %H:%M")
        .to_string()
}

/// A day as in "tomorrow" or "3 days ago".
pub fn from_today(day: NaiveDate, today: NaiveDate) -> String {
    match (day - today).num_days() {
        0 => "today".into(),
        1 => "tomorrow".into(),
        -1 => "yesterday".into(),
        days @ 2.. => format!("in {} days", number(days.unsigned_abs())),
        days => format!("{} days ago", number(days.unsigned_abs())),
    }
}

/// A count with commas between its thousands. The API's counts have several integer types.
pub fn number(value: impl fmt::Display) -> String {
    let digits = value.to_string();
    let mut grouped = String::new();
    for (index, digit) in digits.char_indices() {
        let digits_left = digits.len() - index;
        if index > 0 && digits_left.is_multiple_of(3) {
            grouped.push(',');
        }
        grouped.push(digit);
    }
    grouped
}

/// A number with its noun, as in "1 row" and "2 rows".
pub fn count(value: impl fmt::Display, noun: &str) -> String {
    let number = number(value);
    let plural = if number == "1" { "" } else { "s" };
    format!("{number} {noun}{plural}")
}

fn capitalised(text: &str) -> String {
    let mut letters = text.chars();
    match letters.next() {
        Some(first) => first.to_uppercase().chain(letters).collect(),
        None => String::new(),
    }
}

/// A name from the API as words: `OfferAccepted` is "Offer accepted", and `managerId` "Manager".
pub fn label(name: &str) -> String {
    if let Some(custom_field) = name.strip_prefix("custom.") {
        return custom_field.to_owned();
    }

    let mut spaced = String::new();
    for letter in name.trim_end_matches("Id").chars() {
        if letter.is_uppercase() {
            spaced.push(' ');
        }
        spaced.extend(letter.to_lowercase());
    }

    capitalised(spaced.trim())
}

pub fn sentence(text: &str) -> String {
    format!("{}.", capitalised(text.trim_end_matches('.')))
}

/// A service's message in a user's words, and with quotation marks in place of backticks.
pub fn without_api_terms(message: &str) -> String {
    let mut text = message.to_owned();
    for (original, replacement) in TERMS {
        text = text.replace(original, replacement);
    }

    let mut quoted = String::new();
    let mut is_in_quotes = false;
    for character in text.chars() {
        if character == '`' {
            quoted.push(if is_in_quotes { '”' } else { '“' });
            is_in_quotes = !is_in_quotes;
        } else {
            quoted.push(character);
        }
    }

    quoted
}

/// A message about a field, as a sentence. One that starts with a verb, such as "is required", gets
/// the field's label as its subject.
pub fn field_message(subject: &str, message: &str) -> String {
    const VERBS: [&str; 9] = [
        "is", "must", "has", "names", "needs", "may", "was", "would", "holds",
    ];

    let message = without_api_terms(message);
    let first_word = message.split([' ', ',']).next().unwrap_or_default();
    if VERBS.contains(&first_word) {
        sentence(&format!("{subject} {message}"))
    } else {
        sentence(&message)
    }
}

/// An error as a sentence for the user.
pub fn explain(error: &PageError) -> String {
    match error {
        PageError::Unavailable(service) => format!("The {service} service is not answering."),
        PageError::MissingPermission(permission) => {
            format!("This needs the role {}.", permission.roles().join(" or "))
        }
        PageError::Refused(refusal) => match refusal.errors.first() {
            Some(first) => field_message(&label(&first.field), &first.message),
            None => sentence(&without_api_terms(&refusal.detail)),
        },
    }
}

#[cfg(test)]
mod tests {
    use super::{field_message, label, number};

    #[test]
    fn names_numbers_and_messages_read_as_people_say_them() {
        assert_eq!(
            ["OfferAccepted", "managerId", "custom.PO Id"].map(label),
            ["Offer accepted", "Manager", "PO Id"]
        );

        assert_eq!(
            [7, 1000, 1_002_030].map(number),
            ["7", "1,000", "1,002,030"]
        );

        assert_eq!(
            field_message("Start date", "must be in the future; use a PATCH"),
            "Start date must be in the future; use an edit."
        );

        assert_eq!(
            field_message("Opening", "there is no `A` or `B`"),
            "There is no “A” or “B”."
        );
    }
}
