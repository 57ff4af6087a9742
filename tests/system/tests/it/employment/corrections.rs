//! A wrong last day, start or termination is corrected, and the equipment follows.

use serde_json::json;
use system_tests::{ASSET, EMPLOYEE, id};
use test_support::wait_for;

use crate::support::{
    company::Company,
    days::{days_ago, in_days},
    events::{deliver, staged_events, with_new_id},
    records::{create_person, fields, notes, pick},
    system::new_system,
};

#[tokio::test]
async fn a_moved_last_day_and_a_reinstatement_reach_due_dates_and_clearance() {
    let company = Company::running().await;
    let hr = &company.hr;
    let it = &company.it;

    let ada = company.employee().await;
    let laptop = company.asset_held_by(&ada, "Laptop").await;
    for days in [20, 40, 10] {
        hr.act_with(&ada, "terminate", json!({"lastDay": in_days(days)}))
            .await
            .ok();
        it.wait_for(&laptop, "/dueOn", in_days(days)).await;
    }

    let said = hr.column(&format!("{ada}/history"), "action").await;
    assert_eq!(said[1..], ["EmployeeTerminationScheduled"; 3]);
    assert_eq!(
        hr.act(&ada, "reinstate").await.refusal(),
        (409, "illegal_transition")
    );

    hr.act(&ada, "terminate").await.ok();
    company.settle().await;
    it.act(&laptop, "return").await.ok();
    hr.wait_for(&ada, "/equipmentCleared", true).await;
    let back = hr
        .act_with(&ada, "reinstate", json!({"reason": "Wrong Ada"}))
        .await
        .ok();
    assert_eq!(
        pick(
            &back,
            &["status", "employment", "lastDay", "equipmentCleared"]
        ),
        json!(["Active", 1, null, false])
    );
    let history_notes = notes(hr, &format!("{ada}/history")).await;
    assert!(history_notes.contains("Wrong Ada"));

    company.settle().await;
    it.act_with(&laptop, "assign", json!({"employeeId": id(&ada)}))
        .await
        .ok();

    // The first leaving's clearance says nothing about the second.
    hr.act(&ada, "terminate").await.ok();
    company.settle().await;
    let old =
        with_new_id(&staged_events(&company, ASSET, "event_type = 'EquipmentRecovered'").await[0]);
    let handled = format!(
        "inbox_messages WHERE event_id = '{}'",
        old["eventId"].as_str().unwrap()
    );
    deliver(&company, EMPLOYEE, [old]).await;
    wait_for(1, async || {
        company.databases[EMPLOYEE].count(&handled).await
    })
    .await;

    let ids = hr
        .column(
            "/api/employees?equipmentCleared=false&status=Terminated",
            "id",
        )
        .await;
    assert_eq!(ids, [id(&ada)]);
    it.act(&laptop, "return").await.ok();
    hr.wait_for(&ada, "/equipmentCleared", true).await;
}

#[tokio::test]
async fn a_joiner_who_is_late_or_was_struck_off_by_mistake_still_gets_one_kit() {
    let company = Company::running().await;
    let hr = &company.hr;

    let ada = company
        .hire("ada@example.org", json!({"startDate": days_ago(2)}))
        .await;
    let answer = hr
        .act_with(&ada, "postpone", json!({"startDate": "2020-02-03"}))
        .await;
    assert_eq!(answer.status, 422);

    let late = hr
        .act_with(&ada, "postpone", json!({"startDate": in_days(9)}))
        .await
        .ok();
    assert_eq!(
        pick(&late, &["status", "startDate"]),
        json!(["Onboarding", in_days(9)])
    );

    let struck_off = hr.act_with(&ada, "terminate", json!({})).await.ok();
    assert_eq!(
        pick(&struck_off, &["status", "neverStarted"]),
        json!(["Terminated", true])
    );

    company.settle().await;
    assert_eq!(company.requests(&ada).await, ["Laptop Rejected"]);
    assert_eq!(hr.act(&ada, "reinstate").await.ok()["status"], "Onboarding");
    company.settle().await;
    assert_eq!(
        company.requests(&ada).await,
        ["Laptop Pending", "Laptop Rejected"]
    );
    assert_eq!(
        pick(
            &hr.act(&ada, "activate").await.ok(),
            &["status", "startDate"]
        ),
        json!(["Active", in_days(0)])
    );
}

#[tokio::test]
async fn dates_out_of_order_are_refused_with_the_way_forward() {
    let system = new_system().await;
    let hr = system.start(EMPLOYEE).await;

    let ada = create_person(&hr, "Ada", json!({"startDate": "2024-09-16"})).await;
    let early_end = hr
        .act_with(&ada, "terminate", json!({"lastDay": "2021-06-28"}))
        .await;
    hr.act_with(&ada, "terminate", json!({"lastDay": "2024-09-16"}))
        .await
        .ok();
    let late_start = hr.patch(&ada, json!({"startDate": "2024-09-17"})).await;
    let early_return = hr
        .act_with(&ada, "rehire", json!({"startDate": "2024-09-15"}))
        .await;
    hr.act_with(&ada, "rehire", json!({"startDate": "2024-09-16"}))
        .await
        .ok();

    let overlap = hr.patch(&ada, json!({"startDate": "2024-09-15"})).await;
    let no_start = hr.patch(&ada, json!({"startDate": null})).await;
    for answer in [early_end, late_start, early_return, overlap, no_start] {
        assert_eq!(answer.refusal(), (422, "dates_out_of_order"));
        let detail = answer.body["detail"].to_string();
        assert!(
            detail.contains("2024-09-16") && detail.contains("give that day"),
            "{detail}"
        );
    }
}

#[tokio::test]
async fn a_leave_goes_on_through_a_notice_period() {
    let system = new_system().await;
    let hr = system.start(EMPLOYEE).await;

    let ada = create_person(&hr, "Ada", json!({})).await;
    for (action, body, expected) in [
        (
            "terminate",
            json!({"lastDay": in_days(9)}),
            json!(["Offboarding", false]),
        ),
        ("start-leave", json!({}), json!(["Offboarding", true])),
        ("end-leave", json!({}), json!(["Offboarding", false])),
        ("start-leave", json!({}), json!(["Offboarding", true])),
        ("cancel-termination", json!({}), json!(["OnLeave", true])),
        ("terminate", json!({}), json!(["Terminated", false])),
        ("reinstate", json!({}), json!(["OnLeave", true])),
    ] {
        assert_eq!(
            pick(
                &hr.act_with(&ada, action, body).await.ok(),
                &["status", "onLeave"]
            ),
            expected,
            "{action}"
        );
        assert_eq!(
            fields(&hr, &ada, &["status", "onLeave"]).await,
            expected,
            "{action}"
        );
    }
}

#[tokio::test]
async fn a_successor_takes_over_those_who_still_work_here() {
    let system = new_system().await;
    let hr = system.start(EMPLOYEE).await;

    let top = create_person(&hr, "Top", json!({})).await;
    let boss = create_person(&hr, "Boss", json!({"managerId": id(&top)})).await;
    let under_boss = json!({"managerId": id(&boss)});
    let heir = create_person(&hr, "Heir", under_boss.clone()).await;
    let gone = create_person(&hr, "Gone", under_boss.clone()).await;
    create_person(&hr, "Ada", under_boss).await;
    hr.act(&gone, "terminate").await.ok();

    for wrong in [&boss, &gone] {
        let answer = hr
            .act_with(&boss, "terminate", json!({"successorId": id(wrong)}))
            .await;
        assert_eq!(answer.status, 422);
    }

    hr.act_with(&boss, "terminate", json!({"successorId": id(&heir)}))
        .await
        .ok();
    let managers = hr.column("/api/employees", "managerId").await;
    assert_eq!(
        json!(managers),
        json!([null, id(&top), id(&top), id(&boss), id(&heir)])
    );
    assert_eq!(hr.act(&gone, "reinstate").await.ok()["managerId"], id(&top));
}
