//! Asking before a form saves what looks like a stored record.

use std::{
    collections::VecDeque,
    hash::{BuildHasher, RandomState},
    sync::{LazyLock, Mutex, PoisonError},
};

use axum::{
    http::{Method, StatusCode},
    response::Response,
};
use client::records::{Warning, Warnings};
use maud::{Markup, html};
use serde::Deserialize;
use serde_json::Value;
use uuid::Uuid;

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

/// The latest checks that found nothing. A form that is sent a second time finds the record that it
/// has made itself, and must not ask about that.
#[derive(Default)]
struct CleanChecks {
    hasher: RandomState,
    keys: Mutex<VecDeque<u64>>,
}

static CLEAN_CHECKS: LazyLock<CleanChecks> = LazyLock::new(CleanChecks::default);

impl CleanChecks {
    const KEPT: usize = 4096;

    fn key_of(&self, form: Uuid, query: &Value) -> u64 {
        self.hasher.hash_one((form, query))
    }

    fn has(&self, key: u64) -> bool {
        self.keys
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .contains(&key)
    }

    fn add(&self, key: u64) {
        let mut keys = self.keys.lock().unwrap_or_else(PoisonError::into_inner);
        keys.push_front(key);
        keys.truncate(Self::KEPT);
    }
}

impl Form {
    /// The stored records that a new one would look like. `query` has the fields that they are told
    /// by.
    pub async fn duplicates(
        &self,
        api: Api<'_>,
        collection: &str,
        query: &Value,
    ) -> Result<Vec<Warning>, Stop> {
        let check = CLEAN_CHECKS.key_of(self.entry.once(), query);
        let request = api
            .request(Method::GET, &format!("{collection}/duplicates"))?
            .query(&pairs(query));
        let Warnings { warnings } = match api.read(request).await {
            // The create names the field that is at fault.
            Err(trouble) if trouble.is("invalid_value") => return Ok(Vec::new()),
            found => found.map_err(|trouble| self.refused(trouble))?,
        };
        if warnings.is_empty() {
            CLEAN_CHECKS.add(check);
        }
        Ok(if CLEAN_CHECKS.has(check) {
            Vec::new()
        } else {
            warnings
        })
    }

    fn was_asked_about(&self, warning: &Warning) -> bool {
        self.entry
            .typed(ASKED_ABOUT)
            .contains(&warning.id.to_string())
    }

    /// Shows the form again, with a line for each likely duplicate. Sending it once more saves it.
    pub fn ask_about(
        &self,
        warnings: &[Warning],
        line: impl Fn(&Warning) -> Markup,
    ) -> Result<(), Stop> {
        if warnings.iter().all(|warning| self.was_asked_about(warning)) {
            return Ok(());
        }
        let text = html! { @for warning in warnings { p { (line(warning)) } } };
        let question = Question {
            text,
            records: id_list(warnings.iter().map(|warning| warning.id)),
        };
        Err(self.page(
            StatusCode::CONFLICT,
            &Faults {
                question: Some(question),
                ..Faults::default()
            },
        ))
    }

    /// The answer to a create. Someone else may have saved the same thing while the form was open.
    pub fn created(&self, answer: &Value, page: &str, news: String) -> Response {
        let warnings = Warnings::deserialize(answer)
            .map(|found| found.warnings)
            .unwrap_or_default();
        if warnings.iter().all(|warning| self.was_asked_about(warning)) {
            return done(page, news);
        }
        half_done(
            page,
            format!(
                "{news} A record like it was saved a moment ago, so check that this is no duplicate."
            ),
        )
    }
}
