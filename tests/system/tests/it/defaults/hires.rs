//! Hiring an employee waits for the start date, and a rescission undoes only what its hire did.

use serde_json::json;
use system_tests::{EMPLOYEE, Person, RECRUITMENT, accepted, id, text};

use crate::support::{
    company::Company,
    days::{days_ago, in_days},
    events::{deliver, staged_events},
    records::{JOB_FIELDS, create_grace, create_person, fields, hire_and_settle, pick},
    system::new_system,
};

#[tokio::test]
async fn a_planned_move_waits_for_its_day_and_brings_back_nobody_who_was_dismissed() {
    let company = Company::with_clock().await;
    let hr = &company.hr;

    let mut people = Vec::new();
    let mut applications = Vec::new();
    for _ in 0..3 {
        let (employee, email) = create_grace(hr, json!({})).await;
        applications.push(hire_and_settle(&company, &email, &in_days(30), json!({})).await);
        assert_eq!(
            fields(hr, &employee, &JOB_FIELDS).await,
            json!(["Active", "Clerk", "Sales", null, null, 1])
        );
        people.push(employee);
    }

    let [stays, dismissed, resigns] = &people[..] else {
        unreachable!()
    };
    hr.act(dismissed, "terminate").await.ok();
    hr.act_with(resigns, "terminate", json!({"lastDay": in_days(29)}))
        .await
        .ok();

    company.pass_days(31).await;
    assert_eq!(
        fields(hr, stays, &JOB_FIELDS).await,
        json!(["Active", "Engineer", "Platform", null, null, 1])
    );

    for (leaver, last_day) in [(dismissed, in_days(0)), (resigns, in_days(29))] {
        assert_eq!(
            fields(hr, leaver, &JOB_FIELDS).await,
            json!(["Terminated", "Clerk", "Sales", null, last_day, 1])
        );
        assert!(company.requests(leaver).await.is_empty());
    }

    assert_eq!(
        hr.column("/api/plans", "status").await,
        ["Applied", "Cancelled", "Cancelled"]
    );

    company
        .recruiter
        .act(&applications[0], "rescind")
        .await
        .ok();
    company.settle().await;
    assert_eq!(
        fields(hr, stays, &JOB_FIELDS).await,
        json!(["Active", "Clerk", "Sales", null, null, 1])
    );
}

#[tokio::test]
async fn a_rescind_undoes_what_its_hire_did_and_nothing_that_was_done_since() {
    let company = Company::running().await;
    let hr = &company.hr;
    let recruiter = &company.recruiter;
    let top = create_person(hr, "Top", json!({})).await;
    let new_boss = create_person(hr, "New", json!({})).await;
    let old_boss = create_person(hr, "Old", json!({"managerId": id(&top)})).await;
    let at_once = json!({"deferMove": false, "managerId": id(&new_boss)});

    let (mover, email) = create_grace(hr, json!({"managerId": id(&old_boss)})).await;
    let application = hire_and_settle(&company, &email, &in_days(90), at_once.clone()).await;
    assert_eq!(
        fields(hr, &mover, &JOB_FIELDS).await,
        json!(["Active", "Engineer", "Platform", id(&new_boss), null, 1])
    );

    hr.patch(&mover, json!({"department": "Research"}))
        .await
        .ok();
    hr.act(&old_boss, "terminate").await.ok();
    recruiter.act(&application, "rescind").await.ok();
    company.settle().await;
    assert_eq!(
        fields(hr, &mover, &JOB_FIELDS).await,
        json!(["Active", "Clerk", "Research", id(&top), null, 1])
    );

    // Of two hires, whichever is rescinded first, the job from before both comes back.
    for order in [[0, 1], [1, 0]] {
        let (mover, email) = create_grace(hr, json!({})).await;
        let mut both = Vec::new();
        for _ in 0..2 {
            both.push(hire_and_settle(&company, &email, &in_days(90), at_once.clone()).await);
        }
        for (index, title) in order.into_iter().zip(["Engineer", "Clerk"]) {
            recruiter.act(&both[index], "rescind").await.ok();
            company.settle().await;
            assert_eq!(hr.get(&mover).await.ok()["jobTitle"], title, "{order:?}");
        }
    }

    let (leaver, email) = create_grace(hr, json!({})).await;
    hr.act_with(&leaver, "terminate", json!({"lastDay": "2024-06-28"}))
        .await
        .ok();
    let application = hire_and_settle(
        &company,
        &email,
        &in_days(9),
        json!({"workEmail": "back@example.com"}),
    )
    .await;
    assert_eq!(
        fields(hr, &leaver, &["status", "email"]).await,
        json!(["Onboarding", "back@example.com"])
    );

    recruiter.act(&application, "rescind").await.ok();
    company.settle().await;
    let as_before = fields(
        hr,
        &leaver,
        &["status", "jobTitle", "email", "personalEmail", "lastDay"],
    )
    .await;
    assert_eq!(
        as_before,
        json!(["Terminated", "Clerk", email, null, "2024-06-28"])
    );
}

#[tokio::test]
async fn a_rescind_ends_no_employment_that_hr_or_another_hire_stands_behind() {
    let company = Company::running().await;
    let hr = &company.hr;
    let recruiter = &company.recruiter;

    let (entered_by_hr, email) = create_grace(hr, json!({"startDate": in_days(9)})).await;
    recruiter
        .act(
            &hire_and_settle(&company, &email, &in_days(9), json!({})).await,
            "rescind",
        )
        .await
        .ok();
    company.settle().await;
    assert_eq!(
        fields(hr, &entered_by_hr, &["status", "jobTitle"]).await,
        json!(["Onboarding", "Clerk"])
    );

    let first = hire_and_settle(&company, "two@example.org", &in_days(9), json!({})).await;
    let second = hire_and_settle(&company, "two@example.org", &in_days(40), json!({})).await;
    let joiner = format!(
        "/api/employees/{}",
        text(&recruiter.act(&first, "rescind").await.ok()["employeeId"])
    );
    company.settle().await;
    assert_eq!(
        fields(hr, &joiner, &["status", "startDate"]).await,
        json!(["Onboarding", in_days(40)])
    );

    recruiter.act(&second, "rescind").await.ok();
    company.settle().await;
    assert_eq!(
        fields(hr, &joiner, &["status", "neverStarted"]).await,
        json!(["Terminated", true])
    );
}

#[tokio::test]
async fn a_hire_that_was_stored_without_its_times_is_still_held_for_someone_dismissed_since_applying()
 {
    let elsewhere = new_system().await;
    let company = Company::running().await;

    let recruiter = elsewhere.start(RECRUITMENT).await;
    let (employee, email) = create_grace(&company.hr, json!({})).await;
    let application = accepted(&recruiter, &email, &days_ago(1)).await;
    company.hr.act(&employee, "terminate").await.ok();
    recruiter.act(&application, "hire").await.ok();
    let mut event = staged_events(&elsewhere, RECRUITMENT, "event_type = 'CandidateHired'")
        .await
        .remove(0);
    event["data"]
        .as_object_mut()
        .unwrap()
        .retain(|field, _| !field.ends_with("AtUtc"));
    deliver(&company, EMPLOYEE, [event]).await;
    company
        .hr
        .wait_for(
            "/api/held-hires",
            "/items/0/reason",
            "TerminatedAfterApplying",
        )
        .await;
    assert_eq!(company.hr.get(&employee).await.ok()["status"], "Terminated");
}

#[tokio::test]
async fn an_ended_application_is_reopened_at_its_stage_unless_its_hire_was_rescinded() {
    let system = new_system().await;
    let recruiter = system.start(RECRUITMENT).await;

    let rescinded = accepted(&recruiter, "grace@example.org", &in_days(9)).await;
    let opening_id = recruiter.act(&rescinded, "hire").await.ok()["openingId"].take();
    recruiter.act(&rescinded, "rescind").await.ok();
    let refused = recruiter.act(&rescinded, "reopen").await;
    assert!(
        refused.status == 409 && text(&refused.body["detail"]).contains("new application"),
        "{refused:?}"
    );

    let candidate = recruiter.create("candidates", Person::body()).await;
    let pair = json!({"openingId": opening_id, "candidateId": id(&candidate)});
    let application = recruiter.create("applications", pair.clone()).await;
    assert_eq!(
        recruiter.act(&application, "reopen").await.refusal(),
        (409, "illegal_transition")
    );

    let booking = json!({"scheduledAt": "2030-03-02T09:00:00Z", "interviewer": "Lin"});
    let offer = json!({"startDate": in_days(9), "salary": {"amount": "45000", "currency": "EUR"}});
    for (step, body, end) in [
        ("interviews", booking, "reject"),
        ("offer", offer, "decline-offer"),
    ] {
        let before = recruiter.act_with(&application, step, body).await.ok();
        let reason = if end == "reject" {
            json!({"reason": "The wrong one"})
        } else {
            json!({})
        };
        recruiter.act_with(&application, end, reason).await.ok();
        let reopened = recruiter.act(&application, "reopen").await.ok();
        let kept = ["status", "interviews", "offer", "reason"];
        assert_eq!(pick(&reopened, &kept), pick(&before, &kept));
    }

    let events = staged_events(&system, RECRUITMENT, "event_type = 'ApplicationReopened'").await;
    assert_eq!(events.len(), 2);

    let moved = recruiter
        .act_with(&application, "offer", json!({"startDate": in_days(20)}))
        .await
        .ok();
    assert_eq!(
        moved["offer"]["salary"]["amount"], "45000",
        "a new start date keeps the salary"
    );

    let unpaid = recruiter
        .act_with(
            &application,
            "offer",
            json!({"startDate": in_days(20), "salary": null}),
        )
        .await
        .ok();
    assert_eq!(unpaid["offer"]["salary"], json!(null));

    recruiter.act(&application, "withdraw").await.ok();
    recruiter.create("applications", pair).await;
    assert_eq!(
        recruiter.act(&application, "reopen").await.refusal(),
        (409, "duplicate_application")
    );
}
