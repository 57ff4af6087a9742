//! A form, from showing it to the call that it stands for.
//!
//! One route does both. It describes the form, and then asks for what was typed: until that is
//! good, `?` ends the route with the form's page.

mod custom;
mod duplicates;
mod field;
mod page;
pub mod people;

use std::collections::BTreeMap;

use axum::{
    http::{Method, StatusCode, header},
    response::{IntoResponse, Redirect},
};
use maud::{Markup, Render};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

pub use self::field::{Field, Kind, MOMENT, field, open_choice, text};
use self::page::Faults;
use crate::{
    api::Api,
    company::Company,
    entry::Entry,
    outcome::Stop,
    trouble::Trouble,
    view::words::{about, explain, label},
    visit::Visit,
};

pub struct Form {
    visit: Visit,
    entry: Entry,
    title: String,
    intro: Option<Markup>,
    fields: Vec<Field>,
    button: String,
    is_grave: bool,
    /// Where Cancel leads.
    back: String,
    /// That of the record, as it is now.
    version: Option<i64>,
    is_an_edit: bool,
}

impl Form {
    pub fn new(
        visit: &Visit,
        entry: &Entry,
        title: impl Into<String>,
        button: &str,
        back: &str,
    ) -> Self {
        let visit = visit.clone();
        let entry = entry.clone();
        let title = title.into();
        let button = button.into();
        let back = back.into();
        Self {
            visit,
            entry,
            title,
            button,
            back,
            intro: None,
            fields: Vec::new(),
            is_grave: false,
            version: None,
            is_an_edit: false,
        }
    }

    pub fn intro(self, intro: impl Render) -> Self {
        Self {
            intro: Some(intro.render()),
            ..self
        }
    }

    pub fn with(mut self, fields: impl IntoIterator<Item = Field>) -> Self {
        self.fields.extend(fields);
        self
    }

    /// For a step that is hard to take back.
    pub fn grave(self) -> Self {
        Self {
            is_grave: true,
            ..self
        }
    }

    /// The step is refused if the record has changed since its form was shown.
    pub fn on_version(self, version: i64) -> Self {
        Self {
            version: Some(version),
            ..self
        }
    }

    /// Its fields hold a record's present values. Only those that the user changes are sent, so two
    /// people's edits merge, unless both changed one field.
    pub fn editing(self, version: i64) -> Self {
        Self {
            is_an_edit: true,
            ..self.on_version(version)
        }
    }

    /// What a field held when the user was first shown it.
    fn was(&self, field: &Field) -> Option<&str> {
        self.entry.sent(&format!("was.{}", field.name))
    }

    fn is_untouched(&self, field: &Field) -> bool {
        let typed = self.entry.sent(&field.name);
        self.is_an_edit
            && (typed.is_none() || typed == self.was(field) || typed == Some(&field.value))
    }

    /// What was typed, as a body for the API.
    pub async fn read(&self) -> Result<Value, Stop> {
        if self.entry.posted.is_none() {
            return Err(self.page(StatusCode::OK, &Faults::default()));
        }
        // The user has opened or left the sample data in another tab.
        if self
            .entry
            .sent("company")
            .is_some_and(|company| company != self.visit.company.name())
        {
            let now_for = if self.visit.company == Company::Sample {
                "the sample data"
            } else {
                "your own company"
            };
            let above = vec![format!(
                "Nothing was saved, since you are now in {now_for}. Send this again to save it there."
            )];
            return Err(self.page(
                StatusCode::CONFLICT,
                &Faults {
                    above,
                    ..Faults::default()
                },
            ));
        }
        let mut body = json!({});
        let mut faults = Faults::default();
        for field in self
            .fields
            .iter()
            .filter(|field| !self.is_untouched(field))
            .collect::<Vec<_>>()
        {
            if self.is_an_edit && self.was(field).is_some_and(|was| was != field.value) {
                let theirs = if field.value.is_empty() {
                    "cleared this".into()
                } else {
                    format!("changed this to “{}”", field.value)
                };
                let message = format!(
                    "Someone else has {theirs} meanwhile. Save again to replace that with yours."
                );
                faults.beside.insert(field.name.clone(), message);
                faults.conflicts.push(field.name.clone());
                continue;
            }
            match (
                field.read(&self.visit, self.entry.typed(&field.name)).await,
                field.name.split_once('.'),
            ) {
                (Err(message), _) => drop(
                    faults
                        .beside
                        .insert(field.name.clone(), field.fault(&message)),
                ),
                (Ok(Value::Null), _) if !self.is_an_edit => {}
                (Ok(value), Some((object, name))) => body[object][name] = value,
                (Ok(value), None) => body[&field.name] = value,
            }
        }
        if !faults.beside.is_empty() {
            let status = if faults.conflicts.is_empty() {
                StatusCode::UNPROCESSABLE_ENTITY
            } else {
                StatusCode::CONFLICT
            };
            return Err(self.page(status, &faults));
        }
        self.place_new_custom_field(&mut body).map(|()| body)
    }

    /// For a step whose call is about another record than that of [`on_version`](Self::on_version).
    pub fn require_version(&self) -> Result<(), Stop> {
        match self.entry.typed("version").parse().ok() {
            Some(seen) if Some(seen) != self.version => Err(self.page(
                StatusCode::PRECONDITION_FAILED,
                &Faults {
                    is_stale: true,
                    ..Faults::default()
                },
            )),
            _ => Ok(()),
        }
    }

    /// `message` goes on from the field's label.
    pub fn refuse(&self, name: &str, message: &str) -> Stop {
        let label = self
            .fields
            .iter()
            .find(|field| field.name == name)
            .map_or("", |field| &field.label);
        let beside = BTreeMap::from([(name.to_owned(), about(label, message))]);
        self.page(
            StatusCode::UNPROCESSABLE_ENTITY,
            &Faults {
                beside,
                ..Faults::default()
            },
        )
    }

    /// The field that a service means. It may name an object's field without the object, or an item
    /// of a list.
    fn meant(&self, name: &str) -> Option<&Field> {
        let name = name.split('[').next().unwrap_or_default();
        let has = |field: &&Field| field.name.split('.').any(|part| label(part) == label(name));
        self.fields
            .iter()
            .find(|field| field.name == name)
            .or_else(|| self.fields.iter().find(has))
    }

    /// Shows the form again, with a refusal beside the field that it is about.
    pub fn refused(&self, trouble: Trouble) -> Stop {
        let mut faults = Faults::default();
        match &trouble {
            Trouble::Refused(_) if trouble.status() == StatusCode::UNAUTHORIZED => {
                return trouble.into();
            }
            // The record changed between this request's read and its write. The browser posts
            // again, and that merges.
            _ if trouble.is("stale_version") && self.is_an_edit => {
                return Redirect::temporary(&self.entry.here())
                    .into_response()
                    .into();
            }
            _ if trouble.is("stale_version") => faults.is_stale = true,
            _ if trouble.is("idempotency_key_reused") => faults.is_spent = true,
            Trouble::Refused(refusal) if !refusal.errors.is_empty() => {
                for error in &refusal.errors {
                    match self.meant(&error.field) {
                        Some(field) => drop(
                            faults
                                .beside
                                .insert(field.name.clone(), field.fault(&error.message)),
                        ),
                        None => faults
                            .above
                            .push(about(&label(&error.field), &error.message)),
                    }
                }
            }
            Trouble::Refused(refusal) => {
                let taken = refusal
                    .code
                    .strip_prefix("duplicate_")
                    .map(|value| value.replace('_', " "));
                let is_taken = |field: &&Field| Some(label(&field.name).to_lowercase()) == taken;
                let is_about_someone =
                    ["employee_terminated", "already_held"].contains(&refusal.code.as_str());
                let is_the_person = |field: &&Field| is_about_someone && field.kind == Kind::Person;
                match self
                    .fields
                    .iter()
                    .find(|field| is_taken(field) || is_the_person(field))
                {
                    Some(field) => {
                        drop(faults.beside.insert(field.name.clone(), explain(&trouble)))
                    }
                    None => faults.above.push(explain(&trouble)),
                }
            }
            Trouble::Down(_) => faults.above.push(format!(
                "{} Send this again in a moment; it will count once.",
                explain(&trouble)
            )),
            Trouble::Lacks(_) => return trouble.into(),
        }
        self.page(trouble.status(), &faults)
    }

    pub async fn send<T: DeserializeOwned>(
        &self,
        api: Api<'_>,
        method: Method,
        path: &str,
        body: &Value,
    ) -> Result<T, Stop> {
        let seen = if self.is_an_edit {
            self.version
        } else {
            self.version.and(self.entry.typed("version").parse().ok())
        };
        let request = api
            .request(method, path)?
            .header("idempotency-key", self.entry.once().to_string())
            .json(body);
        let request = seen.iter().fold(request, |request, version| {
            request.header(header::IF_MATCH, format!("\"{version}\""))
        });
        api.read(request)
            .await
            .map_err(|trouble| self.refused(trouble))
    }

    /// Reads the form and sends it as it is: an edit as a `PATCH`, and anything else as a `POST`.
    pub async fn submit(&self, api: Api<'_>, path: &str) -> Result<Value, Stop> {
        let body = self.read().await?;
        match self.is_an_edit {
            true if body == json!({}) => Ok(Value::Null),
            true => self.send(api, Method::PATCH, path, &body).await,
            false => self.send(api, Method::POST, path, &body).await,
        }
    }
}

/// The id in a service's answer, for a link.
pub fn id_in(answer: &Value) -> uuid::Uuid {
    answer["id"]
        .as_str()
        .and_then(|id| id.parse().ok())
        .unwrap_or_default()
}
