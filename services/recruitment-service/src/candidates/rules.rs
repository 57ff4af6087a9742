//! Registering and editing a candidate. Only their erasure raises an event.

use api_types::{
    recruitment::{CandidatePatch, NewCandidate},
    values::{patch, patch_optional},
};
use contracts::recruitment::CandidateErased;
use unit_of_work::{
    Aggregate, Announcement, Cleanable, Error, Result, announce,
    stored_text::{clean_optional, clean_required},
    text,
};
use uuid::Uuid;

use super::model::{Candidate, CandidateId};

/// A change that raises no event is stored in the history under its variant's name.
#[derive(Debug)]
pub enum CandidateChange {
    Created,
    Updated,
    Erased { application_ids: Vec<Uuid> },
}

impl Candidate {
    pub fn register(id: CandidateId, new: NewCandidate) -> (Self, CandidateChange) {
        let candidate = Self {
            id,
            first_name: new.first_name.into(),
            last_name: new.last_name.map(Into::into),
            email: new.email.into(),
            phone: new.phone.map(Into::into),
            ..Self::default()
        };
        (candidate, CandidateChange::Created)
    }

    pub fn edit(&mut self, changes: CandidatePatch) -> Result<CandidateChange> {
        self.require_not_erased()?;
        patch(&mut self.first_name, changes.first_name);
        patch(&mut self.email, changes.email);
        patch_optional(&mut self.last_name, changes.last_name);
        patch_optional(&mut self.phone, changes.phone);
        Ok(CandidateChange::Updated)
    }

    pub fn require_not_erased(&self) -> Result<()> {
        if self.erased {
            return Err(Error::erased(Self::KIND));
        }
        Ok(())
    }
}

impl Aggregate for Candidate {
    const KIND: &'static str = "candidate";
    const PERSONAL_KEYS: &[(&str, &str)] = &[("email_key", "email")];
    type Change = CandidateChange;

    fn announcement(&self, change: &CandidateChange) -> Option<Announcement> {
        match change {
            CandidateChange::Erased { application_ids } => announce(CandidateErased {
                candidate_id: self.id.uuid(),
                application_ids: application_ids.clone(),
                erased: true,
            }),
            CandidateChange::Created | CandidateChange::Updated => None,
        }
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

impl Cleanable for Candidate {
    const UNIQUE_KEYS: &[&str] = &["email_key"];

    fn clean_texts(&mut self) {
        clean_required(&mut self.first_name);
        clean_optional(&mut self.last_name);
        clean_required(&mut self.email);
        clean_optional(&mut self.phone);
    }
}
