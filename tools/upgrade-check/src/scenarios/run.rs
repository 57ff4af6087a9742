//! Runs all scenarios on one installation.

use serde::{Deserialize, Serialize};
use system_tests::{Programs, Receiver, System};

use super::{dates, erasures, records, rewinds, stuck_events::StuckEvents, webhooks::Subscribers};
use crate::installation::Installation;

/// What the next release must take up.
#[derive(Serialize, Deserialize)]
pub struct Unfinished {
    // The stored dumps have it under this name.
    pub troubles: StuckEvents,
    /// The first format has no integration service.
    pub subscribers: Option<Subscribers>,
}

/// Gives an installation that neither sends nor handles, and what it has left undone.
pub async fn run_scenarios(programs: Programs) -> (Installation, Unfinished) {
    let mut installation = Installation::stopped(System::integrated(programs).await);
    installation.restart(&[("RECONCILE_AFTER", "500ms")]).await;
    rewinds::lose_a_joiner(&mut installation).await;
    erasures::erase_a_hire(&installation).await;
    erasures::purge_all_events(&mut installation).await;

    let receiver = Receiver::start().await;
    let subscribers = Subscribers::add(&mut installation, &receiver).await;
    records::fill(&mut installation).await;
    dates::fill(&installation).await;
    erasures::erase_a_hire(&installation).await;
    subscribers.wait_for_a_failure(&installation).await;
    let troubles = StuckEvents::cause(&mut installation).await;
    (
        installation,
        Unfinished {
            troubles,
            subscribers: Some(subscribers),
        },
    )
}
