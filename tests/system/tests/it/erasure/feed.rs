//! Erasure in the feed and in webhooks.

use serde_json::{Value, json};
use system_tests::{EMPLOYEE, INTEGRATION, RECRUITMENT, Receiver, Reply, text};
use test_support::wait_until;

use super::{MARK, completed, erase, life::Life, proof};
use crate::{
    company::{Company, deliver, forgotten, id, integrated_system, staff_file, staged},
    contracts::decodes,
    integration::{page, requests, subscribe},
    rewinds::REWINDS,
};

fn names_them(events: &[Value]) -> bool {
    json!(events).to_string().to_lowercase().contains(MARK)
}

async fn feed(company: &Company) -> Vec<Value> {
    page(company.integration(), "limit=500").await.0
}

#[tokio::test]
async fn an_erased_person_is_in_no_page_attempt_or_later_delivery_and_the_proof_waits_for_that() {
    let mut company = Company::integrated_and_watchful().await;
    let refusing = Receiver::start().await;
    refusing.answer(|_| Reply::Status(500));
    let (path, _) = subscribe(company.integration(), &refusing.url).await;
    let life = Life::whole(&company, MARK).await;
    Life::at_work(&company, "qzj").await;
    company.settle().await;
    let before = feed(&company).await;
    let old_events = staged(&company, EMPLOYEE, "true").await;
    let old_hires = staged(&company, RECRUITMENT, "event_type = 'CandidateHired'").await;
    assert!(names_them(&before));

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
    completed(&company.hr, &life.employee).await;
    let late = [forgotten(&old_events[0]), forgotten(&old_hires[0])];
    assert!(
        late.iter()
            .all(|event| names_them(std::slice::from_ref(event)))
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
            && !names_them(&receiver.taken())
            && !names_them(&after)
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
    let company = Company::integrated_and_watchful().await;
    let receiver = Receiver::start().await;
    let (path, _) = subscribe(company.integration(), &receiver.url).await;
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
    let slow = (0..16).fold("email,firstName,jobTitle\n".to_owned(), |file, n| {
        format!("{file}{n}@example.org,Lin,Slow\n")
    });
    company.hr.upload("/api/employees/import", slow).await.ok();
    company.settle().await;
    company.integration().act(&path, "resume").await.ok();
    requests(&receiver, 60).await;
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
    completed(&company.hr, &leaver).await;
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
    assert!(!names_them(&later));
}

#[tokio::test]
async fn a_restore_from_before_the_erasure_sends_nobody_the_person() {
    let mut company = Company::integrated_and_watchful().await;
    let receiver = Receiver::start().await;
    receiver.answer(|_| Reply::Status(500));
    let (path, _) = subscribe(company.integration(), &receiver.url).await;
    let life = Life::whole(&company, MARK).await;
    let backup = company.back_up(INTEGRATION).await;
    erase(&company.hr, &life.employee).await;
    completed(&company.hr, &life.employee).await;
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
        text(&company.healed(INTEGRATION).await["id"])
    );
    company
        .integration()
        .act_with(&rewind, "acknowledge", json!({"reason": "Checked"}))
        .await
        .ok();
    company.integration().wait_for(&path, "/backlog", 0).await;
    assert!(receiver.taken().len() > 20 && !names_them(&receiver.taken()));
    company.expect_no_trace().await;
}

#[tokio::test]
async fn an_application_that_recruitment_has_lost_is_erased_with_its_candidate() {
    let mut company = Company::integrated_and_watchful().await;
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
    company.healed(RECRUITMENT).await;
    assert!(names_them(&feed(&company).await));
    erase(&company.recruiter, &candidate).await;
    completed(&company.recruiter, &candidate).await;
    company.expect_no_trace().await;
}

#[tokio::test]
async fn a_hire_whose_candidate_recruitment_has_lost_is_erased_with_its_employee() {
    let mut company = Company::integrated_and_watchful().await;
    let backup = company.back_up(RECRUITMENT).await;
    let life = Life::whole(&company, MARK).await;
    let hire = forgotten(&staged(&company, RECRUITMENT, "event_type = 'CandidateHired'").await[0]);
    company.restore(RECRUITMENT, &backup).await;
    company.healed(RECRUITMENT).await;
    erase(&company.hr, &life.employee).await;
    completed(&company.hr, &life.employee).await;
    company.expect_no_trace().await;

    deliver(&company, INTEGRATION, [hire.clone()]).await;
    let has_it = |feed: &Vec<Value>| feed.iter().any(|event| event["eventId"] == hire["eventId"]);
    let after = wait_until("the late hire", async || feed(&company).await, has_it).await;
    assert!(names_them(&[hire]) && !names_them(&after));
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
    let mut company = Company::watchful_on(system, &[]).await;
    let receiver = Receiver::start().await;
    let life = Life::apply(&company, MARK).await;
    company.settle().await;
    let (path, _) = subscribe(company.integration(), &receiver.url).await;
    let cursor = page(company.integration(), "after=latest").await.1;
    let backup = company.back_up(INTEGRATION).await;
    company
        .recruiter
        .act(&life.application, "withdraw")
        .await
        .ok();
    erase(&company.recruiter, &life.candidate).await;
    completed(&company.recruiter, &life.candidate).await;
    company
        .wait_for_rows(RECRUITMENT, 0, "outbox_messages")
        .await;
    company.restore(INTEGRATION, &backup).await;
    assert_ne!(company.healed(INTEGRATION).await["gaps"], json!([]));

    company.expect_no_trace().await;
    completed(&company.recruiter, &life.candidate).await;
    let hub = company.integration();
    assert_eq!(
        hub.get(&format!("/api/events?after={cursor}"))
            .await
            .refusal(),
        (410, "cursor_rewound")
    );
    assert!(
        hub.get(&path).await.ok()["lastError"]
            .to_string()
            .contains("restore")
    );
    let (first, cursor) = page(hub, "limit=1").await;
    assert_eq!(
        [
            first,
            page(hub, &format!("after={cursor}&limit=500")).await.0
        ]
        .concat(),
        feed(&company).await
    );
}
