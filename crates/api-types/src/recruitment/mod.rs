//! The recruitment service's requests and answers.

mod applications;
mod candidates;
mod hires;
mod interviews;
mod money;
mod offers;
mod openings;
mod privacy;
mod reports;

pub use self::{
    applications::{
        Application, ApplicationFilter, ApplicationSort, ApplicationStatus, NewApplication,
        Rejection,
    },
    candidates::{Candidate, CandidateFilter, CandidatePatch, DuplicateQuery, NewCandidate},
    hires::{Hire, HireTerms, Rescission},
    interviews::{
        Interview, InterviewCancellation, InterviewPatch, InterviewResult, Interviews,
        NewInterview, OpenInterview,
    },
    money::Money,
    offers::{NewOffer, Offer},
    openings::{NewOpening, Opening, OpeningFilter, OpeningPatch, OpeningStatus},
    privacy::CandidateData,
    reports::{Funnel, FunnelStage, HiringReport, ReportFilter},
};
