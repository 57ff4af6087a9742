//! A form's page, with what was typed and what is wrong with it.

use std::collections::BTreeMap;

use axum::http::StatusCode;
use maud::{Markup, html};
use uuid::Uuid;

use super::{
    Field, Form,
    duplicates::{ASKED_ABOUT, Question},
};
use crate::outcome::{Stop, screen_with};

#[derive(Default)]
pub(super) struct Faults {
    pub above: Vec<String>,
    /// By the field's name.
    pub beside: BTreeMap<String, String>,
    /// The fields that someone else has changed too.
    pub conflicts: Vec<String>,
    /// The record has changed since the form was shown.
    pub is_stale: bool,
    /// The form has made its change already, with other values.
    pub is_spent: bool,
    /// Nothing is wrong, but what was typed looks like a stored record.
    pub question: Option<Question>,
}

impl Form {
    fn shown(&self, place: usize, field: &Field, faults: &Faults) -> Markup {
        // What the user has not touched shows the record as it is now.
        let is_theirs = self.entry.posted.is_some() && !self.is_untouched(field);
        let typed = if is_theirs {
            self.entry.typed(&field.name)
        } else {
            &field.value
        };
        let was = self
            .was(field)
            .filter(|_| is_theirs && !faults.conflicts.contains(&field.name));
        let first_wrong = self
            .fields
            .iter()
            .position(|field| faults.beside.contains_key(&field.name));
        html! {
            (field.show(place, typed, faults.beside.get(&field.name), first_wrong.map(|wrong| wrong == place)))
            @if self.is_an_edit {
                input type="hidden" name={ "was." (field.name) } value=(was.unwrap_or(&field.value));
            }
        }
    }

    pub(super) fn page(&self, status: StatusCode, faults: &Faults) -> Stop {
        let seen = self
            .entry
            .typed("version")
            .parse()
            .ok()
            .filter(|_| !faults.is_stale && !faults.is_spent);
        let look = html! { a href=(self.back) target="_blank" { "Look at it in a new tab" } };
        let asked_about = faults
            .question
            .as_ref()
            .map(|question| &*question.records)
            .or(self.entry.sent(ASKED_ABOUT));
        let body = html! {
            form.card.sheet method="post" action=(self.entry.here()) {
                h1 { (self.title) }
                @if let Some(intro) = &self.intro { .intro { (intro) } }
                @if let Some(question) = &faults.question {
                    .notice.warning role="alert" {
                        p { strong { "Is this a duplicate?" } " Nothing was saved so far." }
                        (question.text)
                    }
                } @else if status != StatusCode::OK {
                    .notice.bad role="alert" {
                        @if faults.is_stale {
                            p {
                                "This record has changed since you saw it, so nothing was done. " (look) ", and send this again if it is still right."
                            }
                        }
                        @if faults.is_spent {
                            p {
                                "This form was sent before with other values, and those were saved. " (look) ". Sending this again makes a second change."
                            }
                        }
                        @for fault in &faults.above { p { (fault) } }
                        @if !faults.beside.is_empty() {
                            p { "Nothing was saved. Please look at what is marked below." }
                        }
                    }
                }
                input type="hidden" name="once" value=(if faults.is_spent { Uuid::now_v7() } else {
                    self.entry.once()
                });
                input type="hidden" name="company" value=(self.visit.company.name());
                @if let Some(records) = asked_about { input type="hidden" name=(ASKED_ABOUT) value=(records); }
                @if let Some(version) = self.version {
                    input type="hidden" name="version" value=(seen.unwrap_or(version));
                }
                .fields { @for (place, field) in self.fields.iter().enumerate() { (self.shown(place, field, faults)) } }
                .actions {
                    button.primary[!self.is_grave].grave[self.is_grave] {
                        (self.button) @if faults.question.is_some() { " anyway" }
                    }
                    a.button href=(self.back) { "Cancel" }
                }
            }
        };
        screen_with(status, &self.title, body).into()
    }
}
