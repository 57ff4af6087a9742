//! A leaver's equipment falls due, and they are cleared once all of it is back.

use std::collections::HashSet;

use serde_json::{Value, json};
use system_tests::{ASSET, EMPLOYEE, Person, id, text};
use test_support::wait_for;
use uuid::Uuid;

use crate::support::{
    company::Company,
    days::in_days,
    events::{deliver, staged_events, with_new_id},
};

async fn is_cleared(company: &Company, employee: &str) -> bool {
    company.settle().await;
    company.hr.get(employee).await.ok()["equipmentCleared"] == true
}

#[tokio::test]
async fn a_scheduled_termination_sets_due_dates_and_its_cancellation_takes_them_back() {
    let company = Company::running().await;
    let employee = company.employee().await;
    let laptop = company.asset_held_by(&employee, "Laptop").await;
    let loan = company.asset("Camera").await;
    company
        .it
        .act_with(
            &loan,
            "assign",
            json!({"employeeId": id(&employee), "dueOn": in_days(60)}),
        )
        .await
        .ok();

    let due_dates = async || {
        company.settle().await;
        company
            .it
            .column(&format!("/api/assets?holderId={}", id(&employee)), "dueOn")
            .await
    };
    company
        .hr
        .act_with(&employee, "terminate", json!({"lastDay": in_days(30)}))
        .await
        .ok();
    assert_eq!(due_dates().await, [in_days(30), in_days(30)]);
    company.hr.act(&employee, "cancel-termination").await.ok();
    assert_eq!(due_dates().await, [Value::Null, json!(in_days(60))]);

    company.it.act(&loan, "return").await.ok();
    company
        .hr
        .act_with(&employee, "terminate", json!({"lastDay": "2020-01-31"}))
        .await
        .ok();
    assert_eq!(due_dates().await, ["2020-01-31"]);
    assert_eq!(
        company.it.column("/api/assets?overdue=true", "id").await,
        [id(&laptop)]
    );

    let answer = company
        .it
        .act_with(&loan, "assign", json!({"employeeId": id(&employee)}))
        .await;
    assert_eq!(answer.status, 409);
    assert!(!is_cleared(&company, &employee).await);
    company.it.act(&laptop, "return").await.ok();
    assert!(is_cleared(&company, &employee).await);
}

#[tokio::test]
async fn a_lost_laptop_holds_up_the_clearance_until_it_is_restored_or_retired() {
    let company = Company::running().await;
    for ending in ["restore", "retire"] {
        let employee = company.employee().await;
        let laptop = company.asset_held_by(&employee, "Laptop").await;
        let phone = company.asset_held_by(&employee, "Phone").await;
        company
            .it
            .act_with(&laptop, "report", json!({"condition": "Lost"}))
            .await
            .ok();
        company.hr.act(&employee, "terminate").await.ok();
        company
            .it
            .act_with(&phone, "report", json!({"condition": "Damaged"}))
            .await
            .ok();
        assert!(!is_cleared(&company, &employee).await);
        company.it.act(&laptop, ending).await.ok();
        assert!(is_cleared(&company, &employee).await);
    }
}

#[tokio::test]
async fn a_no_shows_kit_is_rejected_and_their_reports_move_up() {
    let company = Company::running().await;
    let top = company.employee().await;
    let body = json!({
        "firstName": "Lin",
        "email": Person::new_email(),
        "startDate": in_days(9),
        "managerId": id(&top),
    });
    let no_show = company.hr.create("employees", body).await;
    let report = company
        .hr
        .create(
            "employees",
            json!({"firstName": "Sam", "employeeNumber": "S", "managerId": id(&no_show)}),
        )
        .await;
    company.settle().await;
    assert_eq!(
        company.hr.act(&no_show, "terminate").await.ok()["neverStarted"],
        true
    );
    assert!(is_cleared(&company, &no_show).await);
    assert_eq!(company.requests(&no_show).await, ["Laptop Rejected"]);
    assert_eq!(company.hr.get(&report).await.ok()["managerId"], id(&top));
}

#[tokio::test]
async fn an_old_recovery_does_not_clear_a_later_employment() {
    let company = Company::running().await;
    let employee = company.employee().await;
    company.hr.act(&employee, "terminate").await.ok();
    assert!(is_cleared(&company, &employee).await);
    assert_eq!(
        company.hr.act(&employee, "rehire").await.ok()["equipmentCleared"],
        false
    );

    company.settle().await;
    company.asset_held_by(&employee, "Laptop").await;
    company.hr.act(&employee, "terminate").await.ok();

    let old =
        with_new_id(&staged_events(&company, ASSET, "event_type = 'EquipmentRecovered'").await[0]);
    let handled = format!(
        "inbox_messages WHERE status = 'Handled' AND event_id = '{}'",
        text(&old["eventId"])
    );
    deliver(&company, EMPLOYEE, [old]).await;
    wait_for(1, async || {
        company.databases[EMPLOYEE].count(&handled).await
    })
    .await;
    assert!(!is_cleared(&company, &employee).await);
}

/// Requests that were raised and rejected on the way depend on the order; what IT must still do
/// does not.
#[tokio::test]
async fn any_order_and_repetition_of_a_history_ends_in_the_same_state() {
    let mut company = Company::running().await;
    let employee = company.hire("grace@example.org", json!({})).await;
    for (action, body) in [
        ("terminate", json!({"lastDay": in_days(30)})),
        ("cancel-termination", json!({})),
        ("terminate", json!({})),
        ("rehire", json!({"startDate": in_days(9)})),
        ("activate", json!({})),
        ("terminate", json!({})),
    ] {
        company.hr.act_with(&employee, action, body).await.ok();
        company.settle().await;
    }
    let history = staged_events(&company, EMPLOYEE, "true").await;
    company.hr.end("TERM").await;

    let mut deliveries = Vec::new();
    let mut people = Vec::new();
    let db = &company.databases[ASSET];
    for seed in 0..60 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let person = Uuid::now_v7().to_string();
        let own = history.iter().map(|event| {
            let theirs = event.to_string().replace(id(&employee), &person);
            with_new_id(&theirs.parse().unwrap())
        });
        let told: Vec<Value> = own.take(1 + seed as usize % history.len()).collect();

        // Two events come again as they were, and two under an id that the inbox does not know.
        let mut shuffled = told.clone();
        for _ in 0..2 {
            shuffled.push(rng.choice(&told).unwrap().clone());
        }
        for _ in 0..2 {
            shuffled.push(with_new_id(rng.choice(&told).unwrap()));
        }
        rng.shuffle(&mut shuffled);
        deliveries.extend(shuffled);
        people.push((seed, person, told.last().unwrap().clone()));
    }

    let distinct = deliveries
        .iter()
        .map(|event| text(&event["eventId"]))
        .collect::<HashSet<_>>()
        .len();
    deliver(&company, ASSET, deliveries.clone()).await;
    wait_for((history.len() + distinct) as i64, async || {
        db.count("inbox_messages WHERE status = 'Handled'").await
    })
    .await;

    for (seed, person, newest) in people {
        let sql = format!(
            "SELECT json_build_array(
                 employee_version,
                 last_day,
                 is_terminated,
                 (SELECT count(*)
                  FROM asset_requests
                  WHERE employee_id = h.id AND status = 'Pending'),
                 (SELECT count(*)
                  FROM outbox_messages
                  WHERE payload_json -> 'data'
                      = jsonb_build_object('employeeId', h.id, 'employment', employment)))
             FROM holders h
             WHERE id = '{person}'"
        );
        let has_left = newest["data"]["status"] == "Terminated";
        let expected = json!([
            newest["aggregateVersion"],
            newest["data"]["lastDay"],
            has_left,
            u8::from(!has_left),
            u8::from(has_left)
        ]);
        assert_eq!(db.column::<Value>(&sql).await, [expected], "seed {seed}");
    }
}
