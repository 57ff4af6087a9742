//! The rules of hiring. No I/O and no clock: callers say what day it is.

mod application;
mod candidate;
mod erasure;
mod hire;
mod interview;
mod money;
mod opening;

pub use self::{
    candidate::CandidatePatch,
    erasure::Progress,
    hire::{Employment, Hiring},
    interview::InterviewPatch,
    money::Money,
    opening::OpeningPatch,
};
pub use crate::db::{
    application::{
        ApplicationId, EmployeeId, HireTerms, Interview, InterviewId, Model as Application, Offer,
        Status,
    },
    candidate::{CandidateId, Model as Candidate},
    employee_erasure::Model as EmployeeErasure,
    opening::{Model as Opening, OpeningId},
};
