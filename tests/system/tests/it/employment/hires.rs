//! Offers are revised, hires are rescinded, and a seat is held only by someone who came.

use serde_json::json;
use system_tests::{EMPLOYEE, Person, RECRUITMENT, accepted, accepted_for, id, text};
use test_support::wait_for;
use uuid::Uuid;

use crate::support::{
    company::Company,
    days::in_days,
    events::{deliver, staged_events},
    records::{create_person, fields, held_hire_path, notes, opening_of, pick},
    system::new_system,
};

async fn hire(company: &Company, application: &str) -> String {
    company.recruiter.act(application, "hire").await.ok();
    company.settle().await;
    format!(
        "/api/employees/{}",
        text(&company.recruiter.get(application).await.ok()["employeeId"])
    )
}

#[tokio::test]
async fn an_offer_is_revised_and_an_interview_moved_or_cancelled() {
    let system = new_system().await;
    let recruiter = system.start(RECRUITMENT).await;

    let offered = accepted(&recruiter, "grace@example.org", "2030-01-01").await;
    let revised = recruiter
        .act_with(&offered, "offer", json!({"startDate": "2030-02-01"}))
        .await
        .ok();
    assert_eq!(revised["status"], "Offered");
    assert_eq!(revised["offer"]["startDate"], "2030-02-01");
    assert_eq!(
        recruiter.act(&offered, "hire").await.refusal(),
        (409, "illegal_transition")
    );

    let candidate = recruiter.create("candidates", Person::body()).await;
    let pair = json!({"openingId": revised["openingId"], "candidateId": id(&candidate)});
    let application = recruiter.create("applications", pair).await;
    let booking = json!({"scheduledAt": "2030-03-02T09:00:00Z", "interviewer": "Lin"});
    let booked = recruiter
        .act_with(&application, "interviews", booking)
        .await
        .ok();
    let interview = format!(
        "{application}/interviews/{}",
        text(&booked["interviews"][0]["id"])
    );
    let moved = recruiter
        .patch(&interview, json!({"scheduledAt": "2030-03-09T10:00:00Z"}))
        .await
        .ok();
    assert_eq!(
        pick(&moved["interviews"][0], &["scheduledAt", "interviewer"]),
        json!(["2030-03-09T10:00:00Z", "Lin"])
    );

    let cancelled = recruiter
        .act_with(&interview, "cancel", json!({"reason": "Ill"}))
        .await
        .ok();
    assert_eq!(
        pick(&cancelled["interviews"][0], &["cancelled", "notes"]),
        json!([true, "Ill"])
    );

    let answer = recruiter
        .patch(&interview, json!({"interviewer": "Kim"}))
        .await;
    assert_eq!(answer.status, 409);
    let answer = recruiter
        .act_with(&interview, "complete", json!({"recommendation": "Hire"}))
        .await;
    assert_eq!(answer.status, 409);

    let actions = [
        "ApplicationSubmitted",
        "InterviewScheduled",
        "InterviewRescheduled",
        "InterviewCancelled",
    ];
    let values = recruiter
        .column(&format!("{application}/history"), "action")
        .await;
    assert_eq!(values, actions);

    let report = recruiter.get("/api/reports/hiring").await.ok();
    assert_eq!(
        pick(&report["stages"], &["Offered", "Interviewing", "Hired"]),
        json!([1, 1, 0])
    );
    assert_eq!(report["medianDaysToHire"], json!(null));

    recruiter.act(&offered, "accept-offer").await.ok();
    recruiter.act(&offered, "hire").await.ok();
    system.databases[RECRUITMENT]
        .execute("UPDATE applications SET created_at_utc = now() - interval '12 days'")
        .await;
    assert_eq!(
        recruiter.get("/api/reports/hiring").await.ok()["medianDaysToHire"],
        12.0
    );

    let opening = format!("/api/openings/{}", text(&revised["openingId"]));
    let body = recruiter
        .patch(&opening, json!({"headcount": 2}))
        .await
        .ok();
    assert_eq!(body["status"], "Open");
    let events = staged_events(&system, RECRUITMENT, "event_type = 'OpeningPublished'").await;
    assert_eq!(events.len(), 2);

    recruiter.act(&opening, "cancel").await.ok();
    let offer = recruiter
        .act_with(&application, "offer", json!({"startDate": "2030-02-01"}))
        .await;
    assert_eq!(offer.refusal(), (409, "opening_not_open"));
}

#[tokio::test]
async fn a_rescinded_hire_frees_the_seat_and_ends_only_what_has_not_begun() {
    let company = Company::running().await;
    let hr = &company.hr;
    let recruiter = &company.recruiter;

    for (start, employee_is, kit) in [
        (in_days(9), json!(["Terminated", true]), "Laptop Rejected"),
        (
            "2020-01-06".to_owned(),
            json!(["Active", false]),
            "Laptop Pending",
        ),
    ] {
        let application = accepted(recruiter, &Person::new_email(), &start).await;
        let employee = hire(&company, &application).await;
        let opening = opening_of(&company, &application).await;
        let rescinded = recruiter
            .act_with(&application, "rescind", json!({"reason": "Went elsewhere"}))
            .await
            .ok();
        assert_eq!(
            pick(&rescinded, &["status", "reason"]),
            json!(["Withdrawn", "Went elsewhere"])
        );

        company.settle().await;
        assert_eq!(
            fields(recruiter, &opening, &["status", "hired"]).await,
            json!(["Open", 0])
        );
        assert_eq!(
            fields(hr, &employee, &["status", "neverStarted"]).await,
            employee_is
        );
        assert_eq!(company.requests(&employee).await, [kit]);
        assert_eq!(
            recruiter.act(&application, "rescind").await.refusal(),
            (409, "illegal_transition")
        );
    }
}

#[tokio::test]
async fn a_rescission_that_overtakes_its_hire_leaves_no_employee() {
    let elsewhere = new_system().await;
    let system = new_system().await;

    let recruiter = elsewhere.start(RECRUITMENT).await;
    let hr = system.start(EMPLOYEE).await;
    let application = accepted(&recruiter, "grace@example.org", &in_days(9)).await;
    recruiter.act(&application, "hire").await.ok();
    recruiter.act(&application, "rescind").await.ok();
    let events = staged_events(
        &elsewhere,
        RECRUITMENT,
        "event_type IN ('CandidateHired', 'HireRescinded')",
    )
    .await;

    for (before, event) in events.into_iter().rev().enumerate() {
        deliver(&system, EMPLOYEE, [event]).await;
        let handled = async || {
            system.databases[EMPLOYEE]
                .count("inbox_messages WHERE status = 'Handled'")
                .await
        };
        wait_for(before as i64 + 1, handled).await;
    }
    assert_eq!(hr.items("/api/employees").await.len(), 0);
}

#[tokio::test]
async fn a_seat_is_held_once_and_only_by_someone_who_came() {
    let company = Company::running().await;
    let hr = &company.hr;
    let recruiter = &company.recruiter;

    let first = accepted(recruiter, "grace@example.org", "2020-01-06").await;
    let grace = hire(&company, &first).await;
    let opening = opening_of(&company, &first).await;
    hr.act_with(&grace, "terminate", json!({"neverStarted": true}))
        .await
        .ok();
    company.settle().await;
    assert_eq!(
        fields(recruiter, &opening, &["status", "hired"]).await,
        json!(["OnHold", 0])
    );
    assert_eq!(
        fields(recruiter, &first, &["status", "neverStarted"]).await,
        json!(["Hired", true])
    );

    hr.act(&grace, "reinstate").await.ok();
    company.settle().await;
    assert_eq!(
        fields(recruiter, &opening, &["status", "hired"]).await,
        json!(["Filled", 1])
    );

    recruiter
        .patch(&opening, json!({"headcount": 3}))
        .await
        .ok();
    let second = accepted_for(recruiter, &opening, "grace@example.org", &in_days(9)).await;
    assert_eq!(
        recruiter.act(&second, "hire").await.refusal(),
        (409, "seat_already_held")
    );

    hr.act(&grace, "terminate").await.ok();
    company.settle().await;
    recruiter.act(&second, "hire").await.ok();
    company.settle().await;
    hr.act(&held_hire_path(&second), "confirm").await.ok();
    recruiter.wait_for(&second, "/employeeId", id(&grace)).await;
    assert_eq!(recruiter.get(&opening).await.ok()["hired"], 2);

    hr.act(&grace, "terminate").await.ok();
    company.settle().await;
    assert_eq!(
        recruiter.column("/api/applications", "neverStarted").await,
        [false, true]
    );
    assert_eq!(recruiter.get(&opening).await.ok()["hired"], 1);

    hire(
        &company,
        &accepted_for(recruiter, &opening, "grace@example.org", &in_days(9)).await,
    )
    .await;
    assert_eq!(
        recruiter.column("/api/applications", "neverStarted").await,
        [false, true, false]
    );
    assert_eq!(recruiter.get(&opening).await.ok()["hired"], 2);
}

#[tokio::test]
async fn a_hire_takes_over_only_the_record_of_the_same_person() {
    let company = Company::running().await;
    let hr = &company.hr;

    for (first_name, last_name, terms, note) in [
        ("Noor", "Haddad", json!({}), "other names"),
        (
            "Grace",
            "Tanaka",
            json!({"newEmployee": true}),
            "asked for a new one",
        ),
    ] {
        let email = Person::new_email();
        let owner = create_person(
            hr,
            first_name,
            json!({"lastName": last_name, "email": email}),
        )
        .await;
        let hired = company.hire(&email, terms).await;
        assert_ne!(hired, owner, "{first_name} {last_name}");
        assert_eq!(
            fields(hr, &hired, &["email", "personalEmail"]).await,
            json!([null, null])
        );
        assert_eq!(hr.get(&owner).await.ok()["version"], 1);
        assert!(
            notes(hr, &format!("{hired}/history")).await.contains(note),
            "{note}"
        );
    }

    let owner = create_person(
        hr,
        "Łukasz",
        json!({"lastName": "Sørensen", "email": "ls@example.com"}),
    )
    .await;
    let in_plain_letters =
        json!({"firstName": "Lukasz", "lastName": "Sorensen", "email": "ls@example.com"});
    company
        .recruiter
        .create("candidates", in_plain_letters)
        .await;
    assert_eq!(company.hire("ls@example.com", json!({})).await, owner);

    let boss = company.employee().await;
    let hired = company
        .hire(
            "lin@example.org",
            json!({"startDate": in_days(9), "managerId": id(&boss)}),
        )
        .await;
    let expected = json!(["Onboarding", in_days(9), id(&boss)]);
    assert_eq!(
        fields(hr, &hired, &["status", "startDate", "managerId"]).await,
        expected
    );

    let hired = company
        .hire("kim@example.org", json!({"managerId": Uuid::now_v7()}))
        .await;
    let history_notes = notes(hr, &format!("{hired}/history")).await;
    assert!(history_notes.contains("was left out"));
}
