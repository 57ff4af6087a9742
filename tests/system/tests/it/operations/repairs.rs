//! Operators replay, discard and waive events, and retention purges only what is finished.

use serde_json::{Value, json};
use system_tests::{ASSET, EMPLOYEE, Person, id, text};
use test_support::{wait_for, wait_until};

use crate::support::{
    company::Company,
    processes::{BackgroundProcess, python},
    system::new_system,
};

fn message(side: &str, row: &Value) -> String {
    format!("/diagnostics/{side}/messages/{}", text(&row["eventId"]))
}

#[tokio::test]
async fn outbox_dead_letters_are_replayed_and_discarded_with_a_reason_and_a_record() {
    let mut system = new_system().await;
    let mend = system
        .broker
        .refuse_in("payroll.events", "employee.EmployeeCreated")
        .await;
    system.set("EXTRA_CONSUMERS", "payroll=employee.EmployeeCreated");
    let hr = system.set("OUTBOX_MAX_ATTEMPTS", "1").start(EMPLOYEE).await;
    for tenant in ["1", "1", "2", "3"] {
        let hr = hr.with("x-tenant-id", tenant);
        hr.act(&hr.create("employees", Person::body()).await, "start-leave")
            .await
            .ok();
    }

    hr.wait_for("/diagnostics/outbox", "/counts/DeadLettered", 4)
        .await;
    let newest = hr.items("/diagnostics/outbox/messages?tenantId=3").await;
    let waiting = message("outbox", &newest[0]);
    let dead = message("outbox", &newest[1]);
    let shown = hr.get(&waiting).await.ok();
    assert_eq!(shown["blockedBy"], newest[1]["eventId"]);
    assert_eq!(text(&shown["payload"]["eventType"]), "EmployeeLeaveStarted");

    assert_eq!(hr.act(&dead, "discard").await.status, 422);
    let answer = hr
        .act_with(&waiting, "discard", json!({"reason": "why not"}))
        .await;
    assert_eq!(answer.status, 409);

    let answer = hr
        .post("/diagnostics/outbox/replay", json!({"reason": "no filter"}))
        .await;
    assert_eq!(answer.status, 422);

    let keyed = hr.with("idempotency-key", "once");
    for _ in 0..2 {
        let body = keyed
            .act_with(&dead, "discard", json!({"reason": "a test record"}))
            .await
            .ok();
        assert_eq!(body["status"], "Discarded");
    }

    let answer = keyed
        .act_with(&dead, "discard", json!({"reason": "another"}))
        .await;
    assert_eq!(answer.refusal(), (422, "idempotency_key_reused"));
    hr.wait_for(&waiting, "/status", "Processed").await;

    mend.await;
    for (dry_run, dead_letters) in [(true, 3), (false, 1)] {
        let body = json!({
            "status": "DeadLettered",
            "tenantId": 1,
            "reason": "mended",
            "dryRun": dry_run,
        });
        assert_eq!(
            hr.post("/diagnostics/outbox/replay", body).await.ok(),
            json!({"matched": 2})
        );
        assert_eq!(
            hr.get("/diagnostics/outbox").await.ok()["counts"]["DeadLettered"],
            dead_letters
        );
    }

    let last = hr
        .items("/diagnostics/outbox/messages?status=DeadLettered")
        .await
        .remove(0);
    hr.act_with(
        &message("outbox", &last),
        "replay",
        json!({"reason": "the last"}),
    )
    .await
    .ok();
    hr.wait_for("/diagnostics/outbox", "/counts/Processed", 7)
        .await;

    let audit = hr.items("/diagnostics/audit").await;
    let audit: Vec<_> = audit
        .iter()
        .map(|record| {
            json!([
                record["action"],
                record["matched"],
                record["reason"],
                record["userId"]
            ])
        })
        .collect();
    let expected = [
        ("replay", 1, "the last"),
        ("replay", 2, "mended"),
        ("discard", 1, "a test record"),
    ];
    assert_eq!(
        audit,
        expected.map(|(action, rows, reason)| json!([action, rows, reason, "anonymous"]))
    );
}

#[tokio::test]
async fn a_consumers_dead_letter_shows_at_its_producer_until_it_is_replayed_or_discarded() {
    let company = Company::running().await;
    company.databases[ASSET].break_table("holders").await;
    for _ in 0..3 {
        company.hr.create("employees", Person::body()).await;
    }
    company
        .it
        .wait_for("/diagnostics/inbox", "/counts/DeadLettered", 3)
        .await;
    let letters = company
        .it
        .items("/diagnostics/inbox/messages?status=DeadLettered")
        .await;
    let at_producer = async |index: usize, status| {
        company
            .hr
            .wait_for(
                &message("outbox", &letters[index]),
                "/deliveries/0/status",
                status,
            )
            .await
    };
    assert!(
        text(&at_producer(0, "DeadLettered").await["deliveries"][0]["error"]).contains("broken")
    );

    let reason = json!({"reason": "mended"});
    let first = message("inbox", &letters[0]);
    assert_eq!(
        company.it.get(&first).await.ok()["payload"]["eventType"],
        "EmployeeCreated"
    );

    let body = company
        .it
        .act_with(&first, "replay", reason.clone())
        .await
        .ok();
    assert_eq!(body["failedAttempts"], 6);

    company.databases[ASSET].mend_table("holders").await;
    company
        .it
        .act_with(&first, "replay", reason.clone())
        .await
        .ok();
    at_producer(0, "Handled").await;
    company
        .it
        .act_with(&message("inbox", &letters[1]), "discard", reason)
        .await
        .ok();
    at_producer(1, "Discarded").await;

    let rest = json!({"eventType": "EmployeeCreated", "reason": "mended"});
    let body = company
        .it
        .post("/diagnostics/inbox/replay", rest)
        .await
        .ok();
    assert_eq!(body["matched"], 1);

    at_producer(2, "Handled").await;
    // The present state comes in the discarded event's place.
    wait_for(3, async || company.databases[ASSET].count("holders").await).await;
    assert_eq!(
        company.it.column("/diagnostics/audit", "side").await,
        ["inbox"; 4]
    );
}

#[tokio::test]
async fn the_python_subscriber_is_fed_the_past_sends_receipts_and_gets_resends() {
    let mut system = new_system().await;
    let hr = system.start(EMPLOYEE).await;

    let early = hr.create("employees", Person::body()).await;
    hr.wait_for("/diagnostics/outbox", "/counts/Processed", 1)
        .await;
    let early = message(
        "outbox",
        &hr.items(&format!(
            "/diagnostics/outbox/messages?aggregateId={}",
            id(&early)
        ))
        .await[0],
    );
    let replay = json!({"reason": "a new subscriber", "queue": "payroll.events"});
    let answer = hr.act_with(&early, "replay", replay.clone()).await;
    assert_eq!(answer.refusal(), (422, "unknown_queue"));

    let answer = hr
        .act_with(&early, "replay", json!({"reason": "where to?"}))
        .await;
    assert_eq!(answer.status, 422);
    drop(hr);

    let hr = system
        .set("EXTRA_CONSUMERS", "payroll=employee.*")
        .set("RECONCILE_AFTER", "1s")
        .start(EMPLOYEE)
        .await;
    hr.create("employees", Person::body()).await;
    hr.wait_for("/diagnostics/outbox", "/counts/Processed", 2)
        .await;
    assert!(system.broker.purge("payroll.events").await > 0);
    assert_eq!(
        hr.act_with(&early, "replay", replay).await.ok()["status"],
        "Processed"
    );

    let mut command = python("python");
    let output = system.folder.path().join("subscriber.out");
    command
        .arg("examples/subscriber.py")
        .arg(system.folder.path().join("payroll.db"))
        .stdout(std::fs::File::create(&output).unwrap());
    let _subscriber = BackgroundProcess::start(
        command
            .env("AMQP_URL", &system.broker.url)
            .env("AMQP_PREFIX", &system.broker.prefix),
    );
    let resends = "SELECT least(resends, 1)
                   FROM outbox_deliveries
                   WHERE consumer = 'payroll' AND status = 'Handled'
                   ORDER BY sequence";
    wait_for([0, 1], async || {
        system.databases[EMPLOYEE].column::<i32>(resends).await
    })
    .await;
    assert_eq!(
        std::fs::read_to_string(output)
            .unwrap()
            .matches("EmployeeCreated")
            .count(),
        2
    );
}

#[tokio::test]
async fn a_running_service_purges_what_is_finished_and_nothing_else() {
    let mut system = new_system().await;
    system
        .set("OUTBOX_RETENTION", "1s")
        .set("INBOX_RETENTION", "1s")
        .set("EXTRA_CONSUMERS", "payroll=employee.EmployeeLeaveStarted");
    let company = Company::running_on(system).await;

    let employee = company
        .hr
        .with("idempotency-key", "old")
        .create("employees", Person::body())
        .await;
    company
        .hr
        .with("idempotency-key", "new")
        .act(&employee, "start-leave")
        .await
        .ok();
    company.hr.act(&employee, "end-leave").await.ok();

    let db = &company.databases[EMPLOYEE];
    db.execute(
        "UPDATE idempotency_keys
         SET created_at_utc = now() - interval '25 hours'
         WHERE key = 'old'",
    )
    .await;
    wait_for(["EmployeeLeaveStarted"], async || {
        company
            .hr
            .column("/diagnostics/outbox/messages", "eventType")
            .await
    })
    .await;
    wait_for(["new"], async || {
        db.column::<String>("SELECT key FROM idempotency_keys")
            .await
    })
    .await;
    company
        .it
        .wait_for("/diagnostics/inbox", "/counts/Handled", 0)
        .await;

    let waiver = json!({"consumer": "payroll", "reason": "retired"});
    let body = company
        .hr
        .post("/diagnostics/outbox/waive", waiver)
        .await
        .ok();
    assert_eq!(body["matched"], 1);

    wait_until(
        "an empty outbox",
        async || db.count("outbox_messages").await,
        |rows| *rows == 0,
    )
    .await;
}
