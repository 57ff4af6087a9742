//! Erasures while something else is broken, and events that come late.

use serde_json::json;
use system_tests::{ASSET, EMPLOYEE, RECRUITMENT, id, text};

use super::{
    fixtures::{MARK, erase, proof, wait_for_erasure},
    life::Life,
};
use crate::support::{
    company::Company,
    events::{deliver, staged_events, with_new_id},
};

const DEAD: &str = "inbox_messages WHERE status = 'DeadLettered'";

#[tokio::test]
async fn consumers_that_are_down_follow_when_they_are_back() {
    let mut company = Company::running().await;
    let life = Life::whole(&company, MARK).await;
    company.settle().await;
    company.stop(ASSET).await;
    company.stop(RECRUITMENT).await;
    company
        .hr
        .patch(&life.employee, json!({"lastName": "zqxqueued"}))
        .await
        .ok();
    company
        .wait_for_rows(EMPLOYEE, 0, "outbox_messages WHERE unsent")
        .await;
    erase(&company.hr, &life.employee).await;
    assert_eq!(
        proof(&company.hr, &life.employee).await,
        [
            "InProgress",
            "asset-service Awaiting",
            "recruitment-service Awaiting"
        ]
    );

    company.resume(ASSET).await;
    company
        .hr
        .wait_for(
            &format!("{}/erasure", life.employee),
            "/consumers/0/status",
            "Handled",
        )
        .await;
    assert_eq!(proof(&company.hr, &life.employee).await[0], "InProgress");

    company.resume(RECRUITMENT).await;
    wait_for_erasure(&company.hr, &life.employee).await;
    company.expect_no_trace().await;
}

#[tokio::test]
async fn unsent_and_dead_lettered_events_go_out_redacted_and_in_order() {
    let company = Company::running().await;
    let life = Life::whole(&company, MARK).await;
    company.settle().await;
    company.databases[EMPLOYEE]
        .execute(
            "CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql
             AS $$ BEGIN
                 NEW.status := 'DeadLettered';
                 NEW.error_message := NEW.payload_json -> 'data' ->> 'lastName';
                 RETURN NEW;
             END $$;
             CREATE TRIGGER refuse BEFORE INSERT ON outbox_messages
             FOR EACH ROW EXECUTE FUNCTION refuse()",
        )
        .await;
    company
        .hr
        .patch(&life.employee, json!({"lastName": "zqxdead"}))
        .await
        .ok();
    company.mend_table(EMPLOYEE).await;
    company
        .hr
        .patch(&life.employee, json!({"lastName": "zqxbehind"}))
        .await
        .ok();
    company
        .wait_for_rows(EMPLOYEE, 1, "outbox_messages WHERE parked")
        .await;
    assert!(
        company
            .columns_with(MARK)
            .await
            .contains("employee-service outbox_messages.error_message")
    );

    let tap = company.broker.tap("employee.*").await;
    erase(&company.hr, &life.employee).await;
    wait_for_erasure(&company.hr, &life.employee).await;
    tap.expect_in_order(4).await;
    assert!(
        tap.all()
            .iter()
            .all(|message| !message.body.to_string().contains(MARK))
    );
    company.expect_no_trace().await;
}

#[tokio::test]
async fn dead_letters_lose_their_text_and_their_errors_and_a_replay_brings_nobody_back() {
    let company = Company::running().await;
    let life = Life::whole(&company, MARK).await;
    let rescinded = Life::apply(&company, "qzj").await;
    company.break_table(ASSET, "holders").await;
    company.break_table(EMPLOYEE, "hires").await;
    company
        .hr
        .patch(&life.employee, json!({"lastName": "zqxdead"}))
        .await
        .ok();
    rescinded.hire(&company).await;
    company
        .wait_for_rows(
            EMPLOYEE,
            1,
            "outbox_deliveries WHERE status = 'DeadLettered'",
        )
        .await;
    company.wait_for_rows(EMPLOYEE, 1, DEAD).await;

    let letter = company
        .it
        .column("/diagnostics/inbox/messages?status=DeadLettered", "eventId")
        .await
        .remove(0);
    let letter = format!("/diagnostics/inbox/messages/{}", text(&letter));
    let operator = company.it.with("idempotency-key", "k");
    let replay = async || {
        operator
            .act_with(&letter, "replay", json!({"reason": "For zqxdead"}))
            .await
            .ok()
    };
    assert!(replay().await.to_string().contains(MARK));

    let garbage = json!({"aggregateId": id(&life.employee), "firstName": MARK});
    deliver(&company, ASSET, [garbage.clone()]).await;
    company.wait_for_rows(ASSET, 2, DEAD).await;
    let found = company.columns_with(MARK).await;
    let troubled = [
        "inbox_messages.body",
        "inbox_messages.error_message",
        "outbox_audit.reason",
    ]
    .map(|column| format!("asset-service {column}"));
    assert!(
        troubled.iter().all(|column| found.contains(column))
            && found.contains("employee-service outbox_deliveries.error_message"),
        "{found:?}"
    );
    company.mend_table(ASSET).await;
    company.mend_table(EMPLOYEE).await;

    company
        .recruiter
        .act(&rescinded.application, "rescind")
        .await
        .ok();
    erase(&company.recruiter, &rescinded.candidate).await;
    erase(&company.hr, &life.employee).await;
    wait_for_erasure(&company.recruiter, &rescinded.candidate).await;
    wait_for_erasure(&company.hr, &life.employee).await;
    assert_eq!(replay().await["status"], "DeadLettered");

    deliver(&company, ASSET, [garbage]).await;
    company.wait_for_rows(ASSET, 3, DEAD).await;
    company.expect_no_trace().await;
    assert!(company.columns_with("qzj").await.is_empty());

    for api in [&company.hr, &company.it] {
        api.post(
            "/diagnostics/inbox/replay",
            json!({"status": "DeadLettered", "reason": "Mended"}),
        )
        .await
        .ok();
    }

    company.settle().await;
    assert_eq!(
        company.hr.column("/api/employees", "firstName").await,
        ["Erased"]
    );
    company.expect_no_trace().await;
}

#[tokio::test]
async fn old_events_that_come_again_or_are_replayed_change_nothing() {
    let company = Company::running().await;
    let life = Life::whole(&company, MARK).await;
    let rejected = Life::apply(&company, "qzj").await;
    let states = staged_events(&company, EMPLOYEE, "true").await;
    let hires = staged_events(&company, RECRUITMENT, "event_type = 'CandidateHired'").await;
    company
        .recruiter
        .act(&rejected.application, "reject")
        .await
        .ok();
    erase(&company.recruiter, &rejected.candidate).await;
    erase(&company.hr, &life.employee).await;
    wait_for_erasure(&company.hr, &life.employee).await;
    company.settle().await;
    let requests = company.requests(&life.employee).await;

    let mut newer = with_new_id(&states[0]);
    let mut unreadable = with_new_id(&states[0]);
    let mut unheard = with_new_id(&hires[0]);
    newer["aggregateVersion"] = json!(1000);
    unreadable["data"]["status"] = json!(MARK);
    unreadable["data"]["nickname"] = json!({"known as": MARK});
    unheard["aggregateId"] = json!(id(&rejected.application));
    unheard["data"]["applicationId"] = json!(id(&rejected.application));
    unheard["data"]["candidateId"] = json!(id(&rejected.candidate));
    let inbox = async |service: usize| company.databases[service].count("inbox_messages").await;
    let employee_inbox = inbox(EMPLOYEE).await + 2;
    let asset_inbox = inbox(ASSET).await + states.len() as i64 + 2;
    deliver(
        &company,
        ASSET,
        states.iter().map(with_new_id).chain([newer, unreadable]),
    )
    .await;
    deliver(&company, EMPLOYEE, [with_new_id(&hires[0]), unheard]).await;
    company
        .wait_for_rows(EMPLOYEE, employee_inbox, "inbox_messages")
        .await;
    company
        .wait_for_rows(ASSET, asset_inbox, "inbox_messages")
        .await;

    let receipt = json!({
        "eventId": states[0]["eventId"],
        "status": "DeadLettered",
        "revision": 9,
        "atUtc": "2030-01-01T00:00:00Z",
        "error": MARK,
    });
    company
        .broker
        .send(
            "employee-service.receipts",
            "outbox.Receipts",
            [json!({"consumer": "payroll", "receipts": [receipt]}).to_string()],
        )
        .await;
    company
        .wait_for_rows(
            EMPLOYEE,
            1,
            "outbox_deliveries WHERE consumer = 'payroll' AND error_message IS NOT NULL",
        )
        .await;

    company.databases[ASSET]
        .execute("UPDATE inbox_messages SET event_id = gen_random_uuid()")
        .await;
    let replay =
        json!({"status": "Processed", "queue": "asset-service.events", "reason": "In case"});
    let matched = company
        .hr
        .post("/diagnostics/outbox/replay", replay)
        .await
        .ok()["matched"]
        .as_i64()
        .unwrap();
    company
        .wait_for_rows(ASSET, asset_inbox + matched, "inbox_messages")
        .await;

    assert_eq!(
        company.hr.column("/api/employees", "firstName").await,
        ["Erased"]
    );
    assert_eq!(company.requests(&life.employee).await, requests);
    company.expect_no_trace().await;
}

#[tokio::test]
async fn an_operators_reason_goes_though_retention_has_taken_its_event() {
    let company = Company::running().await;
    let life = Life::whole(&company, MARK).await;
    company.settle().await;
    let event = staged_events(&company, EMPLOYEE, "true").await[0]["eventId"].take();
    let replay = json!({"queue": "asset-service.events", "reason": "For zqxfirst"});
    company
        .hr
        .act_with(
            &format!("/diagnostics/outbox/messages/{}", text(&event)),
            "replay",
            replay,
        )
        .await
        .ok();
    company.wait_for_rows(EMPLOYEE, 0, "outbox_resends").await;
    company.databases[EMPLOYEE]
        .execute("DELETE FROM outbox_deliveries; DELETE FROM outbox_messages")
        .await;
    erase(&company.hr, &life.employee).await;
    wait_for_erasure(&company.hr, &life.employee).await;
    company.expect_no_trace().await;
}
