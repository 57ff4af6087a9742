//! Asking before a form saves what looks like a stored record.

use axum::{
    http::{Method, StatusCode},
    response::Response,
};
use client::records::{Warning, Warnings};
use maud::{Markup, html};
use serde::Deserialize;
use serde_json::Value;

use super::{Form, page::Faults};
use crate::{
    api::{Api, pairs},
    lookup::id_list,
    outcome::{Stop, done, half_done},
};

/// The hidden field that has the records about which the user was asked.
pub(super) const ASKED_ABOUT: &str = "askedAbout";

/// What a form asks, and the records that it asks about.
pub(super) struct Question {
    pub text: Markup,
    pub records: String,
}

impl Form {
    /// The stored records that a new one would look like. `query` has the fields that they are told by.
    pub async fn duplicates(&self, api: Api<'_>, collection: &str, query: &Value) -> Result<Vec<Warning>, Stop> {
        let request = api.request(Method::GET, &format!("{collection}/duplicates"))?.query(&pairs(query));
        let Warnings { mut warnings } = match api.read(request).await {
            // The create names the field that is at fault.
            Err(trouble) if trouble.is("invalid_value") => return Ok(Vec::new()),
            found => found.map_err(|trouble| self.refused(trouble))?,
        };
        // A record that is newer than the form may be the form's own, if it is being sent a second time.
        warnings.retain(|warning| warning.suggestion.is_some() || warning.id < self.entry.once());
        Ok(warnings)
    }

    fn was_asked_about(&self, warning: &Warning) -> bool {
        self.entry.typed(ASKED_ABOUT).contains(&warning.id.to_string())
    }

    /// Shows the form again, with a line for each likely duplicate. Sending it once more saves it.
    pub fn ask_about(&self, warnings: &[Warning], line: impl Fn(&Warning) -> Markup) -> Result<(), Stop> {
        if warnings.iter().all(|warning| self.was_asked_about(warning)) {
            return Ok(());
        }
        let text = html! { @for warning in warnings { p { (line(warning)) } } };
        let question = Question { text, records: id_list(warnings.iter().map(|warning| warning.id)) };
        Err(self.page(StatusCode::CONFLICT, &Faults { question: Some(question), ..Faults::default() }))
    }

    /// The answer to a create. Someone else may have saved the same thing while the form was open.
    pub fn created(&self, answer: &Value, page: &str, news: String) -> Response {
        let warnings = Warnings::deserialize(answer).map(|found| found.warnings).unwrap_or_default();
        if warnings.iter().all(|warning| self.was_asked_about(warning)) {
            return done(page, news);
        }
        half_done(page, format!("{news} A record like it was saved a moment ago, so check that this is no duplicate."))
    }
}
