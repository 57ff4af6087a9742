//! The rules of hiring. No I/O and no clock: callers say what day it is.

mod application;
mod candidate;
mod money;
mod opening;

pub use self::{candidate::CandidatePatch, money::Money, opening::OpeningPatch};
pub use crate::db::{
    application::{ApplicationId, EmployeeId, InterviewId, Model as Application},
    candidate::{CandidateId, Model as Candidate},
    opening::{Model as Opening, OpeningId},
};
