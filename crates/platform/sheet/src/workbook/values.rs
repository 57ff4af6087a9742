//! A workbook's cell as text.

use std::borrow::Cow;

use calamine::{DataRef, Style};
use chrono::NaiveTime;

use crate::damage;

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
        DataRef::Bool(value) => if *value { "TRUE" } else { "FALSE" }.into(),
        DataRef::Error(error) => damage::as_error_value(error.to_string()).into(),
        DataRef::Int(value) => number(*value as f64, code).into(),
        DataRef::Float(value) => number(*value, code).into(),
        // The reader takes the letters of `Standard` for those of a date.
        DataRef::DateTime(value) if code.is_some_and(is_general) => {
            number(value.as_f64(), None).into()
        }
        DataRef::DateTime(value) => {
            let is_a_day = value.is_datetime() && (1.0..3_000_000.0).contains(&value.as_f64());
            match is_a_day.then(|| value.as_datetime()).flatten() {
                Some(instant) if instant.time() == NaiveTime::MIN => {
                    instant.date().to_string().into()
                }
                Some(instant) => instant.format("%F %T").to_string().into(),
                // A formula that looks up an empty cell gives day 0.
                None if value.as_f64() == 0.0 => "".into(),
                None => number(value.as_f64(), code).into(),
            }
        }
    }
}

fn number(value: f64, code: Option<&str>) -> String {
    // It has lost its last digits, and is written so that this shows.
    if value.abs() >= 1e15 {
        return format!("{value:E}").replace('E', "E+");
    }
    let digits = format!("{value:.14e}").parse().unwrap_or(value).to_string();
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
    // Text beside the word, as in `"E"General`, is part of what the sheet shows.
    let start = code
        .to_ascii_lowercase()
        .find("general")
        .filter(|_| code.contains(['"', '\\']))?;
    let zeros = digits
        .split_once('.')
        .map_or("0".to_owned(), |(_, fraction)| {
            format!("0.{}", "0".repeat(fraction.len()))
        });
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
