//! The employee database goes back.

use serde_json::{Value, json};
use system_tests::{ASSET, EMPLOYEE, Person, id, text};
use test_support::{wait_for, wait_until};
use uuid::Uuid;

use crate::support::{
    company::Company,
    days::in_days,
    events::{deliver, staged_events, with_new_id},
    imports::{csv_file, staff_file},
    processes::staffctl,
    rewinds::{REWINDS, lost_event_types, rewind_path},
};

#[tokio::test]
async fn a_termination_under_a_reused_version_reaches_the_asset_service_and_the_lost_edit_is_listed()
 {
    let mut company = Company::reconciling(&[]).await;
    let employee = company.employee().await;
    let backup = company.back_up(EMPLOYEE).await;
    company
        .hr
        .patch(&employee, json!({"jobTitle": "Lost"}))
        .await
        .ok();
    company.settle().await;
    let edit = staged_events(&company, EMPLOYEE, "event_type = 'EmployeeUpdated'")
        .await
        .remove(0);

    let unaware = company.restore_unnoticed(EMPLOYEE, &backup).await;
    assert_eq!(
        unaware.act(&employee, "terminate").await.ok()["version"],
        edit["aggregateVersion"]
    );
    drop(unaware);
    company.resume(EMPLOYEE).await;

    let rewind = company.wait_until_healed(EMPLOYEE).await;
    assert_eq!(company.try_to_assign(&employee).await, 409);
    let left = company
        .hr
        .wait_for(&employee, "/equipmentCleared", true)
        .await;

    // Versions go on from far above the lost ones, and stay exact in JavaScript.
    assert!(
        (1 << 50..1 << 53).contains(&left["version"].as_i64().unwrap()),
        "{left}"
    );

    let fields = ["eventId", "eventType", "aggregateId", "tenantId"];
    let lost = company
        .hr
        .items(&format!("{}/lost-events", rewind_path(&rewind)))
        .await;
    assert_eq!(lost.len(), 1);
    assert_eq!(
        fields.map(|field| &lost[0][field]),
        fields.map(|field| &edit[field])
    );

    let instant = |value: &Value| chrono::DateTime::parse_from_rfc3339(text(value)).unwrap();
    assert_eq!(
        instant(&lost[0]["occurredAtUtc"]),
        instant(&edit["occurredAtUtc"])
    );
    assert!(
        instant(&rewind["lostAfterUtc"]) < instant(&edit["occurredAtUtc"]),
        "{rewind}"
    );
    assert_eq!(rewind["lostEventCount"], 1);
    assert_eq!(rewind["gaps"], json!([]));
    assert_eq!(company.rewind_counts().await, [1, 0, 0]);
}

#[tokio::test]
async fn a_running_service_stays_red_until_an_operator_has_seen_the_lost_terminations() {
    let mut company = Company::reconciling(&[]).await;
    let stayer = company.employee().await;
    let leaver = company.employee().await;
    let backup = company.back_up(EMPLOYEE).await;
    company
        .hr
        .patch(&stayer, json!({"jobTitle": "Lost"}))
        .await
        .ok();
    company.hr.act(&leaver, "terminate").await.ok();
    company.settle().await;
    company.databases[EMPLOYEE].restore(&backup).await;

    let rewind = company.wait_until_healed(EMPLOYEE).await;
    assert_eq!(
        lost_event_types(&company.hr, &rewind).await,
        ["EmployeeTerminated", "EmployeeUpdated", "EmployeeCleared"]
    );

    let first = company
        .hr
        .get(&format!("{}/lost-events?limit=1", rewind_path(&rewind)))
        .await
        .ok();
    let rest = format!(
        "{}/lost-events?cursor={}",
        rewind_path(&rewind),
        text(&first["nextCursor"])
    );
    assert_eq!(
        company.hr.column(&rest, "eventType").await,
        ["EmployeeUpdated", "EmployeeCleared"]
    );
    let status = company.expect_status(1).await;
    assert!(status.contains("lost events: 3; it is healed, and must be acknowledged"));

    wait_for(Some(1.0), async || {
        company.hr.metric("outbox_lost_terminations").await
    })
    .await;
    assert!(
        company
            .hr
            .log()
            .contains("the database is not as its witnesses knew it")
    );

    let shown = staffctl(&company, &["rewinds", text(&rewind["id"])])
        .await
        .out;
    assert!(
        shown
            .lines()
            .any(|line| line.starts_with("EmployeeTerminated") && line.contains(id(&leaver))),
        "{shown}"
    );

    // They are employed again everywhere, and a real leaving is cleared afresh.
    let laptop = company.asset_held_by(&leaver, "Laptop").await;
    company.hr.act(&leaver, "terminate").await.ok();
    company.settle().await;
    assert_eq!(
        company.hr.get(&leaver).await.ok()["equipmentCleared"],
        false
    );

    company.it.act(&laptop, "return").await.ok();
    company
        .hr
        .wait_for(&leaver, "/equipmentCleared", true)
        .await;

    let answer = company
        .hr
        .act_with(&rewind_path(&rewind), "acknowledge", json!({"reason": " "}))
        .await;
    assert_eq!(answer.status, 422);

    let output = staffctl(
        &company,
        &["acknowledge", text(&rewind["id"]), "--reason", "Redone"],
    )
    .await;
    assert_eq!(output.code, 0);
    company.expect_status(0).await;

    for gauge in ["outbox_lost_terminations", "outbox_unacknowledged_rewinds"] {
        wait_for(Some(0.0), async || company.hr.metric(gauge).await).await;
    }
    let audit = company.hr.items("/diagnostics/audit").await;
    assert_eq!(audit[0]["action"], "acknowledge");
    assert_eq!(audit[0]["reason"], "Redone");
}

#[tokio::test]
async fn a_lost_joiner_is_voided_and_their_number_leads_to_the_living_person() {
    let mut company = Company::reconciling(&[]).await;
    let backup = company.back_up(EMPLOYEE).await;
    let joiner = json!({
        "firstName": "Gone",
        "lastName": "Astray",
        "email": "gone@example.com",
        "startDate": in_days(9),
    });
    let ghost = company.hr.create("employees", joiner).await;
    company.settle().await;
    let phone = company.asset_held_by(&ghost, "Phone").await;
    let number = company.hr.get(&ghost).await.ok();

    let unaware = company.restore_unnoticed(EMPLOYEE, &backup).await;
    let living = unaware.create("employees", Person::body()).await;
    assert_eq!(
        unaware.get(&living).await.ok()["employeeNumber"],
        number["employeeNumber"]
    );

    drop(unaware);
    company.resume(EMPLOYEE).await;
    company.wait_until_healed(EMPLOYEE).await;

    assert_eq!(company.try_to_assign(&ghost).await, 409);
    assert_eq!(company.requests(&ghost).await, ["Laptop Rejected"]);
    assert_eq!(company.it.get(&phone).await.ok()["dueOn"], in_days(0));
    let file = |holder: &str| format!("tag,name,category,holder\nT-1,ThinkPad,Laptop,{holder}\n");
    for gone in ["Gone Astray", "gone@example.com", "Voided"] {
        let answer = company.it.upload("/api/assets/import", file(gone)).await;
        assert_eq!(answer.status, 422, "{gone}");
    }

    company
        .it
        .upload("/api/assets/import", file(text(&number["employeeNumber"])))
        .await
        .ok();
    let holder_ids = company
        .it
        .column("/api/assets?q=ThinkPad", "holderId")
        .await;
    assert_eq!(holder_ids, [id(&living)]);

    let farewell = staged_events(
        &company,
        EMPLOYEE,
        &format!("aggregate_id = '{}'", id(&ghost)),
    )
    .await;
    let told: Vec<_> = farewell
        .iter()
        .map(|event| (text(&event["eventType"]), text(&event["republished"])))
        .collect();
    assert_eq!(
        told,
        [("EmployeeUpdated", "Rewind"), ("EmployeeVoided", "Rewind")]
    );
    assert_eq!(farewell[1]["data"]["firstName"], "Voided");
    assert_eq!(farewell[1]["data"]["status"], "Terminated");

    company.it.act(&phone, "return").await.ok();
    company.settle().await;
    let count = company.databases[EMPLOYEE]
        .count("inbox_messages WHERE event_type LIKE 'Equipment%'")
        .await;
    assert_eq!(count, 0);
}

#[tokio::test]
async fn a_state_that_goes_backwards_is_followed() {
    let mut company = Company::reconciling(&[]).await;
    let starter =
        || json!({"firstName": "Ada", "email": Person::new_email(), "startDate": in_days(9)});
    let wronged = company.hr.create("employees", starter()).await;
    let twice = company.employee().await;
    let leaver = company.employee().await;
    let stayer = company.employee().await;
    let laptop = company.asset_held_by(&stayer, "Laptop").await;
    company.hr.act(&leaver, "terminate").await.ok();
    let backup = company.back_up(EMPLOYEE).await;

    company.hr.act(&wronged, "terminate").await.ok();
    company.hr.act(&twice, "terminate").await.ok();
    company.hr.act(&twice, "rehire").await.ok();
    company.hr.act(&leaver, "rehire").await.ok();
    company.settle().await;
    let phone = company.asset_held_by(&leaver, "Phone").await;
    company
        .hr
        .act_with(&stayer, "terminate", json!({"lastDay": in_days(30)}))
        .await
        .ok();
    company.restore(EMPLOYEE, &backup).await;
    company.wait_until_healed(EMPLOYEE).await;

    assert_eq!(
        company.requests(&wronged).await,
        ["Laptop Pending", "Laptop Rejected"]
    );
    assert_eq!(company.requests(&twice).await, ["Laptop Rejected"]);
    assert_eq!(company.requests(&leaver).await, ["Laptop Rejected"]);
    assert_eq!(company.it.get(&laptop).await.ok()["dueOn"], json!(null));
    assert_eq!(company.try_to_assign(&leaver).await, 409);

    // What they were given in the lost employment is still theirs.
    assert_eq!(
        company.hr.get(&leaver).await.ok()["equipmentCleared"],
        false
    );

    company.it.act(&phone, "return").await.ok();
    company
        .hr
        .wait_for(&leaver, "/equipmentCleared", true)
        .await;

    company.hr.act(&twice, "terminate").await.ok();
    company.hr.wait_for(&twice, "/equipmentCleared", true).await;
    company.hr.act(&leaver, "rehire").await.ok();
    company.settle().await;
    assert_eq!(
        company.requests(&leaver).await,
        ["Laptop Pending", "Laptop Rejected"]
    );
}

#[tokio::test]
async fn a_large_loss_is_healed_through_crashes_and_no_number_is_issued_twice() {
    const LOST: i64 = 1300;
    let mut company = Company::reconciling(&[]).await;
    let backup = company.back_up(EMPLOYEE).await;
    let file = csv_file(
        "firstName,email",
        (0..LOST).map(|n| format!("Ada,{n}@example.com")),
    );
    company.hr.upload("/api/employees/import", file).await.ok();
    company.restore(EMPLOYEE, &backup).await;

    let db = &company.system.databases[EMPLOYEE];
    for stage in ["outbox_rewinds", "outbox_lost_events", "outbox_messages"] {
        wait_until(stage, async || db.count(stage).await, |count| *count > 0).await;
        company.hr.end("KILL").await;
        company.hr.respawn();
        company.hr.wait_for_health("ready", 200).await;
    }

    assert_eq!(
        company.wait_until_healed(EMPLOYEE).await["lostEventCount"],
        LOST
    );
    let rows = company.databases[ASSET]
        .count("holders WHERE is_terminated")
        .await;
    assert_eq!(rows, LOST);
    let next = company.hr.post("/api/employees", Person::body()).await.ok();
    assert!(text(&next["employeeNumber"]) > "E001300", "{next}");

    // Each record's versions run on from the floor, in its row, its history and its events alike.
    company
        .hr
        .upload("/api/employees/import", staff_file(3, "Engineer"))
        .await
        .ok();
    company
        .hr
        .upload("/api/employees/import", staff_file(3, "Manager"))
        .await
        .ok();
    let agreeing = "employees e
                    JOIN history h ON (h.aggregate_id, h.version) = (e.id, e.version)
                    JOIN outbox_messages m ON m.aggregate_id = e.id
                        AND (m.payload_json ->> 'aggregateVersion')::bigint = e.version
                    WHERE e.version = outbox_version_floor() + 1";
    assert_eq!(company.databases[EMPLOYEE].count(agreeing).await, 3);
}

#[tokio::test]
async fn an_idle_service_notices_each_rewind_though_nothing_was_lost() {
    let mut company = Company::reconciling(&[]).await;
    for rewinds in 1..=2 {
        let backup = company.back_up(EMPLOYEE).await;
        company.compare_notes().await;
        company.restore(EMPLOYEE, &backup).await;
        wait_for(vec![json!("Healed"); rewinds], async || {
            company.hr.column(REWINDS, "status").await
        })
        .await;
    }
    assert_eq!(company.hr.column(REWINDS, "lostEventCount").await, [0, 0]);
    assert_eq!(company.rewind_counts().await, [2, 0, 0]);
}

#[tokio::test]
async fn a_lost_event_that_turns_up_late_opens_the_rewind_again() {
    let mut company = Company::reconciling(&[]).await;
    let backup = company.back_up(EMPLOYEE).await;
    company.employee().await;
    let mut straggler = with_new_id(&staged_events(&company, EMPLOYEE, "true").await[0]);
    let ghost = Uuid::now_v7();
    straggler["aggregateId"] = json!(ghost);
    straggler["data"]["employeeId"] = json!(ghost);
    company.restore(EMPLOYEE, &backup).await;
    let rewind = company.wait_until_healed(EMPLOYEE).await;
    company
        .hr
        .act_with(
            &rewind_path(&rewind),
            "acknowledge",
            json!({"reason": "Seen"}),
        )
        .await
        .ok();

    deliver(&company, ASSET, [straggler]).await;
    company
        .hr
        .wait_for(REWINDS, "/items/0/lostEventCount", 2)
        .await;
    assert_eq!(
        company.wait_until_healed(EMPLOYEE).await["acknowledged"],
        false
    );
    assert!(company.is_voided(&ghost.to_string()).await);
}
