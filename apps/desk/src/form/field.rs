//! One field of a form: how it is shown, and what its text means.

use chrono::{NaiveDate, NaiveDateTime};
use maud::{Markup, html};
use serde_json::{Value, json};

use super::people;
use crate::{view::words::about, visit::Visit};

/// As an `input` of the type `datetime-local` has it.
pub const MOMENT: &str = "%Y-%m-%dT%H:%M";

#[derive(Clone, PartialEq)]
pub enum Kind {
    Text,
    Email,
    Url,
    Date,
    Moment,
    Count,
    Note,
    Tick,
    /// Texts with commas between.
    List,
    /// An employee, by name, number or email. It gives their id.
    Person,
    /// Values with their words.
    Choice(Vec<(String, String)>),
}

pub struct Field {
    /// The API's name. One with a dot is a field of an object.
    pub name: String,
    pub label: String,
    pub kind: Kind,
    /// What it holds before anything is typed.
    pub value: String,
    is_required: bool,
    is_first: bool,
    takes_leavers: bool,
    hint: String,
    suggestions: Vec<(String, String)>,
}

pub fn field(name: &str, label: &str, kind: Kind) -> Field {
    let name = name.to_owned();
    let label = label.to_owned();
    let value = String::new();
    let hint = String::new();
    Field {
        name,
        label,
        kind,
        value,
        hint,
        is_required: false,
        is_first: false,
        takes_leavers: false,
        suggestions: Vec::new(),
    }
}

pub fn text(name: &str, label: &str) -> Field {
    field(name, label, Kind::Text)
}

/// A choice with nothing chosen, so that the user must decide. Each option is a value and its
/// words.
pub fn open_choice(name: &str, label: &str, options: &[(&str, &str)]) -> Field {
    let options = [("", "Choose one")].iter().chain(options);
    field(
        name,
        label,
        Kind::Choice(
            options
                .map(|&(value, words)| (value.into(), words.into()))
                .collect(),
        ),
    )
    .required()
}

impl Field {
    pub fn required(self) -> Self {
        Self {
            is_required: true,
            ..self
        }
    }

    /// The cursor starts here, as a scanner needs.
    pub fn focused(self, is_first: bool) -> Self {
        Self { is_first, ..self }
    }

    /// For a person who may have left.
    pub fn or_leaver(self) -> Self {
        Self {
            takes_leavers: true,
            ..self
        }
    }

    /// A message about it. A tick's label is a sentence, and no subject.
    pub(super) fn fault(&self, message: &str) -> String {
        about(
            if self.kind == Kind::Tick {
                "This"
            } else {
                &self.label
            },
            message,
        )
    }

    pub fn hint(self, hint: impl Into<String>) -> Self {
        Self {
            hint: hint.into(),
            ..self
        }
    }

    /// Values with their words.
    pub fn suggest(self, suggestions: Vec<(String, String)>) -> Self {
        Self {
            suggestions,
            ..self
        }
    }

    /// A browser drops the line breaks from a one-line field, which must not count as an edit.
    pub fn value(self, value: impl ToString) -> Self {
        let breaks: &[char] = if self.kind == Kind::Note {
            &['\r']
        } else {
            &['\r', '\n']
        };
        Self {
            value: value.to_string().replace(breaks, "").trim().to_owned(),
            ..self
        }
    }

    pub fn maybe(self, value: Option<impl ToString>) -> Self {
        value.into_iter().fold(self, Self::value)
    }

    /// Null for a blank. An error goes on from the label.
    pub(super) async fn read(&self, visit: &Visit, typed: &str) -> Result<Value, String> {
        let or = |value: Option<Value>, message: &str| value.ok_or_else(|| message.to_owned());
        match &self.kind {
            Kind::Tick if typed.is_empty() && self.is_required => Err("tick this to go on".into()),
            Kind::Tick => Ok(json!(!typed.is_empty())),
            Kind::Choice(_) if typed.is_empty() && self.is_required => {
                Err("choose one of these".into())
            }
            _ if typed.is_empty() && self.is_required => Err("is required".into()),
            _ if typed.is_empty() => Ok(Value::Null),
            Kind::Date => or(
                typed.parse::<NaiveDate>().ok().map(|day| json!(day)),
                "must be a date, as in 2030-03-18",
            ),
            Kind::Count => or(
                typed.parse::<i32>().ok().map(Value::from),
                "must be a whole number",
            ),
            Kind::Moment => {
                let local = NaiveDateTime::parse_from_str(typed, MOMENT)
                    .map_err(|_| "must be a day and a time")?;
                let instant = local.and_local_timezone(visit.zone).earliest();
                or(
                    instant.map(|instant| json!(instant.to_utc())),
                    "is a time that the clocks skip that night",
                )
            }
            Kind::List => Ok(typed
                .split([',', '\n'])
                .map(str::trim)
                .filter(|part| !part.is_empty())
                .collect()),
            Kind::Person => people::find(visit, typed, self.takes_leavers)
                .await
                .map(|id| json!(id)),
            Kind::Text | Kind::Email | Kind::Url | Kind::Note | Kind::Choice(_) => Ok(json!(typed)),
        }
    }

    pub(super) fn show(
        &self,
        place: usize,
        typed: &str,
        error: Option<&String>,
        takes_focus: Option<bool>,
    ) -> Markup {
        let id = format!("field-{place}");
        let name = &self.name;
        let is_focused = takes_focus.unwrap_or(self.is_first);
        let about = format!("{id}-about");
        let invalid = error.map(|_| "true");
        let list = format!("{id}-list");
        let has_list = self.kind == Kind::Person || !self.suggestions.is_empty();
        // The browser stops only what it would send as a blank, such as 30 February. All else is
        // judged here.
        let keyboard = (self.kind == Kind::Email)
            .then_some("email")
            .or((self.kind == Kind::Url).then_some("url"));
        let kind = match self.kind {
            Kind::Date => "date",
            Kind::Moment => "datetime-local",
            Kind::Count => "number",
            _ => "text",
        };
        let is_wide = matches!(self.kind, Kind::Note | Kind::Tick | Kind::List | Kind::Url);
        html! {
            .field.wide[is_wide].tick[self.kind == Kind::Tick] {
                @if self.kind == Kind::Tick {
                    input id=(id) name=(name) type="checkbox" value="true" checked[!typed.is_empty()]
                        aria-required=(self.is_required) autofocus[is_focused] aria-invalid=[invalid] aria-describedby=(about);
                }
                label.required[self.is_required] for=(id) { (self.label) }
                @match &self.kind {
                    Kind::Tick => {}
                    // The parser drops a first line break, and the text is trimmed anyway.
                    Kind::Note => textarea id=(id) name=(name) rows="3" aria-required=(self.is_required) autofocus[is_focused]
                        aria-invalid=[invalid] aria-describedby=(about) { (typed) },
                    Kind::Choice(options) => select id=(id) name=(name) aria-required=(self.is_required) autofocus[is_focused]
                        aria-invalid=[invalid] aria-describedby=(about) {
                        @for (value, words) in options { option value=(value) selected[value == typed] { (words) } }
                    },
                    _ => input id=(id) name=(name) type=(kind) inputmode=[keyboard] value=(typed) aria-required=(self.is_required) autofocus[is_focused]
                        aria-invalid=[invalid] aria-describedby=(about) list=[has_list.then_some(&list)] autocomplete="off"
                        data-suggest=[(self.kind == Kind::Person).then_some(people::SUGGESTIONS)]
                        placeholder=[(self.kind == Kind::Person).then_some("Name, number or email")];,
                }
                @if has_list {
                    datalist id=(list) { @for (value, words) in &self.suggestions { option value=(value) { (words) } } }
                }
                div id=(about) {
                    @if let Some(error) = error { p.error { (error) } }
                    @if !self.hint.is_empty() { p.hint { (self.hint) } }
                }
            }
        }
    }
}
