//! What users and faults do to an installation, through the API as the release's manual describes
//! it.
//!
//! Both the release and this build go through all of it. A step that relies on a default which
//! has changed must spell its choice out.

mod dates;
mod erasures;
mod records;
mod rewinds;
mod run;
mod steps;
mod stuck_events;
mod webhooks;

pub use self::{
    run::{Unfinished, run_scenarios},
    steps::{FAR_FUTURE, TENANTS},
    stuck_events::StuckEvents,
};
