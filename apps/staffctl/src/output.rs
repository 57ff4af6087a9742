//! Tables for people, and JSON for scripts.

use std::{fmt::Display, io::Write};

use chrono::{DateTime, Utc};
use comfy_table::{Table, presets::NOTHING};
use serde::Serialize;
use serde_json::json;

use crate::exit::Exit;

/// What a table shows for a value that is absent.
pub const ABSENT: &str = "-";

#[derive(Clone, Copy, PartialEq)]
pub enum Output {
    Text,
    Json,
}

impl Output {
    /// Prints `data` for a script, or else the text for people.
    pub fn print(self, data: &impl Serialize, text: impl FnOnce() -> String) {
        match self {
            Self::Json => print_json(data),
            Self::Text => print_line(&text()),
        }
    }

    /// Prints a line that scripts do not get.
    pub fn say(self, text: &str) {
        if self == Self::Text {
            print_line(text);
        }
    }
}

/// Prints with the keys in alphabetical order.
pub fn print_json(data: &impl Serialize) {
    print_line(&format!("{:#}", json!(data)));
}

fn print_line(line: &str) {
    // A reader such as `head` may have gone already.
    let _ = writeln!(std::io::stdout(), "{line}");
}

/// Users' text must not reach a terminal as control codes.
pub fn printable(text: &str) -> String {
    text.replace(char::is_control, " ")
}

pub fn printable_list(texts: &[String], separator: &str) -> String {
    printable(&texts.join(separator))
}

/// A printable value, or a dash.
pub fn optional(value: Option<impl Display>) -> String {
    match value {
        Some(value) => printable(&value.to_string()),
        None => ABSENT.to_owned(),
    }
}

/// An instant to the second, as in `2026-03-02T09:15:00`.
pub fn timestamp(instant: DateTime<Utc>) -> String {
    instant.format("%Y-%m-%dT%H:%M:%S").to_string()
}

pub fn table<const N: usize>(
    headers: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> String {
    let mut table = Table::new();
    table.load_style(NOTHING).set_header(headers).add_rows(rows);
    for column in table.column_iter_mut() {
        column.set_padding((0, 2));
    }
    table.trim_fmt()
}

/// On standard error, so that scripts read only the answer.
pub fn print_warnings(warnings: &[String]) {
    for warning in warnings {
        eprintln!("warning: {}", printable(warning));
    }
}

/// Prints an error with its root cause, and gives the exit code that it calls for.
pub fn report_error(error: impl Into<anyhow::Error>) -> Exit {
    let error = error.into();
    let message = match error.source() {
        Some(_) => format!("{error}: {}", error.root_cause()),
        None => error.to_string(),
    };
    eprintln!("error: {}", printable(&message));

    error
        .downcast_ref()
        .map_or(Exit::Attention, Exit::for_failed_call)
}
