//! Dates, counts, statuses and the services' messages, as people say them.

use chrono::{DateTime, NaiveDate, Utc};
use chrono_tz::Tz;

use crate::trouble::Trouble;

/// The services write for programmers.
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

pub fn full_name(first_name: &str, last_name: &Option<String>) -> String {
    last_name
        .iter()
        .fold(first_name.to_owned(), |name, last_name| {
            format!("{name} {last_name}")
        })
}

pub fn day(day: NaiveDate) -> String {
    day.format("%-d %b %Y").to_string()
}

pub fn moment(instant: DateTime<Utc>, zone: Tz) -> String {
    instant
        .with_timezone(&zone)
        .format("%-d %b %Y, %H:%M")
        .to_string()
}

pub fn from_today(day: NaiveDate, today: NaiveDate) -> String {
    match (day - today).num_days() {
        0 => "today".into(),
        1 => "tomorrow".into(),
        -1 => "yesterday".into(),
        days @ 2.. => format!("in {} days", number(days.unsigned_abs())),
        days => format!("{} days ago", number(days.unsigned_abs())),
    }
}

pub fn number(number: u64) -> String {
    if number < 1000 {
        number.to_string()
    } else {
        format!("{},{:03}", self::number(number / 1000), number % 1000)
    }
}

pub fn count(count: u64, thing: &str) -> String {
    format!(
        "{} {thing}{}",
        number(count),
        if count == 1 { "" } else { "s" }
    )
}

fn capitalised(text: &str) -> String {
    text.chars()
        .take(1)
        .flat_map(char::to_uppercase)
        .chain(text.chars().skip(1))
        .collect()
}

/// `OfferAccepted` and `jobTitle` as words.
pub fn label(name: &str) -> String {
    if let Some(custom) = name.strip_prefix("custom.") {
        return custom.to_owned();
    }
    let spaced = |letter: char| {
        letter
            .is_uppercase()
            .then_some(' ')
            .into_iter()
            .chain(letter.to_lowercase())
    };
    capitalised(
        name.trim_end_matches("Id")
            .chars()
            .flat_map(spaced)
            .collect::<String>()
            .trim(),
    )
}

pub fn sentence(text: &str) -> String {
    format!("{}.", capitalised(text.trim_end_matches('.')))
}

/// A service's message, without the API's own terms.
pub fn plainly(message: &str) -> String {
    let text = TERMS
        .iter()
        .fold(message.to_owned(), |text, (theirs, ours)| {
            text.replace(theirs, ours)
        });
    let marks = [""].into_iter().chain(["“", "”"].into_iter().cycle());
    marks
        .zip(text.split('`'))
        .flat_map(|(mark, part)| [mark, part])
        .collect()
}

/// Most of the services' messages go on from the field's name.
pub fn about(subject: &str, message: &str) -> String {
    const VERBS: [&str; 9] = [
        "is", "must", "has", "names", "needs", "may", "was", "would", "holds",
    ];
    let message = plainly(message);
    let goes_on = message
        .split([' ', ','])
        .next()
        .is_some_and(|word| VERBS.contains(&word));
    sentence(&if goes_on {
        format!("{subject} {message}")
    } else {
        message
    })
}

pub fn explain(trouble: &Trouble) -> String {
    match trouble {
        Trouble::Down(source) => format!("The {source} service is not answering."),
        Trouble::Lacks(right) => format!("This needs the role {}.", right.roles().join(" or ")),
        Trouble::Refused(refusal) => match refusal.errors.as_slice() {
            [error, ..] => about(&label(&error.field), &error.message),
            [] => sentence(&plainly(&refusal.detail)),
        },
    }
}

#[cfg(test)]
mod tests {
    use super::{about, label, number};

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
            about("Start date", "must be in the future; use a PATCH"),
            "Start date must be in the future; use an edit."
        );
        assert_eq!(
            about("Opening", "there is no `A` or `B`"),
            "There is no “A” or “B”."
        );
    }
}
