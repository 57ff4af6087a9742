//! A hire that would undo a termination or take over a relative's record waits for HR.

use serde_json::{Value, json};
use system_tests::{EMPLOYEE, RECRUITMENT, accepted, employee_of, id, text};
use test_support::wait_for;

use crate::support::{
    company::Company,
    days::in_days,
    events::{deliver, staged_events, with_new_id},
    records::{
        JOB_FIELDS, create_grace, fields, held_hire_path, hire_and_settle, notes, opening_of, table,
    },
};

/// An employee who leaves after so many days, and the held hire of a job that starts in 20.
async fn leaving_and_hired(company: &Company, days: u64) -> (String, String) {
    let (employee, email) = create_grace(&company.hr, json!({})).await;
    company
        .hr
        .act_with(&employee, "terminate", json!({"lastDay": in_days(days)}))
        .await
        .ok();
    let application = hire_and_settle(company, &email, &in_days(20), json!({})).await;
    (employee, application)
}

/// Hands a service an event once more, as a replayed dead letter would come, and waits until it is
/// handled.
async fn replay(company: &Company, service: usize, event: &Value) {
    let event = with_new_id(event);
    let handled = format!(
        "inbox_messages WHERE event_id = '{}' AND status = 'Handled'",
        text(&event["eventId"])
    );
    deliver(company, service, [event]).await;
    wait_for(1, async || company.databases[service].count(&handled).await).await;
}

#[tokio::test]
async fn a_hire_is_held_in_three_cases_and_changes_nothing() {
    let company = Company::with_integration().await;
    let hr = &company.hr;
    let recruiter = &company.recruiter;
    let (leaving, first) = leaving_and_hired(&company, 30).await;

    let (dismissed, email) = create_grace(hr, json!({})).await;
    let second = accepted(recruiter, &email, &in_days(20)).await;
    hr.act(&dismissed, "terminate").await.ok();
    hr.wait_for(&dismissed, "/equipmentCleared", true).await;
    recruiter
        .act_with(
            &second,
            "hire",
            json!({"employeeId": id(&dismissed), "deferMove": false}),
        )
        .await
        .ok();

    let (relative, _) = create_grace(
        hr,
        json!({"firstName": "Maria", "personalEmail": "family@example.org"}),
    )
    .await;
    let third = hire_and_settle(&company, "Family@example.org", "2020-01-06", json!({})).await;

    let expected = json!([
        [id(&first), id(&leaving), "TerminationScheduled"],
        [id(&second), id(&dismissed), "TerminatedAfterApplying"],
        [id(&third), id(&relative), "NameDiffers"],
    ]);
    let rows = table(
        hr,
        "/api/held-hires",
        &["applicationId", "employeeId", "reason"],
    )
    .await;
    assert_eq!(rows, expected);

    let unchanged = json!([
        ["Offboarding", "Clerk", 2],
        ["Terminated", "Clerk", 3],
        ["Active", "Clerk", 1]
    ]);
    assert_eq!(
        table(hr, "/api/employees", &["status", "jobTitle", "version"]).await,
        unchanged
    );
    let items = hr.items("/api/plans").await;
    assert!(items.is_empty() && company.it.items("/api/asset-requests").await.is_empty());

    let mut seen_by_recruiters =
        json!(company.integration().items("/api/events?type=hire.*").await).to_string();
    assert_eq!(seen_by_recruiters.matches("HireHeld").count(), 3);
    for application in [&first, &second, &third] {
        let shown = fields(
            recruiter,
            application,
            &["status", "employeeId", "awaitsHr"],
        )
        .await;
        assert_eq!(shown, json!(["Hired", null, true]));
        seen_by_recruiters += &recruiter
            .get(&format!("{application}/history"))
            .await
            .ok()
            .to_string();
    }

    for secret in ["erminat", "NameDiffers", id(&leaving), id(&relative)] {
        assert!(!seen_by_recruiters.contains(secret), "{secret}");
    }
    let states = company
        .integration()
        .items("/api/events?type=employee.*")
        .await;
    assert!(
        states
            .iter()
            .all(|event| event["data"]["status"].is_string()),
        "each is a person's whole state"
    );

    recruiter.act(&first, "rescind").await.ok();
    company.settle().await;
    assert_eq!(
        fields(hr, &leaving, &["lastDay", "version"]).await,
        json!([in_days(30), 2])
    );
    assert_eq!(
        fields(hr, &held_hire_path(&first), &["status", "hire"]).await,
        json!(["Rescinded", null])
    );
    assert_eq!(
        hr.act(&held_hire_path(&first), "confirm").await.refusal(),
        (409, "illegal_transition")
    );
}

#[tokio::test]
async fn a_confirmed_person_stays_or_comes_back_and_takes_the_job_on_its_day() {
    let company = Company::with_clock().await;
    let hr = &company.hr;
    let recruiter = &company.recruiter;

    let (stays, first) = leaving_and_hired(&company, 19).await;
    let (pauses, second) = leaving_and_hired(&company, 5).await;
    let (dismissed_since, third) = leaving_and_hired(&company, 5).await;
    let (returns, fourth) = leaving_and_hired(&company, 30).await;
    hr.act(&returns, "terminate").await.ok();

    for (application, employee) in [
        (&first, &stays),
        (&second, &pauses),
        (&third, &dismissed_since),
        (&fourth, &returns),
    ] {
        assert_eq!(
            hr.act(&held_hire_path(application), "confirm").await.ok()["status"],
            "Confirmed"
        );
        assert_eq!(employee_of(recruiter, application).await, *employee);
        assert_eq!(recruiter.get(application).await.ok()["awaitsHr"], false);
    }

    hr.act_with(
        &dismissed_since,
        "terminate",
        json!({"lastDay": in_days(0)}),
    )
    .await
    .ok();
    let staff = async || table(hr, "/api/employees", &["status", "jobTitle", "employment"]).await;

    company.pass_days(10).await;
    let between = [
        ("Active", "Clerk", 1),
        ("Terminated", "Clerk", 1),
        ("Terminated", "Clerk", 1),
        ("Onboarding", "Engineer", 2),
    ];
    assert_eq!(staff().await, json!(between));

    company.pass_days(20).await;
    let after = [
        ("Active", "Engineer", 1),
        ("Active", "Engineer", 2),
        ("Terminated", "Clerk", 1),
        ("Active", "Engineer", 2),
    ];
    assert_eq!(staff().await, json!(after));

    let employments = table(
        hr,
        &format!("{pauses}/employments"),
        &["startDate", "lastDay"],
    )
    .await;
    assert_eq!(
        employments,
        json!([["2020-01-06", in_days(5)], [in_days(20), null]])
    );
    assert_eq!(company.requests(&pauses).await, ["Laptop Pending"]);
}

#[tokio::test]
async fn a_separated_candidate_becomes_a_new_employee_and_the_relative_is_untouched() {
    let company = Company::running().await;
    let hr = &company.hr;
    let recruiter = &company.recruiter;

    let (maria, _) = create_grace(
        hr,
        json!({"firstName": "Maria", "personalEmail": "family@example.org"}),
    )
    .await;
    let before = hr.get(&maria).await.ok();
    let application = hire_and_settle(
        &company,
        "family@example.org",
        &in_days(9),
        json!({"workEmail": "g@example.com"}),
    )
    .await;
    let candidate = format!(
        "/api/candidates/{}",
        text(&recruiter.get(&application).await.ok()["candidateId"])
    );
    let answer = recruiter
        .act_with(&candidate, "erase", json!({"reason": "Asked"}))
        .await;
    assert_eq!(answer.refusal(), (409, "live_application"));

    let answer = hr
        .with("if-match", "\"7\"")
        .act(&held_hire_path(&application), "separate")
        .await;
    assert_eq!(answer.status, 412);

    let settled = hr
        .act_with(
            &held_hire_path(&application),
            "separate",
            json!({"reason": "Her daughter"}),
        )
        .await
        .ok();
    let joiner = employee_of(recruiter, &application).await;
    assert_eq!(settled["employeeId"], id(&joiner));

    let expected = json!(["Grace", "Onboarding", "g@example.com", null]);
    let stored = fields(
        hr,
        &joiner,
        &["firstName", "status", "email", "personalEmail"],
    )
    .await;
    assert_eq!(stored, expected);

    company.settle().await;
    assert_eq!(hr.get(&maria).await.ok(), before);
    assert_eq!(
        company.requests(&joiner).await,
        vec!["Laptop Pending".to_owned()]
    );
    assert!(hr.items("/api/held-hires").await.is_empty());
    let answer = hr.act(&held_hire_path(&application), "separate").await;
    assert_eq!(answer.status, 409);

    let history = format!("{}/history", held_hire_path(&application));
    assert!(notes(hr, &history).await.contains("Her daughter"));
    recruiter
        .act_with(&candidate, "erase", json!({"reason": "Asked"}))
        .await
        .ok();
    company.settle().await;
    assert!(!notes(hr, &history).await.contains("Her daughter"));
}

#[tokio::test]
async fn a_declined_hire_frees_its_seat_and_late_news_of_it_does_not_touch_a_second_try() {
    let company = Company::running().await;
    let hr = &company.hr;
    let recruiter = &company.recruiter;

    let (employee, application) = leaving_and_hired(&company, 30).await;
    let opening = opening_of(&company, &application).await;
    hr.act(&held_hire_path(&application), "decline").await.ok();
    company.settle().await;
    let shown = async || {
        fields(
            recruiter,
            &application,
            &["status", "awaitsHr", "declinedByHr"],
        )
        .await
    };
    assert_eq!(shown().await, json!(["Withdrawn", false, true]));
    assert_eq!(
        fields(recruiter, &opening, &["status", "hired"]).await,
        json!(["Open", 0])
    );
    assert_eq!(hr.get(&employee).await.ok()["version"], 2);

    let answers = staged_events(&company, EMPLOYEE, "event_type LIKE 'Hire%'").await;
    let asks = staged_events(
        &company,
        RECRUITMENT,
        "event_type IN ('CandidateHired', 'HireRescinded')",
    )
    .await;
    assert_eq!(answers.len(), 2);
    assert_eq!(asks.len(), 2);

    let replay_the_first_try = async || {
        for (service, events) in [(RECRUITMENT, &answers), (EMPLOYEE, &asks)] {
            for event in events.iter().rev() {
                replay(&company, service, event).await;
            }
        }
        company.settle().await;
    };
    replay_the_first_try().await;
    assert_eq!(shown().await, json!(["Withdrawn", false, true]));
    assert_eq!(hr.items("/api/held-hires").await.len(), 0);

    assert_eq!(
        recruiter.act(&application, "reopen").await.ok()["status"],
        "OfferAccepted"
    );
    recruiter.act(&application, "hire").await.ok();
    company.settle().await;
    replay_the_first_try().await;
    assert_eq!(shown().await, json!(["Hired", true, false]));
    assert_eq!(hr.items("/api/held-hires").await.len(), 1);

    hr.act(&held_hire_path(&application), "confirm").await.ok();
    company.settle().await;
    replay_the_first_try().await;
    assert_eq!(shown().await, json!(["Hired", false, false]));
    assert_eq!(hr.column("/api/plans", "status").await, ["Planned"]);
}

#[tokio::test]
async fn a_held_hire_outlasts_a_restore_of_either_service_and_voids_nobody() {
    for service in [EMPLOYEE, RECRUITMENT] {
        let mut company = Company::reconciling(&[]).await;
        let (employee, email) = create_grace(&company.hr, json!({})).await;
        company
            .hr
            .act_with(&employee, "terminate", json!({"lastDay": in_days(30)}))
            .await
            .ok();
        let waits = accepted(&company.recruiter, &email, &in_days(9)).await;
        let declined = accepted(&company.recruiter, &email, &in_days(9)).await;
        let employee_backup = company.back_up(EMPLOYEE).await;
        for application in [&waits, &declined] {
            company.recruiter.act(application, "hire").await.ok();
        }
        let recruitment_backup = company.back_up(RECRUITMENT).await;
        company
            .hr
            .act(&held_hire_path(&declined), "decline")
            .await
            .ok();

        let backup = if service == EMPLOYEE {
            &employee_backup
        } else {
            &recruitment_backup
        };
        company.restore(service, backup).await;
        company.wait_until_healed(service).await;
        assert_eq!(
            company.hr.column("/api/held-hires", "applicationId").await,
            [id(&waits)]
        );

        let applications = table(
            &company.recruiter,
            "/api/applications",
            &["status", "awaitsHr"],
        )
        .await;
        assert_eq!(applications, json!([["Hired", true], ["Withdrawn", false]]));
        assert_eq!(
            fields(&company.hr, &employee, &JOB_FIELDS).await,
            json!(["Offboarding", "Clerk", "Sales", null, in_days(30), 1])
        );
        let events = staged_events(&company, EMPLOYEE, "event_type = 'EmployeeVoided'").await;
        assert!(events.is_empty());
    }
}

#[tokio::test]
async fn a_late_confirmation_overlaps_no_employment_and_only_an_earlier_last_day_undoes_one() {
    let company = Company::with_clock().await;
    let hr = &company.hr;

    let (late, late_hire) = leaving_and_hired(&company, 25).await;
    let mut returning = Vec::new();
    for new_last_day in [10, 12, 5] {
        let (employee, hire) = leaving_and_hired(&company, 10).await;
        hr.act(&held_hire_path(&hire), "confirm").await.ok();
        hr.act_with(
            &employee,
            "terminate",
            json!({"lastDay": in_days(new_last_day)}),
        )
        .await
        .ok();
        returning.push(employee);
    }

    company.pass_days(30).await;
    for (employee, status) in returning.iter().zip(["Active", "Active", "Terminated"]) {
        assert_eq!(hr.get(employee).await.ok()["status"], status);
    }

    hr.act(&held_hire_path(&late_hire), "confirm").await.ok();
    let expected = json!(["Active", in_days(26), 2]);
    assert_eq!(
        fields(hr, &late, &["status", "startDate", "employment"]).await,
        expected
    );
}
