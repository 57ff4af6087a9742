//! Reading the events in a service's outbox, and putting events into its queue.

use contracts::{asset::*, employee::*, hire::*, recruitment::*};
use serde_json::{Value, json};
use shared_kernel::{Envelope, Event};
use system_tests::{System, listed};
use test_support::wait_until;
use uuid::Uuid;

/// The staged events that meet an SQL condition, oldest first.
pub async fn staged_events(system: &System, service: usize, condition: &str) -> Vec<Value> {
    let sql = format!(
        "SELECT payload_json
         FROM outbox_messages
         WHERE {condition}
         ORDER BY sequence"
    );
    system.databases[service].column(&sql).await
}

/// Waits until a service's queue is there, and gives its name. A replica is ready before it has
/// reached the broker.
pub async fn wait_for_queue(system: &System, service: usize) -> String {
    let queue = format!("{}.events", listed(service).name);
    wait_until(
        "the queue",
        async || system.broker.depth(&queue).await,
        Option::is_some,
    )
    .await;
    queue
}

/// Puts events straight into a service's queue.
pub async fn deliver(system: &System, service: usize, events: impl IntoIterator<Item = Value>) {
    let queue = wait_for_queue(system, service).await;
    let bodies = events.into_iter().map(|event| event.to_string());
    system.broker.send(&queue, "event", bodies).await;
}

/// The same event under a new id, as if the inbox had forgotten it.
pub fn with_new_id(event: &Value) -> Value {
    let mut event = event.clone();
    event["eventId"] = json!(Uuid::now_v7());
    event
}

/// Whether the stored event is an `E`. If so, it must decode, and lose or change none of its
/// fields.
fn reads<E: Event>(stored: &Envelope) -> bool {
    if stored.event_type != E::NAME {
        return false;
    }

    let mut encoded = json!(stored.decode::<E>().unwrap().data);
    encoded["republished"] = json!(stored.republished);
    // Any event can be redacted, and few types have a field for that.
    encoded["erased"] = stored.data["erased"].clone();
    for (field, value) in stored.data.as_object().unwrap() {
        assert!(encoded.get(field) == Some(value), "{encoded}");
    }
    true
}

/// Whether one of the contracts' event types reads the stored event.
pub fn decodes(stored: &Envelope) -> bool {
    macro_rules! readers {
        ($($event:ident)*) => { [$(reads::<$event> as fn(&Envelope) -> bool),*] };
    }
    let readers = readers! {
        EmployeeCreated EmployeeUpdated EmployeeActivated EmployeeLeaveStarted EmployeeLeaveEnded
        EmployeeTerminationScheduled EmployeeTerminationCancelled EmployeeTerminated
        EmployeeRehired EmployeeCleared EmployeeVoided EmployeeErased HireHeld HireDeclined

        OpeningPublished OpeningClosed ApplicationSubmitted ApplicationScreened
        InterviewScheduled InterviewCompleted InterviewRescheduled InterviewCancelled
        OfferExtended OfferAccepted OfferDeclined CandidateHired HireRescinded
        ApplicationRejected ApplicationWithdrawn ApplicationReopened CandidateErased ErasureReported

        AssetRequested AssetRejected AssetAssigned AssetReturned AssetLostOrDamaged AssetRestored
        AssetWithheld AssetRetired AssetVoided CustodyListed EquipmentRecovered EquipmentOutstanding
    };
    readers.iter().any(|reads| reads(stored))
}
