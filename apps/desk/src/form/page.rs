//! A form's page, with what was typed and what is wrong with it.

use std::collections::BTreeMap;

use axum::http::StatusCode;
use maud::{Markup, html};
use uuid::Uuid;

use super::{
    definition::Form,
    field::{Field, FieldState},
};
use crate::response::{EarlyResponse, render_with_status};

/// The hidden field with the ids of the likely duplicates that the user was asked about.
pub(super) const ASKED_ABOUT: &str = "askedAbout";

pub(super) struct DuplicateQuestion {
    pub text: Markup,
    pub record_ids: String,
}

#[derive(Default)]
pub(super) struct FormErrors {
    /// Those that are shown above the fields.
    pub general: Vec<String>,

    /// Those that are shown beside a field, by its name.
    pub by_field: BTreeMap<String, String>,

    /// The names of the fields that someone else has changed too.
    pub conflicts: Vec<String>,

    /// The record has changed since the form was shown.
    pub is_stale: bool,

    /// The form has made its change already, with other values.
    pub is_key_reused: bool,

    /// Nothing is wrong, but what was typed looks like a stored record.
    pub question: Option<DuplicateQuestion>,
}

impl FormErrors {
    pub fn add(&mut self, field: &Field, sentence: String) {
        self.by_field.insert(field.name.clone(), sentence);
    }
}

impl Form {
    pub(super) fn page(&self, status: StatusCode, errors: &FormErrors) -> EarlyResponse {
        let body = html! {
            form.card.form-card method="post" action=(self.input.url()) {
                h1 { (self.title) }
                @if let Some(intro) = &self.intro {
                    .intro { (intro) }
                }
                @if let Some(question) = &errors.question {
                    .notice.warning role="alert" {
                        p {
                            strong { "Is this a duplicate?" }
                            " Nothing was saved so far."
                        }
                        (question.text)
                    }
                } @else if status != StatusCode::OK {
                    (self.error_notice(errors))
                }
                (self.hidden_fields(errors))
                .fields {
                    @for (index, field) in self.fields.iter().enumerate() {
                        (self.render_field(index, field, errors))
                    }
                }
                .actions {
                    button.primary[!self.is_dangerous].danger[self.is_dangerous] {
                        (self.button)
                        @if errors.question.is_some() {
                            " anyway"
                        }
                    }
                    a.button href=(self.cancel_url) { "Cancel" }
                }
            }
        };

        render_with_status(status, &self.title, body).into()
    }

    fn error_notice(&self, errors: &FormErrors) -> Markup {
        let record_link = html! {
            a href=(self.cancel_url) target="_blank" { "Look at it in a new tab" }
        };
        html! {
            .notice.bad role="alert" {
                @if errors.is_stale {
                    p {
                        "This record has changed since you saw it, so nothing was done. "
                        (record_link) ", and send this again if it is still right."
                    }
                }
                @if errors.is_key_reused {
                    p {
                        "This form was sent before with other values, and those were saved. "
                        (record_link) ". Sending this again makes a second change."
                    }
                }
                @for sentence in &errors.general {
                    p { (sentence) }
                }
                @if !errors.by_field.is_empty() {
                    p { "Nothing was saved. Please look at what is marked below." }
                }
            }
        }
    }

    fn hidden_fields(&self, errors: &FormErrors) -> Markup {
        let idempotency_key = if errors.is_key_reused {
            Uuid::now_v7()
        } else {
            self.input.idempotency_key()
        };

        let asked_about = match &errors.question {
            Some(question) => Some(question.record_ids.as_str()),
            None => self.input.optional_field(ASKED_ABOUT),
        };

        // Once the user has been told that the record has changed, its present version counts.
        let seen_version = if errors.is_stale || errors.is_key_reused {
            None
        } else {
            self.seen_version()
        };

        html! {
            input type="hidden" name="once" value=(idempotency_key);
            input type="hidden" name="company" value=(self.context.company.name());
            @if let Some(record_ids) = asked_about {
                input type="hidden" name=(ASKED_ABOUT) value=(record_ids);
            }
            @if let Some(version) = self.version {
                input type="hidden" name="version" value=(seen_version.unwrap_or(version));
            }
        }
    }

    fn render_field(&self, index: usize, field: &Field, errors: &FormErrors) -> Markup {
        // A field that the user has not touched shows the record as it is now.
        let is_touched = self.input.is_posted() && !self.is_untouched(field);
        let value = if is_touched {
            self.input.field(&field.name)
        } else {
            &field.value
        };

        // Once the user has been told of a conflict, they have seen the present value.
        let seen_value = match self.seen_value(field) {
            Some(seen) if is_touched && !errors.conflicts.contains(&field.name) => seen,
            _ => &field.value,
        };

        let first_invalid = self
            .fields
            .iter()
            .position(|field| errors.by_field.contains_key(&field.name));
        let state = FieldState {
            index,
            value,
            error: errors.by_field.get(&field.name),
            has_focus: first_invalid.map_or(field.is_focused, |invalid| invalid == index),
        };

        html! {
            (field.render(&state))
            @if self.is_an_edit {
                input type="hidden" name={ "was." (field.name) } value=(seen_value);
            }
        }
    }
}
