//! The types whose rules the system tests run without a database.

pub use crate::{
    applications::model::{Application, ApplicationId, EmployeeId, HireTerms, Offer},
    candidates::model::{Candidate, CandidateId},
    hiring::{model::Employment, rules::hire::Hiring},
    openings::model::{Opening, OpeningId},
};
