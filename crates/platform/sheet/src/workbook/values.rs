//! A workbook's cell as text.
//!
//! A number is written in its cell's format, since the format may be part of the value: the tag
//! `00042` is stored as 42 with the format `00000`.

use std::{borrow::Cow, ops::Range};

use calamine::{DataRef, ExcelDateTime, Style};
use chrono::NaiveTime;

use crate::damage;

/// The counts of days that are read as dates. They reach a little beyond the year 9999.
const DAY_COUNTS: Range<f64> = 1.0..3_000_000.0;

/// A spreadsheet keeps 15 digits, so a number of this size has lost its last ones.
const MIN_ROUNDED_NUMBER: f64 = 1e15;

/// The format `General`, as programs in some languages store it.
const GENERAL: [&str; 8] = [
    "general",
    "standard",
    "standaard",
    "geral",
    "estándar",
    "основной",
    "g/標準",
    "g/通用格式",
];

/// As the sheet shows it, except that a date is written one way, and a number keeps the digits that
/// it has.
pub(super) fn as_shown<'a>(value: &'a DataRef<'_>, style: Option<&Style>) -> Cow<'a, str> {
    let code = style
        .and_then(|style| style.number_format.as_ref())
        .map(|format| format.format_code.as_str());
    match value {
        DataRef::Empty => "".into(),
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => {
            text.into()
        }
        DataRef::SharedString(text) => (*text).into(),
        DataRef::Bool(true) => "TRUE".into(),
        DataRef::Bool(false) => "FALSE".into(),
        DataRef::Error(error) => damage::as_error_value(error.to_string()).into(),
        DataRef::Int(value) => number(*value as f64, code).into(),
        DataRef::Float(value) => number(*value, code).into(),
        // The reader takes the letters of `Standard` for those of a date.
        DataRef::DateTime(value) if code.is_some_and(is_general) => {
            number(value.as_f64(), None).into()
        }
        DataRef::DateTime(value) => date(value, code).into(),
    }
}

fn date(value: &ExcelDateTime, code: Option<&str>) -> String {
    let days = value.as_f64();
    if value.is_datetime()
        && DAY_COUNTS.contains(&days)
        && let Some(instant) = value.as_datetime()
    {
        if instant.time() == NaiveTime::MIN {
            return instant.date().to_string();
        }
        return instant.format("%F %T").to_string();
    }

    // A formula that looks up an empty cell gives day 0.
    if days == 0.0 {
        return String::new();
    }
    number(days, code)
}

fn number(value: f64, code: Option<&str>) -> String {
    // It is written with an exponent, so that the loss shows.
    if value.abs() >= MIN_ROUNDED_NUMBER {
        return format!("{value:E}").replace('E', "E+");
    }

    // Rounding to 15 digits hides the noise of binary fractions, as a spreadsheet does.
    let rounded: f64 = format!("{value:.14e}").parse().unwrap_or(value);
    let digits = rounded.to_string();
    let formatted =
        code.and_then(|code| ssfmt::format_default(value, &keeping_digits(code, &digits)?).ok());
    // A format may hide its cell. Only for a zero does that mean that there is no value.
    formatted
        .filter(|text| value == 0.0 || !text.trim().is_empty())
        .unwrap_or(digits)
}

/// The format to show a number in, or `None` where its plain digits are meant. `General` itself
/// would shorten a number of twelve digits or more, as an exponent does.
fn keeping_digits(code: &str, digits: &str) -> Option<String> {
    let symbols = symbols_of(code);
    if symbols == "@" || symbols.contains("e+") || symbols.contains("e-") {
        return None;
    }
    if !is_general(code) {
        return Some(code.to_owned());
    }

    // Text beside the word, as in `"E"General`, is part of what the sheet shows. So the word is
    // replaced by a format that has as many decimals as the number.
    if !code.contains(['"', '\\']) {
        return None;
    }
    let start = code.to_ascii_lowercase().find("general")?;
    let zeros = match digits.split_once('.') {
        Some((_, fraction)) => format!("0.{}", "0".repeat(fraction.len())),
        None => "0".to_owned(),
    };
    let after = code[start + "general".len()..]
        .split(';')
        .next()
        .unwrap_or_default();
    Some(format!("{}{zeros}{after}", &code[..start]))
}

fn is_general(code: &str) -> bool {
    GENERAL.contains(&symbols_of(code).as_str())
}

/// A format's part for positive numbers in lower case, without locale, colour, padding and literal
/// text.
fn symbols_of(code: &str) -> String {
    let mut characters = code.chars();
    let mut symbols = String::new();
    while let Some(character) = characters.next() {
        match character {
            ';' => break,
            '[' => _ = characters.find(|character| *character == ']'),
            '"' => _ = characters.find(|character| *character == '"'),
            '\\' | '_' | '*' => _ = characters.next(),
            ' ' => {}
            _ => symbols.extend(character.to_lowercase()),
        }
    }
    symbols
}
