//! The upgraded installation goes on from where the released one stopped.

use std::collections::{HashMap, HashSet};

use serde_json::{Value, json};
use system_tests::{ASSET, EMPLOYEE, Person, id, text};
use test_support::{Received, wait_for, wait_until};

use crate::{
    installation::Installation,
    scenarios::TENANTS,
    scenarios::{StuckEvents, Unfinished},
};

const UNSENT: &str = "outbox_messages WHERE status NOT IN ('Processed', 'Discarded')";
const STUCK: &str = "
    aggregate_id IN (
        SELECT aggregate_id
        FROM outbox_messages
        WHERE status IN ('Failed', 'DeadLettered')
    )";

pub async fn faults(installation: &mut Installation, unfinished: &Unfinished) -> Vec<String> {
    let stuck = &unfinished.troubles;
    let mut unsent: Vec<Value> = Vec::new();
    let mut rewinds = Vec::new();
    for db in &installation.system.databases {
        rewinds.push(db.count("outbox_rewinds").await);
        unsent.extend(
            db.column(&format!("SELECT payload_json FROM {UNSENT}"))
                .await,
        );
    }
    let tap = installation.system.broker.tap("#").await;
    drain_queues(installation, &stuck.queued).await;
    send_and_replay(installation).await;

    let arrived = |event: &&Value| {
        tap.all()
            .iter()
            .any(|message| message.body["eventId"] == event["eventId"])
    };
    wait_for(unsent.len(), async || unsent.iter().filter(arrived).count()).await;

    let mut faults = disorder(&unsent, &tap.all());
    faults.extend(missing_effects(installation, stuck, &rewinds).await);
    if let Some(subscribers) = &unfinished.subscribers {
        faults.extend(subscribers.faults(installation).await);
    }
    faults.extend(uneditable(installation).await);
    installation.system.settle().await;
    faults
}

/// Runs the services until they have handled what the release left in the broker's queues.
async fn drain_queues(installation: &mut Installation, queued_joiner: &str) {
    // While the dead relay's claims still stand, a newer event shows that the relay has met the
    // rows behind them.
    installation
        .restart(&[
            ("OUTBOX_CLAIM_TIMEOUT", "1h"),
            ("RECONCILE_AFTER", "10years"),
        ])
        .await;
    let hr = &installation.replicas[EMPLOYEE];
    let newest = format!(
        "/diagnostics/outbox/messages?aggregateId={}",
        id(&hr.create("employees", Person::body()).await)
    );
    hr.wait_for(&newest, "/items/0/status", "Processed").await;
    // Until the relay asks for what is overdue, receipts can only come of what the queues held.
    let queued = format!(
        "/diagnostics/outbox/messages?aggregateId={}&eventType=EmployeeCreated",
        id(queued_joiner)
    );
    let deliveries = async || hr.items(&queued).await.remove(0)["deliveries"].take();
    let all_handled = |deliveries: &Value| {
        deliveries
            .as_array()
            .is_some_and(|all| all.iter().all(|one| one["status"] == "Handled"))
    };
    wait_until("the queued event's receipts", deliveries, all_handled).await;
}

/// Lets the relays send what they can, and then replays the dead letters.
async fn send_and_replay(installation: &mut Installation) {
    installation
        .restart(&[("OUTBOX_CLAIM_TIMEOUT", "3s"), ("RECONCILE_AFTER", "1s")])
        .await;
    let [hr, _, it] = &installation.apis(1);
    let system = &installation.system;

    // All that needs no operator comes first, so that an event which passes a stuck one has its
    // chance to.
    for db in &system.databases {
        wait_for(0, async || {
            db.count(&format!("{UNSENT} AND NOT {STUCK}")).await
        })
        .await;
    }
    let repair = json!({"tenantId": 1, "reason": "The cause is mended"});
    hr.post("/diagnostics/outbox/replay", repair.clone())
        .await
        .ok();
    it.post("/diagnostics/inbox/replay", repair).await.ok();
    system.settle().await;
    wait_for(0, async || {
        system.databases[EMPLOYEE].count("outbox_resends").await
    })
    .await;
}

/// `rewinds` has each service's number of rewinds before the upgrade.
async fn missing_effects(
    installation: &Installation,
    stuck: &StuckEvents,
    rewinds: &[i64],
) -> Vec<String> {
    let [hr, recruiter, it] = &installation.apis(1);
    let system = &installation.system;
    let mut faults = Vec::new();
    let mut expect = |what: &str, holds: bool| {
        if !holds {
            faults.push(format!("untrue: {what}"));
        }
    };

    for joiner in stuck.joiners.iter().chain([&stuck.queued]) {
        let kit = it
            .items(&format!("/api/asset-requests?employeeId={}", id(joiner)))
            .await;
        expect("a joiner has one kit", kit.len() == 2);
    }
    expect(
        "the hire has its employee",
        recruiter.get(&stuck.hire).await.ok()["employeeId"].is_string(),
    );
    expect(
        "the leaver is cleared",
        hr.get(&stuck.leaver).await.ok()["equipmentCleared"] == true,
    );
    system.compare_notes().await;
    for (service, db) in system.databases.iter().enumerate() {
        let dead_letters = db
            .count("inbox_messages WHERE status = 'DeadLettered'")
            .await;
        expect(
            "only the garbage is a dead letter",
            dead_letters == i64::from(service == ASSET),
        );
        expect(
            "the upgrade is not taken for a rewind",
            db.count("outbox_rewinds").await == rewinds[service],
        );
    }
    faults
}

async fn uneditable(installation: &Installation) -> Vec<String> {
    let mut faults = Vec::new();
    for tenant in TENANTS {
        let [hr, recruiter, it] = &installation.apis(tenant);
        for (api, collection, field) in [
            (hr, "employees", "jobTitle"),
            (recruiter, "openings", "title"),
            (recruiter, "candidates", "phone"),
            (it, "assets", "name"),
        ] {
            let records = api.items(&format!("/api/{collection}?limit=500")).await;
            for record in records.iter().filter(|record| record["erased"] != true) {
                let path = format!("/api/{collection}/{}", text(&record["id"]));
                let edited = api.patch(&path, json!({field: "Upgraded"})).await.body;
                if edited["version"].as_i64() <= record["version"].as_i64() {
                    faults.push(format!("{path} cannot be edited: {edited}"));
                }
            }
        }
    }
    faults
}

fn disorder(staged: &[Value], arrivals: &[Received]) -> Vec<String> {
    let mut seen = HashSet::new();
    let mut versions = HashMap::new();
    let mut faults = Vec::new();
    for Received { body: event, .. } in arrivals {
        let event_id = &event["eventId"];
        let is_repeat = !seen.insert(event_id);
        if is_repeat {
            continue;
        }

        let version = event["aggregateVersion"].as_i64();
        if versions.insert(&event["aggregateId"], version).flatten() > version {
            faults.push(format!("{event_id} was overtaken by a later version"));
        }
        if staged
            .iter()
            .any(|stored| stored["eventId"] == *event_id && stored != event)
        {
            faults.push(format!("{event_id} is not as it was staged"));
        }
    }
    faults
}
