//! Asking before a form saves what looks like a stored record.
//!
//! Before a create, the handler asks the service for likely duplicates. If there are any, the form
//! is shown again with a question, and with their ids in a hidden field. When the user sends it
//! once more, those records count as confirmed, and the create goes ahead.

use std::{
    collections::VecDeque,
    hash::{BuildHasher, RandomState},
    sync::{LazyLock, Mutex, PoisonError},
};

use api_types::common::{Warning, Warnings};
use axum::{http::StatusCode, response::Response};
use maud::{Markup, html};
use serde::Deserialize;
use serde_json::Value;
use uuid::Uuid;

use super::{
    Form,
    page::{ASKED_ABOUT, DuplicateQuestion, FormErrors},
};
use crate::{
    api::Api,
    lookup::id_list,
    response::{EarlyResponse, redirect_with_success, redirect_with_warning},
};

/// The latest checks that found nothing. A form that is sent a second time finds the record that it
/// has just made, and must not ask about that.
#[derive(Default)]
struct CleanChecks {
    hasher: RandomState,
    keys: Mutex<VecDeque<u64>>,
}

static CLEAN_CHECKS: LazyLock<CleanChecks> = LazyLock::new(CleanChecks::default);

impl CleanChecks {
    const CAPACITY: usize = 4096;

    fn key_of(&self, form: Uuid, query: &Value) -> u64 {
        self.hasher.hash_one((form, query))
    }

    fn contains(&self, key: u64) -> bool {
        self.keys
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .contains(&key)
    }

    fn add(&self, key: u64) {
        let mut keys = self.keys.lock().unwrap_or_else(PoisonError::into_inner);
        keys.push_front(key);
        keys.truncate(Self::CAPACITY);
    }
}

impl Form {
    /// The stored records that a new one would look like. `query` has the fields to compare.
    pub async fn find_duplicates(
        &self,
        api: Api<'_>,
        collection: &str,
        query: &Value,
    ) -> Result<Vec<Warning>, EarlyResponse> {
        let path = format!("{collection}/duplicates");
        let warnings = match api.get_with::<Warnings>(&path, query).await {
            Ok(found) => found.warnings,
            // The create that follows names the field that is invalid.
            Err(error) if error.has_code("invalid_value") => return Ok(Vec::new()),
            Err(error) => return Err(self.call_error(error)),
        };

        let check = CLEAN_CHECKS.key_of(self.input.idempotency_key(), query);
        if warnings.is_empty() {
            CLEAN_CHECKS.add(check);
        }

        if CLEAN_CHECKS.contains(check) {
            return Ok(Vec::new());
        }

        Ok(warnings)
    }

    fn is_confirmed(&self, warning: &Warning) -> bool {
        self.input
            .field(ASKED_ABOUT)
            .contains(&warning.id.to_string())
    }

    /// Unless the user has confirmed them all, the error is the form's page with a line about each
    /// likely duplicate.
    pub fn confirm_duplicates(
        &self,
        warnings: &[Warning],
        describe: impl Fn(&Warning) -> Markup,
    ) -> Result<(), EarlyResponse> {
        if warnings.iter().all(|warning| self.is_confirmed(warning)) {
            return Ok(());
        }

        let question = DuplicateQuestion {
            text: html! {
                @for warning in warnings {
                    p { (describe(warning)) }
                }
            },
            record_ids: id_list(warnings.iter().map(|warning| warning.id)),
        };

        let errors = FormErrors {
            question: Some(question),
            ..FormErrors::default()
        };
        Err(self.page(StatusCode::CONFLICT, &errors))
    }

    /// Leads to the new record's page. It warns if someone else has saved a similar record since
    /// the check.
    pub fn redirect_after_create(&self, answer: &Value, page_url: &str, flash: String) -> Response {
        let warnings = Warnings::deserialize(answer)
            .map(|found| found.warnings)
            .unwrap_or_default();
        if warnings.iter().all(|warning| self.is_confirmed(warning)) {
            return redirect_with_success(page_url, flash);
        }

        let warning = format!(
            "{flash} A record like it was saved a moment ago, so check that this is no duplicate."
        );
        redirect_with_warning(page_url, warning)
    }
}
