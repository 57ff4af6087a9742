//! Terminations, reinstatements and backdated changes keep dates, managers and plans consistent.

use futures_util::future::join_all;
use serde_json::{Value, json};
use system_tests::{Api, EMPLOYEE, Person, id, text};

use crate::support::{
    days::{days_ago, in_days},
    events::staged_events,
    imports::STAFF_IMPORT,
    records::{create_person, create_plan, fields, pick, table},
    system::new_system,
};

/// The status of the answer, and its problem's code if it has one.
async fn try_plan(
    hr: &Api,
    employee: &str,
    action: &str,
    day: String,
    changes: Value,
) -> (u16, String) {
    let answer = hr
        .act_with(
            employee,
            "plans",
            json!({"action": action, "effectiveOn": day, "changes": changes}),
        )
        .await;
    (answer.status, answer.refusal().1.to_owned())
}

async fn managers(hr: &Api, people: &[&String]) -> Value {
    join_all(
        people
            .iter()
            .map(async |path| hr.get(path).await.ok()["managerId"].take()),
    )
    .await
    .into()
}

#[tokio::test]
async fn a_last_day_for_a_joiner_makes_a_fixed_term_and_employed_follows_the_status() {
    let system = new_system().await;
    let hr = system.start(EMPLOYEE).await;

    let shown = ["status", "lastDay", "fixedTerm", "neverStarted", "employed"];
    for (body, expected) in [
        (
            json!({"lastDay": in_days(200)}),
            json!(["Onboarding", in_days(200), true, false, false]),
        ),
        (
            json!({"lastDay": in_days(10), "fixedTerm": false}),
            json!(["Onboarding", in_days(10), true, false, false]),
        ),
        (
            json!({"lastDay": in_days(200), "neverStarted": true}),
            json!(["Terminated", in_days(0), false, true, false]),
        ),
    ] {
        let joiner = create_person(&hr, "Joiner", json!({"startDate": in_days(10)})).await;
        assert_eq!(
            pick(&hr.act_with(&joiner, "terminate", body).await.ok(), &shown),
            expected
        );
    }

    create_person(&hr, "Active", json!({})).await;
    hr.act(&create_person(&hr, "Away", json!({})).await, "start-leave")
        .await
        .ok();
    hr.act_with(
        &create_person(&hr, "Leaving", json!({})).await,
        "terminate",
        json!({"lastDay": in_days(0)}),
    )
    .await
    .ok();

    for (query, names) in [
        ("employed=true", json!(["Active", "Away", "Leaving"])),
        ("employed=false", json!(["Joiner", "Joiner", "Joiner"])),
        ("status=OnLeave,Terminated", json!(["Joiner", "Away"])),
    ] {
        assert_eq!(
            json!(
                hr.column(&format!("/api/employees?{query}"), "firstName")
                    .await
            ),
            names,
            "{query}"
        );
    }

    assert_eq!(
        hr.get("/api/employees?status=Active,Gone").await.status,
        422
    );
    for event in staged_events(&system, EMPLOYEE, "true").await {
        let is_employed =
            ["Active", "OnLeave", "Offboarding"].contains(&text(&event["data"]["status"]));
        assert_eq!(event["data"]["employed"], is_employed);
    }
}

#[tokio::test]
async fn a_start_moves_into_the_future_for_thirty_days_by_any_way_and_then_by_none() {
    let system = new_system().await;
    let hr = system.start(EMPLOYEE).await;

    let new_start = json!({"startDate": in_days(9)});
    for (number, started) in [json!(days_ago(30)), json!(days_ago(31)), Value::Null]
        .into_iter()
        .enumerate()
    {
        for way in ["postpone", "patch", "plan", "file"] {
            let key = format!("{way}{number}");
            let ada = create_person(
                &hr,
                "Ada",
                json!({"startDate": started, "employeeNumber": key}),
            )
            .await;
            let as_a_plan =
                json!({"action": "Update", "effectiveOn": in_days(0), "changes": new_start});
            let answer = match way {
                "postpone" => hr.act_with(&ada, "postpone", new_start.clone()).await,
                "patch" => hr.patch(&ada, new_start.clone()).await,
                "plan" => hr.act_with(&ada, "plans", as_a_plan).await,
                _ => {
                    hr.upload(
                        STAFF_IMPORT,
                        format!(
                            "employeeNumber,startDate,status\n{key},{},Active\n",
                            in_days(9)
                        ),
                    )
                    .await
                }
            };
            let after = fields(&hr, &ada, &["status", "startDate"]).await;
            if number == 0 {
                assert_eq!(
                    after,
                    json!(["Onboarding", in_days(9)]),
                    "{way}: {answer:?}"
                );
            } else {
                assert_eq!(answer.status, if way == "file" { 422 } else { 409 });
                assert_eq!(after, json!(["Active", started]));
                assert!(
                    answer.body.to_string().contains("30 days")
                        && answer.body.to_string().contains("rehire")
                );
            }
        }
    }
}

#[tokio::test]
async fn a_reinstated_lead_gets_back_the_reports_who_were_not_moved_since() {
    let system = new_system().await;
    let hr = system.start(EMPLOYEE).await;

    let under = |manager: &String| json!({"managerId": id(manager)});
    for way in ["terminate", "successor", "file"] {
        let top = create_person(&hr, "Top", json!({})).await;
        let head = create_person(&hr, "Head", under(&top)).await;
        let lead = create_person(
            &hr,
            "Lead",
            json!({"managerId": id(&head), "employeeNumber": way}),
        )
        .await;
        let stays = create_person(&hr, "Report", under(&lead)).await;
        let moved = create_person(&hr, "Report", under(&lead)).await;
        let moved_back = create_person(&hr, "Report", under(&lead)).await;
        let junior = create_person(&hr, "Junior", under(&stays)).await;
        let answer = match way {
            "terminate" => hr.act(&lead, "terminate").await,
            "successor" => {
                hr.act_with(&lead, "terminate", json!({"successorId": id(&junior)}))
                    .await
            }
            _ => {
                hr.upload(STAFF_IMPORT, "employeeNumber,status\nfile,Terminated\n")
                    .await
            }
        };
        answer.ok();

        let interim = if way == "successor" { &junior } else { &head };
        assert_eq!(managers(&hr, &[&stays]).await, json!([id(interim)]));
        for (report, manager) in [(&moved, &top), (&moved_back, &top), (&moved_back, interim)] {
            hr.patch(report, under(manager)).await.ok();
        }

        // A second leaver above them moves them again, which is nobody's choice.
        hr.act(&head, "terminate").await.ok();
        hr.act(&lead, "reinstate").await.ok();
        hr.act(&head, "reinstate").await.ok();
        let expected = json!([id(&head), id(&lead), id(&top), id(interim), id(&stays)]);
        assert_eq!(
            managers(&hr, &[&lead, &stays, &moved, &moved_back, &junior]).await,
            expected,
            "{way}"
        );

        hr.act(&lead, "terminate").await.ok();
        for step in ["rehire", "terminate", "reinstate"] {
            hr.act(&lead, step).await.ok();
        }
        assert_eq!(
            managers(&hr, &[&stays]).await,
            json!([id(&head)]),
            "a new employment has no old reports"
        );
    }
}

#[tokio::test]
async fn a_termination_cancels_the_waiting_plans_and_a_reinstatement_brings_them_back() {
    let system = new_system().await;
    let hr = system.start(EMPLOYEE).await;

    for way in ["terminate", "file"] {
        let ada = create_person(&hr, "Ada", json!({"employeeNumber": way})).await;
        create_plan(&hr, &ada, "StartLeave", in_days(30), Value::Null).await;
        hr.act(
            &create_plan(&hr, &ada, "Update", in_days(40), json!({"jobTitle": "Off"})).await,
            "cancel",
        )
        .await
        .ok();
        let statuses = async || {
            hr.column(&format!("/api/plans?employeeId={}", id(&ada)), "status")
                .await
        };
        hr.act_with(&ada, "terminate", json!({"lastDay": in_days(9)}))
            .await
            .ok();
        assert_eq!(statuses().await, ["Planned", "Cancelled"]);

        match way {
            "terminate" => hr.act(&ada, "terminate").await.ok(),
            _ => hr
                .upload(
                    STAFF_IMPORT,
                    format!("employeeNumber,lastDay\nfile,{}\n", days_ago(1)),
                )
                .await
                .ok(),
        };
        assert_eq!(statuses().await, ["Cancelled", "Cancelled"], "{way}");
        hr.act(&ada, "reinstate").await.ok();
        assert_eq!(statuses().await, ["Planned", "Cancelled"], "{way}");
    }
}

#[tokio::test]
async fn nothing_that_is_backdated_makes_anyone_their_own_manager_on_a_past_day() {
    let system = new_system().await;
    let hr = system.start(EMPLOYEE).await;

    let since_2020 = || json!({"startDate": "2020-01-06"});
    let ada = create_person(&hr, "Ada", since_2020()).await;
    let bo = create_person(&hr, "Bo", since_2020()).await;
    let cy = create_person(&hr, "Cy", since_2020()).await;
    let lead = create_person(&hr, "Lead", since_2020()).await;
    let under = |manager: &String| json!({"managerId": id(manager)});
    create_plan(&hr, &ada, "Update", days_ago(60), under(&bo)).await;
    create_plan(
        &hr,
        &ada,
        "Update",
        days_ago(20),
        json!({"managerId": null}),
    )
    .await;
    create_plan(&hr, &cy, "Update", days_ago(90), under(&ada)).await;
    for (manager, days) in [(&ada, 21), (&ada, 80), (&cy, 40)] {
        let refusal = try_plan(&hr, &bo, "Update", days_ago(days), under(manager)).await;
        assert_eq!(refusal, (422, "manager_cycle".into()), "{days} days ago");
    }
    create_plan(&hr, &bo, "Update", days_ago(100), under(&lead)).await;

    // Ada takes over a report who was her own manager for a part of that time.
    hr.act_with(
        &lead,
        "terminate",
        json!({"lastDay": days_ago(50), "successorId": id(&ada)}),
    )
    .await
    .ok();
    assert_eq!(managers(&hr, &[&bo]).await, json!([id(&ada)]));

    let then = table(
        &hr,
        &format!("/api/employees?asOf={}", days_ago(30)),
        &["managerId"],
    )
    .await;
    assert_eq!(then, json!([[id(&bo)], [id(&lead)], [id(&ada)]]));
}

#[tokio::test]
async fn no_leave_ends_before_it_starts_or_starts_within_the_last_one() {
    let system = new_system().await;
    let hr = system.start(EMPLOYEE).await;

    let ada = create_person(&hr, "Ada", json!({"startDate": days_ago(100)})).await;
    for (action, day, is_taken) in [
        ("StartLeave", days_ago(101), false),
        ("StartLeave", days_ago(20), true),
        ("EndLeave", days_ago(21), false),
        ("EndLeave", days_ago(10), true),
        ("StartLeave", days_ago(11), false),
        ("StartLeave", in_days(20), true),
        ("EndLeave", in_days(19), false),
        ("EndLeave", in_days(30), true),
        ("StartLeave", in_days(30), true),
    ] {
        let expected = if is_taken {
            (201, "")
        } else {
            (422, "dates_out_of_order")
        };
        let (status, code) = try_plan(&hr, &ada, action, day.clone(), Value::Null).await;
        assert_eq!((status, code.as_str()), expected, "{action} on {day}");
    }
}

#[tokio::test]
async fn an_address_is_one_persons_whether_it_is_for_work_or_private() {
    let system = new_system().await;
    let hr = system.start(EMPLOYEE).await;

    create_person(
        &hr,
        "Ada",
        json!({"email": "work@example.com", "personalEmail": "home@example.org"}),
    )
    .await;
    let bo = create_person(&hr, "Bo", json!({"employeeNumber": "7"})).await;
    for (field, address, code) in [
        (
            "personalEmail",
            "WORK@example.com",
            "duplicate_personal_email",
        ),
        ("email", "Home@example.org", "duplicate_email"),
    ] {
        let new = json!({"firstName": "Cy", "employeeNumber": "8", field: address});
        assert_eq!(hr.post("/api/employees", new).await.refusal(), (409, code));
        assert_eq!(
            hr.patch(&bo, json!({field: address})).await.refusal(),
            (409, code)
        );
        assert_eq!(
            try_plan(&hr, &bo, "Update", in_days(0), json!({field: address})).await,
            (409, code.into())
        );

        for number in [7, 8] {
            let refused = hr
                .upload(
                    STAFF_IMPORT,
                    format!("employeeNumber,firstName,{field}\n{number},Bo,{address}\n"),
                )
                .await;
            assert!(
                refused.status == 422 && refused.body.to_string().contains("belongs to another"),
                "{refused:?}"
            );
        }
    }

    let in_one_file = "firstName,email,personalEmail\n\
                       Di,di@example.com,\n\
                       Ed,ed@example.com,di@example.com\n";
    let imported = hr.upload(STAFF_IMPORT, in_one_file).await;
    assert!(imported.body.to_string().contains("is also in row 2"));

    for round in 0..20 {
        let address = Person::new_email();
        let new = |field: &str| {
            json!({
                "firstName": "Fay",
                "employeeNumber": format!("{field}{round}"),
                field: address,
            })
        };
        let answers =
            join_all(["email", "personalEmail"].map(|field| hr.post("/api/employees", new(field))))
                .await;
        assert_eq!(
            answers.iter().filter(|answer| answer.status == 201).count(),
            1
        );
    }

    // A stored record may break the rule. It can be edited and imported as it is, and corrected.
    let share = "personal_email = 'work@example.com', personal_email_key = 'work@example.com'";
    system.databases[EMPLOYEE]
        .execute(&format!(
            "UPDATE employees SET {share} WHERE employee_number = '7'"
        ))
        .await;
    hr.patch(
        &bo,
        json!({"jobTitle": "Cook", "personalEmail": "work@example.com"}),
    )
    .await
    .ok();
    hr.upload(STAFF_IMPORT, hr.download("/api/employees/export").await)
        .await
        .ok();
    hr.patch(&bo, json!({"personalEmail": null})).await.ok();
}
