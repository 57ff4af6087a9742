//! One field of a form: how it is shown, and what its text means.

use chrono::{NaiveDate, NaiveDateTime};
use maud::{Markup, html};
use serde_json::{Value, json};

use super::people::{self, Among};
use crate::{context::RequestContext, words::field_message};

/// The format of an `input` of the type `datetime-local`.
pub const DATE_TIME_FORMAT: &str = "%Y-%m-%dT%H:%M";

/// An option of a choice, or a suggestion for a text.
#[derive(Clone, PartialEq)]
pub struct FieldOption {
    pub value: String,
    pub label: String,
}

impl FieldOption {
    pub fn new(value: impl Into<String>, label: impl Into<String>) -> Self {
        Self {
            value: value.into(),
            label: label.into(),
        }
    }

    /// The first option of a choice that the user must make.
    pub fn blank() -> Self {
        Self::new("", "Choose one")
    }
}

#[derive(Clone, PartialEq)]
pub enum FieldKind {
    Text,
    Email,
    Url,
    Date,

    /// A day and a time in the installation's zone. It gives an instant in UTC.
    DateTime,

    Integer,

    /// A text of several lines.
    Note,

    Checkbox,

    /// Texts with commas between.
    List,

    /// An employee, by name, number or email. It gives their id.
    Person,

    Choice(Vec<FieldOption>),
}

pub struct Field {
    /// Its name in the API. One with a dot is a field of an object.
    pub name: String,

    pub label: String,
    pub kind: FieldKind,

    /// What it holds before anything is typed.
    pub value: String,

    pub(super) is_focused: bool,
    is_required: bool,
    allows_terminated: bool,
    hint: String,
    suggestions: Vec<FieldOption>,
}

/// How a field is shown on one page.
pub(super) struct FieldState<'a> {
    pub index: usize,
    pub value: &'a str,
    pub error: Option<&'a String>,
    pub has_focus: bool,
}

pub fn field(name: &str, label: &str, kind: FieldKind) -> Field {
    Field {
        name: name.to_owned(),
        label: label.to_owned(),
        kind,
        value: String::new(),
        is_focused: false,
        is_required: false,
        allows_terminated: false,
        hint: String::new(),
        suggestions: Vec::new(),
    }
}

pub fn text(name: &str, label: &str) -> Field {
    field(name, label, FieldKind::Text)
}

/// A choice with nothing chosen, so that the user must decide. Each option is a value and its
/// label.
pub fn required_choice(name: &str, label: &str, options: &[(&str, &str)]) -> Field {
    let mut all = vec![FieldOption::blank()];
    for &(value, option_label) in options {
        all.push(FieldOption::new(value, option_label));
    }
    field(name, label, FieldKind::Choice(all)).required()
}

impl Field {
    pub fn required(mut self) -> Self {
        self.is_required = true;
        self
    }

    /// The cursor starts here, as a barcode scanner needs.
    pub fn focused(mut self) -> Self {
        self.is_focused = true;
        self
    }

    /// Lets a [`FieldKind::Person`] name someone who has left.
    pub fn allow_terminated(mut self) -> Self {
        self.allows_terminated = true;
        self
    }

    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.hint = hint.into();
        self
    }

    pub fn suggest(mut self, suggestions: impl IntoIterator<Item = FieldOption>) -> Self {
        self.suggestions = suggestions.into_iter().collect();
        self
    }

    pub fn value(mut self, value: impl ToString) -> Self {
        // A browser drops the line breaks from a one-line field, which must not count as an edit.
        let dropped: &[char] = match self.kind {
            FieldKind::Note => &['\r'],
            _ => &['\r', '\n'],
        };
        self.value = value.to_string().replace(dropped, "").trim().to_owned();
        self
    }

    pub fn optional_value(self, value: Option<impl ToString>) -> Self {
        match value {
            Some(value) => self.value(value),
            None => self,
        }
    }

    /// A message about the field, as a sentence.
    pub(super) fn error_sentence(&self, message: &str) -> String {
        // A checkbox's label is a whole sentence, and cannot be the subject of another.
        let subject = match self.kind {
            FieldKind::Checkbox => "This",
            _ => &self.label,
        };
        field_message(subject, message)
    }

    /// The JSON for a typed text, which is null for a blank. An error may go on from the label.
    pub(super) async fn parse(
        &self,
        context: &RequestContext,
        typed: &str,
    ) -> Result<Value, String> {
        if typed.is_empty() && self.is_required {
            let message = match self.kind {
                FieldKind::Checkbox => "tick this to go on",
                FieldKind::Choice(_) => "choose one of these",
                _ => "is required",
            };
            return Err(message.into());
        }

        match &self.kind {
            FieldKind::Checkbox => Ok(json!(!typed.is_empty())),
            _ if typed.is_empty() => Ok(Value::Null),
            FieldKind::Date => match typed.parse::<NaiveDate>() {
                Ok(day) => Ok(json!(day)),
                Err(_) => Err("must be a date, as in 2030-03-18".into()),
            },
            FieldKind::Integer => match typed.parse::<i32>() {
                Ok(number) => Ok(json!(number)),
                Err(_) => Err("must be a whole number".into()),
            },
            FieldKind::DateTime => {
                let local = NaiveDateTime::parse_from_str(typed, DATE_TIME_FORMAT)
                    .map_err(|_| "must be a day and a time")?;
                let instant = local
                    .and_local_timezone(context.zone)
                    .earliest()
                    .ok_or("is a time that the clocks skip that night")?;
                Ok(json!(instant.to_utc()))
            }
            FieldKind::List => {
                let items = typed.split([',', '\n']).map(str::trim);
                Ok(items.filter(|item| !item.is_empty()).collect())
            }
            FieldKind::Person => {
                let scope = if self.allows_terminated {
                    Among::Everyone
                } else {
                    Among::NotTerminated
                };
                Ok(json!(people::find(context, typed, scope).await?))
            }
            FieldKind::Text
            | FieldKind::Email
            | FieldKind::Url
            | FieldKind::Note
            | FieldKind::Choice(_) => Ok(json!(typed)),
        }
    }

    pub(super) fn render(&self, state: &FieldState<'_>) -> Markup {
        let id = format!("field-{}", state.index);
        let is_checkbox = self.kind == FieldKind::Checkbox;
        let is_wide = matches!(
            self.kind,
            FieldKind::Note | FieldKind::Checkbox | FieldKind::List | FieldKind::Url
        );
        let label = html! { label.required[self.is_required] for=(id) { (self.label) } };
        let control = self.render_control(&id, state);

        html! {
            .field.wide[is_wide].checkbox[is_checkbox] {
                @if is_checkbox {
                    (control)
                    (label)
                } @else {
                    (label)
                    (control)
                }
                @if self.has_suggestions() {
                    datalist id={ (id) "-list" } {
                        @for suggestion in &self.suggestions {
                            option value=(suggestion.value) { (suggestion.label) }
                        }
                    }
                }
                div id={ (id) "-about" } {
                    @if let Some(error) = state.error {
                        p.error { (error) }
                    }
                    @if !self.hint.is_empty() {
                        p.hint { (self.hint) }
                    }
                }
            }
        }
    }

    /// The script fills in the suggestions for a person.
    fn has_suggestions(&self) -> bool {
        self.kind == FieldKind::Person || !self.suggestions.is_empty()
    }

    fn render_control(&self, id: &str, state: &FieldState<'_>) -> Markup {
        let invalid = state.error.map(|_| "true");
        let description_id = format!("{id}-about");

        match &self.kind {
            FieldKind::Checkbox => html! {
                input
                    id=(id)
                    name=(self.name)
                    type="checkbox"
                    value="true"
                    checked[!state.value.is_empty()]
                    aria-required=(self.is_required)
                    autofocus[state.has_focus]
                    aria-invalid=[invalid]
                    aria-describedby=(description_id);
            },
            // The browser drops a line break at the start, and the text is trimmed anyway.
            FieldKind::Note => html! {
                textarea
                    id=(id)
                    name=(self.name)
                    rows="3"
                    aria-required=(self.is_required)
                    autofocus[state.has_focus]
                    aria-invalid=[invalid]
                    aria-describedby=(description_id)
                {
                    (state.value)
                }
            },
            FieldKind::Choice(options) => html! {
                select
                    id=(id)
                    name=(self.name)
                    aria-required=(self.is_required)
                    autofocus[state.has_focus]
                    aria-invalid=[invalid]
                    aria-describedby=(description_id)
                {
                    @for option in options {
                        option value=(option.value) selected[option.value == state.value] {
                            (option.label)
                        }
                    }
                }
            },
            _ => self.render_input(id, state),
        }
    }

    fn render_input(&self, id: &str, state: &FieldState<'_>) -> Markup {
        // The browser stops only what it would send as a blank, such as 30 February. The desk and
        // the services judge all else, so an email or a URL is a text with a fitting keyboard.
        let input_type = match self.kind {
            FieldKind::Date => "date",
            FieldKind::DateTime => "datetime-local",
            FieldKind::Integer => "number",
            _ => "text",
        };

        let keyboard = match self.kind {
            FieldKind::Email => Some("email"),
            FieldKind::Url => Some("url"),
            _ => None,
        };

        let list_id = self.has_suggestions().then(|| format!("{id}-list"));
        let is_person = self.kind == FieldKind::Person;

        html! {
            input
                id=(id)
                name=(self.name)
                type=(input_type)
                inputmode=[keyboard]
                value=(state.value)
                aria-required=(self.is_required)
                autofocus[state.has_focus]
                aria-invalid=[state.error.map(|_| "true")]
                aria-describedby={ (id) "-about" }
                list=[list_id]
                autocomplete="off"
                data-suggest=[is_person.then_some(people::SUGGESTIONS_PATH)]
                placeholder=[is_person.then_some("Name, number or email")];
        }
    }
}
