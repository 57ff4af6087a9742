//! What users and faults do to an installation, through the API as the release's manual describes
//! it.
//!
//! Both the release and this build live through all of it. A step that relies on a default which
//! has changed must spell its choice out.

mod dates;
mod erasures;
mod records;
mod rewinds;
mod troubles;
mod webhooks;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use system_tests::{Api, Programs, Receiver, System};

pub use self::{troubles::Troubles, webhooks::Subscribers};
use crate::installation::Installation;

/// The first two have the same records, and the first also has the troubles. The third has the
/// other stories.
pub const TENANTS: [u8; 3] = [1, 2, 3];
pub const FAR_OFF: &str = "2099-01-05";

/// What the next release must take up.
#[derive(Serialize, Deserialize)]
pub struct Unfinished {
    pub troubles: Troubles,
    /// The first format has no integration service.
    pub subscribers: Option<Subscribers>,
}

/// Gives an installation that neither sends nor handles, and what it has left undone.
pub async fn live_through(programs: Programs) -> (Installation, Unfinished) {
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
    let troubles = Troubles::cause(&mut installation).await;
    (
        installation,
        Unfinished {
            troubles,
            subscribers: Some(subscribers),
        },
    )
}

/// Makes a record, and takes it through actions, each with its body.
async fn story(api: &Api, collection: &str, record: Value, actions: &[(&str, Value)]) -> String {
    let record = api.create(collection, record).await;
    for (action, body) in actions {
        api.act_with(&record, action, body.clone()).await.ok();
    }
    record
}
