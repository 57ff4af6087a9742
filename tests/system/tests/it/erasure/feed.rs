//! An erased person is in no page of the feed and in no later webhook, also after a restore.

use serde_json::{Value, json};
use system_tests::{EMPLOYEE, INTEGRATION, RECRUITMENT, Receiver, Reply, id, text};
use test_support::wait_until;

use super::{
    fixtures::{MARK, erase, proof, wait_for_erasure},
    life::Life,
};
use crate::support::{
    company::Company,
    events::{decodes, deliver, staged_events, with_new_id},
    imports::{csv_file, staff_file},
    integration::{feed_page, subscribe, wait_for_requests},
    rewinds::REWINDS,
    system::integrated_system,
};

fn mentions_mark(events: &[Value]) -> bool {
    json!(events).to_string().to_lowercase().contains(MARK)
}

async fn feed(company: &Company) -> Vec<Value> {
    feed_page(company.integration(), "limit=500").await.items
}

#[tokio::test]
async fn an_erased_person_is_in_no_page_attempt_or_later_delivery_and_the_proof_waits_for_that() {
    let mut company = Company::reconciling_with_integration().await;
    let refusing = Receiver::start().await;

    refusing.answer(|_| Reply::Status(500));
    let path = subscribe(company.integration(), &refusing.url).await.path;
    let life = Life::whole(&company, MARK).await;
    Life::at_work(&company, "qzj").await;
    company.settle().await;
    let before = feed(&company).await;
    let old_events = staged_events(&company, EMPLOYEE, "true").await;
    let old_hires = staged_events(&company, RECRUITMENT, "event_type = 'CandidateHired'").await;
    assert!(mentions_mark(&before));

    company.stop(INTEGRATION).await;
    erase(&company.hr, &life.employee).await;
    let look = async || proof(&company.hr, &life.employee).await;
    let waits_for_it_alone = [
        "InProgress",
        "asset-service Handled",
        "employee-service Handled",
        "integration-service Awaiting",
    ];
    wait_until("the others' receipts", look, |proof| {
        proof.starts_with(&waits_for_it_alone.map(String::from))
    })
    .await;
    company.resume(INTEGRATION).await;
    wait_for_erasure(&company.hr, &life.employee).await;

    let late = [with_new_id(&old_events[0]), with_new_id(&old_hires[0])];
    assert!(
        late.iter()
            .all(|event| mentions_mark(std::slice::from_ref(event)))
    );

    deliver(&company, INTEGRATION, late.clone()).await;
    let after = wait_until(
        "the late events",
        async || feed(&company).await,
        |feed| {
            late.iter()
                .all(|late| feed.iter().any(|event| event["eventId"] == late["eventId"]))
        },
    )
    .await;

    let receiver = Receiver::start().await;
    company
        .integration()
        .patch(&path, json!({"url": receiver.url}))
        .await
        .ok();
    company.integration().wait_for(&path, "/backlog", 0).await;
    assert!(
        receiver.taken().len() >= after.len()
            && !mentions_mark(&receiver.taken())
            && !mentions_mark(&after)
    );
    assert!(
        after
            .iter()
            .all(|event| decodes(&serde_json::from_value(event.clone()).unwrap()))
    );

    let untouched = before.iter().filter(|event| {
        event.to_string().contains("qzj") || event["sourceService"] == "asset-service"
    });
    assert!(
        untouched.clone().count() > 9 && untouched.into_iter().all(|event| after.contains(event))
    );
    company.expect_no_trace().await;
}

#[tokio::test]
async fn a_delivery_that_waited_for_a_connection_is_read_again() {
    let company = Company::reconciling_with_integration().await;
    let receiver = Receiver::start().await;

    let path = subscribe(company.integration(), &receiver.url).await.path;
    // The fast answers make the sender read ahead, and the slow ones then take every connection.
    receiver.answer(|event| {
        if event["data"]["jobTitle"] == "Slow" {
            Reply::Hang
        } else {
            Reply::Status(200)
        }
    });
    company.integration().act(&path, "pause").await.ok();
    company
        .hr
        .upload("/api/employees/import", staff_file(44, "Fast"))
        .await
        .ok();

    let slow = csv_file(
        "email,firstName,jobTitle",
        (0..16).map(|n| format!("{n}@example.org,Lin,Slow")),
    );
    company.hr.upload("/api/employees/import", slow).await.ok();
    company.settle().await;
    company.integration().act(&path, "resume").await.ok();
    wait_for_requests(&receiver, 60).await;
    let leaver = company
        .hr
        .create(
            "employees",
            json!({"firstName": MARK, "employeeNumber": "last"}),
        )
        .await;
    company.hr.act(&leaver, "terminate").await.ok();
    company
        .hr
        .wait_for(&leaver, "/equipmentCleared", true)
        .await;
    company
        .wait_for_rows(
            INTEGRATION,
            1,
            &format!(
                "webhook_deliveries WHERE aggregate_id = '{}' AND due_at IS NOT NULL",
                id(&leaver)
            ),
        )
        .await;
    erase(&company.hr, &leaver).await;
    wait_for_erasure(&company.hr, &leaver).await;

    let sent_before = receiver.received().len();
    receiver.answer(|_| Reply::Status(200));
    company.integration().wait_for(&path, "/backlog", 0).await;
    let later = Vec::from_iter(
        receiver
            .received()
            .into_iter()
            .skip(sent_before)
            .map(|request| request.event),
    );
    assert!(
        later
            .iter()
            .any(|event| event["eventType"] == "EmployeeCreated")
    );
    assert!(!mentions_mark(&later));
}

#[tokio::test]
async fn a_restore_from_before_the_erasure_sends_nobody_the_person() {
    let mut company = Company::reconciling_with_integration().await;
    let receiver = Receiver::start().await;

    receiver.answer(|_| Reply::Status(500));
    let path = subscribe(company.integration(), &receiver.url).await.path;
    let life = Life::whole(&company, MARK).await;
    let backup = company.back_up(INTEGRATION).await;
    erase(&company.hr, &life.employee).await;
    wait_for_erasure(&company.hr, &life.employee).await;
    company.settle().await;

    company.stop(INTEGRATION).await;
    company.databases[INTEGRATION].restore(&backup).await;
    company.databases[INTEGRATION]
        .execute("UPDATE webhook_progress SET leased_until = 'epoch'")
        .await;
    receiver.answer(|_| Reply::Status(200));
    company.resume(INTEGRATION).await;
    let rewind = format!(
        "{REWINDS}/{}",
        text(&company.wait_until_healed(INTEGRATION).await["id"])
    );
    company
        .integration()
        .act_with(&rewind, "acknowledge", json!({"reason": "Checked"}))
        .await
        .ok();
    company.integration().wait_for(&path, "/backlog", 0).await;
    assert!(receiver.taken().len() > 20 && !mentions_mark(&receiver.taken()));
    company.expect_no_trace().await;
}

#[tokio::test]
async fn an_application_that_recruitment_has_lost_is_erased_with_its_candidate() {
    let mut company = Company::reconciling_with_integration().await;
    let opening = company
        .recruiter
        .create("openings", json!({"title": "Engineer"}))
        .await;
    company.recruiter.act(&opening, "publish").await.ok();
    let candidate = company
        .recruiter
        .create(
            "candidates",
            json!({"firstName": "Ada", "email": "ada@example.org"}),
        )
        .await;
    let backup = company.back_up(RECRUITMENT).await;
    let pair = json!({"openingId": id(&opening), "candidateId": id(&candidate)});
    let application = company.recruiter.create("applications", pair).await;
    let booking = json!({"scheduledAt": "2030-11-04T09:00:00Z", "interviewer": MARK});
    company
        .recruiter
        .act_with(&application, "interviews", booking)
        .await
        .ok();
    company.restore(RECRUITMENT, &backup).await;
    company.wait_until_healed(RECRUITMENT).await;
    assert!(mentions_mark(&feed(&company).await));

    erase(&company.recruiter, &candidate).await;
    wait_for_erasure(&company.recruiter, &candidate).await;
    company.expect_no_trace().await;
}

#[tokio::test]
async fn a_hire_whose_candidate_recruitment_has_lost_is_erased_with_its_employee() {
    let mut company = Company::reconciling_with_integration().await;
    let backup = company.back_up(RECRUITMENT).await;
    let life = Life::whole(&company, MARK).await;
    let hire = with_new_id(
        &staged_events(&company, RECRUITMENT, "event_type = 'CandidateHired'").await[0],
    );
    company.restore(RECRUITMENT, &backup).await;
    company.wait_until_healed(RECRUITMENT).await;
    erase(&company.hr, &life.employee).await;
    wait_for_erasure(&company.hr, &life.employee).await;
    company.expect_no_trace().await;

    deliver(&company, INTEGRATION, [hire.clone()]).await;
    let has_it = |feed: &Vec<Value>| feed.iter().any(|event| event["eventId"] == hire["eventId"]);
    let after = wait_until("the late hire", async || feed(&company).await, has_it).await;
    assert!(mentions_mark(&[hire]) && !mentions_mark(&after));
    assert!(
        after
            .iter()
            .all(|event| decodes(&serde_json::from_value(event.clone()).unwrap()))
    );
}

#[tokio::test]
async fn a_restore_from_before_what_producers_keep_erases_again_and_tells_readers_of_the_gap() {
    let mut system = integrated_system().await;
    system.set("OUTBOX_RETENTION", "1s");
    let mut company = Company::reconciling_on(system, &[]).await;
    let receiver = Receiver::start().await;

    let life = Life::apply(&company, MARK).await;
    company.settle().await;
    let path = subscribe(company.integration(), &receiver.url).await.path;
    let cursor = feed_page(company.integration(), "after=latest")
        .await
        .cursor;
    let backup = company.back_up(INTEGRATION).await;
    company
        .recruiter
        .act(&life.application, "withdraw")
        .await
        .ok();
    erase(&company.recruiter, &life.candidate).await;
    wait_for_erasure(&company.recruiter, &life.candidate).await;
    company
        .wait_for_rows(RECRUITMENT, 0, "outbox_messages")
        .await;
    company.restore(INTEGRATION, &backup).await;
    assert_ne!(
        company.wait_until_healed(INTEGRATION).await["gaps"],
        json!([])
    );

    company.expect_no_trace().await;
    wait_for_erasure(&company.recruiter, &life.candidate).await;
    let integration = company.integration();
    let answer = integration
        .get(&format!("/api/events?after={cursor}"))
        .await;
    assert_eq!(answer.refusal(), (410, "cursor_rewound"));
    let body = integration.get(&path).await.ok();
    assert!(body["lastError"].to_string().contains("restore"));

    let first = feed_page(integration, "limit=1").await;
    let rest = feed_page(integration, &format!("after={}&limit=500", first.cursor)).await;
    assert_eq!([first.items, rest.items].concat(), feed(&company).await);
}
