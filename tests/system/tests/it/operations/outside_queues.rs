//! Queues of outside subscribers hold no service up, and get only the events that they subscribe
//! to.

use serde_json::json;
use system_tests::{EMPLOYEE, Person, RECRUITMENT, accepted, text};
use test_support::wait_for;

use crate::support::{company::Company, processes::staffctl, system::new_system};

#[tokio::test]
async fn a_whole_hire_passes_an_outsiders_full_queue_and_its_events_can_be_replayed_to_it() {
    let company = Company::running().await;
    company
        .broker
        .bind_classic("payroll.events", "nothing")
        .await;
    company.employee().await;
    let mend = company.broker.refuse("#").await;
    let application = accepted(&company.recruiter, "grace@example.org", "2030-01-01").await;
    company.recruiter.act(&application, "hire").await.ok();
    company
        .it
        .wait_for("/api/asset-requests", "/items/0/status", "Pending")
        .await;

    let created = company
        .hr
        .wait_for(
            "/diagnostics/outbox/messages",
            "/items/0/status",
            "Processed",
        )
        .await;
    assert_eq!(created["items"][0]["bypassed"], true);
    assert_eq!(created["items"][1]["bypassed"], false);
    assert_eq!(company.hr.metric("outbox_bypassed_total").await, Some(1.0));
    assert!(company.hr.log().contains("an outside queue refuses events"));
    let output = staffctl(&company, &["status"]).await;
    assert!(output.out.contains("an outside queue refuses events"));

    mend.await;
    company.settle().await;
    let replay = [
        "replay",
        "--service",
        "employee",
        "--bypassed",
        "--queue",
        "payroll.events",
        "--reason",
        "mended",
    ];
    assert_eq!(staffctl(&company, &replay).await.code, 0);

    wait_for(Some(1), async || {
        company.broker.depth("payroll.events").await
    })
    .await;
}

#[tokio::test]
async fn a_replay_to_a_named_consumer_sends_only_what_it_takes() {
    let mut system = new_system().await;
    system.set("EXTRA_CONSUMERS", "payroll=employee.EmployeeLeaveEnded");
    let company = Company::running_on(system).await;

    let employee = company.employee().await;
    company.hr.act(&employee, "start-leave").await.ok();
    company.hr.act(&employee, "end-leave").await.ok();
    company
        .hr
        .wait_for("/diagnostics/outbox", "/counts/Processed", 3)
        .await;

    for (queue, matched) in [
        ("recruitment-service.events", 1),
        ("asset-service.events", 3),
        ("payroll.events", 1),
        ("employee-service.events", 0),
    ] {
        for dry_run in [true, false] {
            let replay = json!({
                "status": "Processed",
                "queue": queue,
                "reason": "in case",
                "dryRun": dry_run,
            });
            let body = company
                .hr
                .post("/diagnostics/outbox/replay", replay)
                .await
                .ok();
            assert_eq!(body["matched"], matched, "{queue}");
        }
    }

    let newest = company
        .hr
        .column("/diagnostics/outbox/messages", "eventId")
        .await
        .remove(0);
    let replay = json!({"queue": "recruitment-service.events", "reason": "in case"});
    let answer = company
        .hr
        .post(
            &format!("/diagnostics/outbox/messages/{}/replay", text(&newest)),
            replay,
        )
        .await;
    assert!(
        answer.status == 422 && text(&answer.body["detail"]).contains("EmployeeLeaveEnded"),
        "{}",
        answer.body
    );

    wait_for(Some(1.0), async || {
        company.recruiter.metric("inbox_duplicates_total").await
    })
    .await;
    let count = company.databases[RECRUITMENT]
        .count("inbox_messages WHERE status <> 'Handled'")
        .await;
    assert_eq!(count, 0);
}

#[tokio::test]
async fn a_narrowed_subscriber_gets_only_what_is_left_of_its_patterns() {
    let mut system = new_system().await;
    for (patterns, sent, depth) in [
        ("payroll=employee.*", 2, 2),
        ("payroll=employee.EmployeeLeaveStarted", 4, 3),
        ("", 6, 3),
    ] {
        let mut hr = system
            .set("EXTRA_CONSUMERS", patterns)
            .start(EMPLOYEE)
            .await;
        hr.act(&hr.create("employees", Person::body()).await, "start-leave")
            .await
            .ok();
        hr.wait_for("/diagnostics/outbox", "/counts/Processed", sent)
            .await;
        hr.end("TERM").await;
        wait_for(Some(depth), async || {
            system.broker.depth("payroll.events").await
        })
        .await;
    }
}
