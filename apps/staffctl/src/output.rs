//! Tables for people, and JSON for scripts.

use std::io::Write;

use comfy_table::{Table, presets::NOTHING};
use serde_json::Value;

use crate::Exit;

#[derive(Clone, Copy)]
pub struct Output {
    pub json: bool,
}

impl Output {
    pub fn print(self, data: &Value, for_people: impl FnOnce() -> String) {
        // A reader such as `head` may have gone already.
        let _ = writeln!(
            std::io::stdout(),
            "{}",
            if self.json {
                format!("{data:#}")
            } else {
                for_people()
            }
        );
    }

    /// A remark that scripts do not get.
    pub fn say(self, words: &str) {
        if !self.json {
            self.print(&Value::Null, || words.to_owned());
        }
    }
}

/// Users' text must not reach a terminal as control codes.
pub fn printable(text: &str) -> String {
    text.replace(char::is_control, " ")
}

pub fn text(value: &Value) -> String {
    match value {
        Value::Null => "-".into(),
        Value::String(text) => printable(text),
        other => printable(&other.to_string()),
    }
}

pub fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

pub fn table<const N: usize>(
    headers: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> String {
    let mut table = Table::new();
    table.load_style(NOTHING).set_header(headers).add_rows(rows);
    table
        .column_iter_mut()
        .for_each(|column| _ = column.set_padding((0, 2)));
    table.trim_fmt()
}

/// On standard error, so that scripts read only the answer.
pub fn warn_of(answer: &Value) {
    items(&answer["warnings"]).for_each(|warning| eprintln!("warning: {}", text(warning)));
}

pub fn complain(error: &anyhow::Error) -> Exit {
    let cause = error
        .chain()
        .skip(1)
        .last()
        .map(|cause| format!(": {cause}"))
        .unwrap_or_default();
    eprintln!("error: {}", printable(&format!("{error}{cause}")));
    Exit::of(error)
}
