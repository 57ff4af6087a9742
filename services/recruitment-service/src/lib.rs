//! The recruitment service: openings, candidates and their applications, up to the hire.
//!
//! # Features
//!
//! Each feature uses only those above it.
//!
//! - `openings`: jobs, each with a number of seats.
//! - `candidates`: the people who may apply.
//! - `applications`: one candidate's way to one opening, with its interviews and its offer.
//! - `hiring`: making a hire and taking it back, and the seat that it holds.
//! - `privacy`: erasing a candidate, and giving all that the service holds on one.
//! - `employees`: the employee service's events, which `hiring` and `privacy` both follow.
//! - `reports`: how many applications reach each stage, and how long a hire takes.
//! - `recovery`: announcing hires and erasures again after a restore or a discarded event.
//! - `sample`: removing the sample data.
//!
//! # Lock order
//!
//! 1. The employee whom an event or an erasure is about. This is an advisory lock.
//! 2. Openings.
//! 3. Candidates.
//! 4. Applications.

mod applications;
mod candidates;
pub mod domain;
mod employees;
mod hiring;
mod openings;
mod privacy;
mod recovery;
mod reports;
mod sample;

use service_host::{Access, Handlers, Routes, Service};

use self::{
    candidates::model::Candidate,
    openings::model::Opening,
    privacy::jobs::{expire_candidates, follow_erasures},
};

const PORT: u16 = 8082;

pub fn service() -> Service {
    let name = contracts::RECRUITMENT.service;
    let access = Access {
        writer: "recruiter",
        readers: &[],
    };
    Service::builder(name, PORT, access, contracts::catalog())
        .about("Openings, candidates and applications, up to the hire")
        .migrations(migrations::RECRUITMENT)
        .routes(routes)
        .handlers(handlers)
        .recovery(recovery::handlers::recovery)
        .cleans::<Candidate>()
        .cleans::<Opening>()
        .scheduled(|scheduler| Box::pin(follow_erasures(scheduler)))
        .expiry(|scheduler, retention| Box::pin(expire_candidates(scheduler, retention)))
        .build()
}

fn routes() -> Routes {
    openings::routes::routes()
        .merge(candidates::routes::routes())
        .merge(applications::routes::routes())
        .merge(hiring::routes::routes())
        .merge(reports::routes::routes())
        .merge(privacy::routes::routes())
        .merge(sample::routes::routes())
}

fn handlers(handlers: Handlers) -> Handlers {
    let handlers = employees::handlers::register(handlers);
    hiring::handlers::register(handlers)
}
