//! The recruitment service's context: its queries and locks.
//!
//! Lock order: an opening, then its applications.

pub mod application;
pub mod candidate;
pub mod opening;

use sea_orm::{ColumnTrait, Condition};
use unit_of_work::{Error, Result, TenantScope, Tracked, Unit, text};

use self::{application::ApplicationId, candidate::CandidateId, opening::OpeningId};
use crate::domain::{Application, Candidate, Opening};

pub struct Context<'a>(pub &'a Unit);

impl Context<'_> {
    /// An opening that cannot close until the unit ends, though others may apply to it meanwhile.
    pub async fn hold_opening(&self, id: OpeningId) -> Result<Opening> {
        self.0.hold(id).await?.ok_or_else(|| Error::Invalid {
            code: "unknown_opening",
            field: "openingId",
            message: "there is no such opening".into(),
        })
    }

    pub async fn candidate(&self, id: CandidateId) -> Result<Candidate> {
        let unknown = || Error::Invalid {
            code: "unknown_candidate",
            field: "candidateId",
            message: "there is no such candidate".into(),
        };
        self.0.find(id).await?.ok_or_else(unknown)
    }

    pub async fn lock_with_opening(
        &self,
        application_id: ApplicationId,
    ) -> Result<(Tracked<Application>, Tracked<Opening>)> {
        let opening = self.0.lock(self.0.get::<Application>(application_id).await?.opening_id).await?;
        Ok((self.0.lock(application_id).await?, opening))
    }
}

/// Applications whose candidate or opening matches the words.
pub fn applications_matching(scope: &impl TenantScope, words: &str) -> Condition {
    let candidates = scope.rows(candidate::Entity).filter(text::matching(Some(words)));
    let openings = scope.rows(opening::Entity).filter(text::matching(Some(words)));
    Condition::any()
        .add(application::Column::CandidateId.in_subquery(candidates.ids_subquery()))
        .add(application::Column::OpeningId.in_subquery(openings.ids_subquery()))
}
