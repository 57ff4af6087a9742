//! A person who may apply. Only their erasure raises an event.

use contracts::recruitment::CandidateErased;
use garde::Validate;
use serde::Deserialize;
use unit_of_work::{
    Aggregate, Announcement, Result, announce, text,
    values::{Email, Name, patch, patch_optional, present},
};
use utoipa::ToSchema;

use super::{ApplicationId, Candidate};

#[derive(Debug)]
pub enum Change {
    Created,
    Updated,
    Erased(Vec<ApplicationId>),
}

/// The fields to change. `null` clears one.
#[derive(Deserialize, Validate, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schema(example = json!({"phone": "+49 30 5550100"}))]
pub struct CandidatePatch {
    #[serde(default, deserialize_with = "present")]
    #[garde(dive)]
    #[schema(nullable = false)]
    first_name: Option<Name>,
    #[serde(default, deserialize_with = "present")]
    #[garde(dive)]
    last_name: Option<Option<Name>>,
    #[serde(default, deserialize_with = "present")]
    #[garde(dive)]
    #[schema(nullable = false)]
    email: Option<Email>,
    #[serde(default, deserialize_with = "present")]
    #[garde(dive)]
    phone: Option<Option<Name>>,
}

impl Candidate {
    pub fn register(self) -> (Self, Change) {
        (self, Change::Created)
    }

    pub fn edit(&mut self, changes: CandidatePatch) -> Result<Change> {
        self.require_not_erased()?;
        patch(&mut self.first_name, changes.first_name);
        patch(&mut self.email, changes.email);
        patch_optional(&mut self.last_name, changes.last_name);
        patch_optional(&mut self.phone, changes.phone);
        Ok(Change::Updated)
    }
}

impl Aggregate for Candidate {
    const KIND: &'static str = "candidate";
    const PERSONAL_KEYS: &[(&str, &str)] = &[("email_key", "email")];
    type Change = Change;

    fn announcement(&self, change: &Change) -> Option<Announcement> {
        let Change::Erased(applications) = change else {
            return None;
        };
        let application_ids = applications.iter().map(|id| id.uuid()).collect();
        announce(CandidateErased {
            candidate_id: self.id.uuid(),
            application_ids,
            erased: true,
        })
    }

    fn refresh_keys(&mut self) {
        text::refresh_unique_key(&mut self.email_key, &self.email);
        self.search_text = text::searchable([
            Some(&self.first_name),
            self.last_name.as_ref(),
            Some(&self.email),
            self.phone.as_ref(),
        ]);
    }
}
