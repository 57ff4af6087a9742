//! The recruitment service's context: its queries and locks.
//!
//! Lock order: an opening, then its applications.

pub mod application;
pub mod candidate;
pub mod opening;

use sea_orm::{ColumnTrait, Condition, QueryFilter, QuerySelect, QueryTrait, sea_query::LockType};
use service_host::{Error, Result, Scope, Tracked, Unit, text};
use uuid::Uuid;

use crate::domain::{Application, Candidate, Opening};

pub struct Context<'a>(pub &'a Unit);

impl Context<'_> {
    /// An opening that cannot close until the unit ends, though others may apply to it meanwhile.
    pub async fn hold_opening(&self, id: Uuid) -> Result<Opening> {
        let found = self.0.by_id::<Opening>(id).lock(LockType::Share).one(self.0.db()).await?;
        found.ok_or_else(|| Error::Invalid {
            code: "unknown_opening",
            field: "openingId",
            message: "there is no such opening".into(),
        })
    }

    pub async fn candidate(&self, id: Uuid) -> Result<Candidate> {
        let unknown = || Error::Invalid {
            code: "unknown_candidate",
            field: "candidateId",
            message: "there is no such candidate".into(),
        };
        self.0.find(id).await?.ok_or_else(unknown)
    }

    pub async fn lock_with_opening(&self, application_id: Uuid) -> Result<(Tracked<Application>, Tracked<Opening>)> {
        let opening = self.0.lock(self.0.get::<Application>(application_id).await?.opening_id).await?;
        Ok((self.0.lock(application_id).await?, opening))
    }
}

/// Applications whose candidate or opening matches the words.
pub fn applications_matching(scope: &impl Scope, words: &str) -> Condition {
    let candidates =
        scope.rows(candidate::Entity).filter(text::matching(Some(words))).select_only().column(candidate::Column::Id);
    let openings =
        scope.rows(opening::Entity).filter(text::matching(Some(words))).select_only().column(opening::Column::Id);
    Condition::any()
        .add(application::Column::CandidateId.in_subquery(candidates.into_query()))
        .add(application::Column::OpeningId.in_subquery(openings.into_query()))
}
