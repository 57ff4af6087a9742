//! All that the recruitment service holds on one person.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{applications::Application, candidates::Candidate, openings::Opening};
use crate::common::Trail;

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct CandidateData {
    /// One, unless an employee applied under several addresses.
    pub candidates: Vec<Candidate>,

    pub applications: Vec<Application>,

    /// Those that they applied to.
    pub openings: Vec<Opening>,

    #[serde(flatten)]
    pub trail: Trail,
}
