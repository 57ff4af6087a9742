//! Leaves events in every unfinished state, each by the fault that leads to it.

use serde::{Deserialize, Serialize};
use serde_json::json;
use system_tests::{ASSET, Api, EMPLOYEE, Person, RECRUITMENT, SERVICES, accepted, id, text};
use test_support::{Link, Proxy, TestDatabase, wait_for, wait_until};

use super::steps::FAR_FUTURE;
use crate::installation::{Installation, NO_MESSAGING};

const PRODUCERS: [usize; 3] = [EMPLOYEE, RECRUITMENT, ASSET];

/// The records whose lives cannot go on until the events are delivered.
#[derive(Serialize, Deserialize)]
pub struct StuckEvents {
    /// Joiners with no kit: one's event is a dead letter at the asset service, and the broker lost
    /// the other's.
    pub joiners: [String; 2],
    /// A joiner whose event waits in the asset service's queue, and whose receipt from recruitment
    /// waits in another.
    pub queued: String,
    /// An application that is hired, and has no employee.
    pub hire: String,
    /// A leaver who has returned everything, and is not cleared.
    pub leaver: String,
}

impl StuckEvents {
    pub async fn cause(installation: &mut Installation) -> Self {
        let [hr, recruiter, it] = &installation.apis(1);
        let leaver = hr.create("employees", Person::body()).await;
        let holder = hr.create("employees", Person::body()).await;
        installation.system.settle().await;
        let laptop = spare_laptop(it).await;
        it.act_with(&laptop, "assign", json!({"employeeId": id(&leaver)}))
            .await
            .ok();
        hr.act(&leaver, "terminate").await.ok();
        installation.system.settle().await;

        pass_an_outsider(installation).await;
        let unhandled = fail_in_a_handler(installation).await;
        refuse_at_the_broker(installation).await;

        installation
            .restart(&[("CONSUMER_ENABLED", "false"), ("RECONCILE_AFTER", "500ms")])
            .await;
        let lost = joiner(hr).await;
        let hire = accepted(recruiter, &Person::new_email(), FAR_FUTURE).await;
        recruiter.act(&hire, "hire").await.ok();
        it.act(&laptop, "return").await.ok();
        for service in PRODUCERS {
            let markers = async || {
                installation.replicas[service]
                    .metric("outbox_markers_total")
                    .await
            };
            wait_until("a marker", markers, Option::is_some).await;
        }
        installation.stop("TERM").await;
        for service in PRODUCERS {
            let queue = format!("{}.events", SERVICES[service].name);
            assert!(installation.system.broker.purge(&queue).await > 0);
        }
        let queued = leave_in_queues(installation).await;
        let claimed = crash_in_mid_batch(installation, id(&holder)).await;

        leave_receipts(installation, &queued).await;

        installation.restart(NO_MESSAGING).await;
        // No relay has seen these, so the upgraded one must find out by itself that they have to
        // wait.
        edit(hr, &claimed).await;
        let replay = json!({
            "status": "Processed",
            "eventType": "EmployeeRehired",
            "queue": "asset-service.events",
            "reason": "In case",
        });
        installation
            .post_once(EMPLOYEE, 1, "/diagnostics/outbox/replay", replay)
            .await;
        Self {
            joiners: [unhandled, lost],
            queued,
            hire,
            leaver,
        }
    }
}

async fn joiner(hr: &Api) -> String {
    hr.create(
        "employees",
        json!({"firstName": "Ada", "email": Person::new_email(), "startDate": FAR_FUTURE}),
    )
    .await
}

async fn spare_laptop(it: &Api) -> String {
    it.create(
        "assets",
        json!({"tag": Person::new_email(), "name": "ThinkPad", "category": "Laptop"}),
    )
    .await
}

async fn wait_for_rows(db: &TestDatabase, count: i64, rows: &str) {
    wait_until(
        &format!("{count} of {rows}"),
        async || db.count(rows).await,
        |found| *found >= count,
    )
    .await;
}

/// Gives a joiner whose event is a dead letter at the asset service, beside garbage that is kept
/// and discarded.
async fn fail_in_a_handler(installation: &Installation) -> String {
    let [hr, _, it] = &installation.apis(1);
    let system = &installation.system;
    let db = &system.databases[ASSET];
    system
        .broker
        .send("asset-service.events", "event", [&b"\xff\0"[..], b"{}"])
        .await;
    wait_for_rows(db, 2, "inbox_messages WHERE status = 'DeadLettered'").await;
    let garbage = it
        .column("/diagnostics/inbox/messages?status=DeadLettered", "eventId")
        .await;
    it.act_with(
        &format!("/diagnostics/inbox/messages/{}", text(&garbage[0])),
        "discard",
        json!({"reason": "Garbage"}),
    )
    .await
    .ok();

    db.execute("ALTER TABLE holders ADD CONSTRAINT nobody_new CHECK (false) NOT VALID")
        .await;
    let joiner = joiner(hr).await;
    wait_for_rows(
        &system.databases[EMPLOYEE],
        1,
        "outbox_deliveries WHERE status = 'DeadLettered'",
    )
    .await;
    db.execute("ALTER TABLE holders DROP CONSTRAINT nobody_new")
        .await;
    joiner
}

/// Leaves an event that an unnamed queue refused, and that an operator then sent again.
async fn pass_an_outsider(installation: &Installation) {
    let [hr, ..] = &installation.apis(1);
    let repair = installation
        .system
        .broker
        .refuse("employee.EmployeeCreated")
        .await;
    hr.create("employees", Person::body()).await;
    installation.system.settle().await;
    repair.await;
    let bypassed = hr
        .column("/diagnostics/outbox/messages?bypassed=true", "eventId")
        .await;
    let replay = json!({"queue": "asset-service.events", "reason": "In case"});
    hr.act_with(
        &format!("/diagnostics/outbox/messages/{}", text(&bypassed[0])),
        "replay",
        replay,
    )
    .await
    .ok();
    wait_for(0, async || {
        installation.system.databases[EMPLOYEE]
            .count("outbox_resends")
            .await
    })
    .await;
}

/// Leaves checks, markers and events in the broker, with a large batch and a trace among them.
/// It gives a joiner whose event is there.
async fn leave_in_queues(installation: &mut Installation) -> String {
    installation
        .restart(&[("CONSUMER_ENABLED", "false"), ("RECONCILE_AFTER", "500ms")])
        .await;
    let [hr, ..] = &installation.apis(1);
    let system = &installation.system;
    // A check is sent only to a queue that is empty, so it must come first.
    wait_until(
        "a check",
        async || system.broker.depth("asset-service.events").await,
        |depth| *depth > Some(0),
    )
    .await;
    let traced = hr.with(
        "traceparent",
        "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01",
    );
    let queued = joiner(&traced.with("tracestate", "rojo=00f067aa")).await;
    let rows: String = (1..=20).map(|number| format!("B-{number},Lin\n")).collect();
    hr.upload(
        "/api/employees/import",
        format!("Employee Number,First Name\n{rows}"),
    )
    .await
    .ok();
    let unsent = "outbox_messages WHERE status = 'Pending' AND event_type = 'EmployeeCreated'";
    wait_for(0, async || system.databases[EMPLOYEE].count(unsent).await).await;
    queued
}

/// Lets recruitment work through its queue while no relay reads its receipts.
async fn leave_receipts(installation: &Installation, joiner: &str) {
    let system = &installation.system;
    let mut recruitment = system
        .spawn_with(RECRUITMENT, &[("OUTBOX_RELAY_ENABLED", "false")])
        .ready()
        .await;
    let heard = format!("inbox_messages WHERE aggregate_id = '{}'", id(joiner));
    wait_for_rows(&system.databases[RECRUITMENT], 1, &heard).await;
    recruitment.end("TERM").await;
    assert!(system.broker.depth("employee-service.receipts").await > Some(0));
}

/// Leaves a Discarded, a DeadLettered and a Failed row, and Pending ones behind the last two.
async fn refuse_at_the_broker(installation: &mut Installation) {
    let [hr, ..] = &installation.apis(1);
    let refused = "employee.EmployeeLeaveStarted";
    let repair = installation
        .system
        .broker
        .refuse_in("payroll.events", refused)
        .await;
    let named = format!("integration-service=#;payroll={refused}");
    for (status, attempts) in [("Discarded", "1"), ("DeadLettered", "1"), ("Failed", "10")] {
        // Staged before the refusing consumer is named, so that it owes no receipt afterwards.
        installation
            .restart(&[("OUTBOX_RELAY_ENABLED", "false")])
            .await;
        let employee = hr.create("employees", Person::body()).await;
        hr.act(&employee, "start-leave").await.ok();
        let retries = [
            ("OUTBOX_MAX_ATTEMPTS", attempts),
            ("OUTBOX_RETRY_BASE", "1h"),
            ("OUTBOX_RETRY_MAX", "1h"),
        ];
        installation
            .restart(&[&retries[..], &[("EXTRA_CONSUMERS", &named)]].concat())
            .await;
        let stuck = format!(
            "outbox_messages WHERE aggregate_id = '{}' AND refusals > 0",
            id(&employee)
        );
        wait_for_rows(&installation.system.databases[EMPLOYEE], 1, &stuck).await;
        if status == "Discarded" {
            hr.post(
                "/diagnostics/outbox/discard",
                json!({"aggregateId": id(&employee), "reason": "A slip"}),
            )
            .await
            .ok();
        }
        edit(hr, &employee).await;
    }
    repair.await;
}

async fn edit(hr: &Api, employee: &str) {
    for title in ["Analyst", "Engineer", "Manager"] {
        hr.patch(employee, json!({"jobTitle": title})).await.ok();
    }
}

/// Leaves each service with a Processing row that never reached the broker, and Pending ones behind
/// it. It gives the employee of the employee service's row.
async fn crash_in_mid_batch(installation: &mut Installation, holder: &str) -> String {
    let [hr, recruiter, it] = &installation.apis(1);
    let proxy = Proxy::to(&installation.system.broker.url).await;
    installation
        .restart(&[("CONSUMER_ENABLED", "false"), ("AMQP_URL", &proxy.url)])
        .await;
    for replica in &installation.replicas {
        replica
            .wait_for("/diagnostics/outbox", "/relay/state", "Running")
            .await;
    }
    proxy.set(Link::HalfOpen);
    let employee = hr.create("employees", Person::body()).await;
    let laptop = spare_laptop(it).await;
    let opening = recruiter
        .create("openings", json!({"title": "Engineer"}))
        .await;
    recruiter.act(&opening, "publish").await.ok();
    it.act_with(&laptop, "assign", json!({"employeeId": holder}))
        .await
        .ok();
    for service in PRODUCERS {
        wait_for_rows(
            &installation.system.databases[service],
            1,
            "outbox_summary(0) WHERE processing > 0",
        )
        .await;
    }
    edit(hr, &employee).await;
    recruiter.act(&opening, "cancel").await.ok();
    for action in ["return", "retire"] {
        it.act(&laptop, action).await.ok();
    }
    installation.stop("KILL").await;
    employee
}
