//! Describing a form.

use axum::{
    handler::Handler,
    routing::{MethodRouter, get},
};
use maud::{Markup, Render};

use super::field::Field;
use crate::{context::RequestContext, input::RequestInput};

/// The route of a handler that both shows a form and takes it.
pub fn form_route<H: Handler<T, ()>, T: 'static>(handler: H) -> MethodRouter {
    get(handler.clone()).post(handler)
}

pub struct Form {
    pub(super) context: RequestContext,
    pub(super) input: RequestInput,
    pub(super) title: String,
    pub(super) intro: Option<Markup>,
    pub(super) fields: Vec<Field>,
    pub(super) button: String,
    pub(super) cancel_url: String,
    pub(super) is_dangerous: bool,

    /// The present version of the record that the form is about.
    pub(super) version: Option<i64>,

    /// See [`editing`](Self::editing).
    pub(super) is_an_edit: bool,
}

/// The form of one of a record's actions, and the flash message that follows it.
pub struct ActionForm {
    pub form: Form,
    pub flash: &'static str,
}

impl Form {
    pub fn new(
        context: &RequestContext,
        input: &RequestInput,
        title: impl Into<String>,
        button: &str,
        cancel_url: &str,
    ) -> Self {
        Self {
            context: context.clone(),
            input: input.clone(),
            title: title.into(),
            intro: None,
            fields: Vec::new(),
            button: button.into(),
            cancel_url: cancel_url.into(),
            is_dangerous: false,
            version: None,
            is_an_edit: false,
        }
    }

    /// Sets the text above the fields.
    pub fn intro(mut self, intro: impl Render) -> Self {
        self.intro = Some(intro.render());
        self
    }

    /// Adds fields.
    pub fn with(mut self, fields: impl IntoIterator<Item = Field>) -> Self {
        self.fields.extend(fields);
        self
    }

    /// Gives the button a warning colour, for an action that is hard to take back.
    pub fn dangerous(mut self) -> Self {
        self.is_dangerous = true;
        self
    }

    /// The action is refused if the record has changed since the form was shown.
    pub fn on_version(mut self, version: i64) -> Self {
        self.version = Some(version);
        self
    }

    /// Makes the form an edit, whose fields hold a record's present values. Only the fields that
    /// the user changes are sent, so two people's edits merge unless both change the same field.
    pub fn editing(mut self, version: i64) -> Self {
        self.is_an_edit = true;
        self.on_version(version)
    }

    pub(super) fn field_named(&self, name: &str) -> Option<&Field> {
        self.fields.iter().find(|field| field.name == name)
    }

    /// The version of the record when the user was shown the form.
    pub(super) fn seen_version(&self) -> Option<i64> {
        self.input.field("version").parse().ok()
    }

    /// In an edit: what a field held when the user was shown the form.
    pub(super) fn seen_value(&self, field: &Field) -> Option<&str> {
        self.input.optional_field(&format!("was.{}", field.name))
    }

    /// Whether the form is an edit that leaves this field as it is.
    pub(super) fn is_untouched(&self, field: &Field) -> bool {
        if !self.is_an_edit {
            return false;
        }
        match self.input.optional_field(&field.name) {
            Some(typed) => Some(typed) == self.seen_value(field) || typed == field.value,
            None => true,
        }
    }

    /// Names the flash message that follows the form's action.
    pub fn on_success(self, flash: &'static str) -> ActionForm {
        ActionForm { form: self, flash }
    }
}
