//! A record that was entered by mistake is voided, and then counts nowhere.

use serde_json::{Value, json};
use system_tests::{ASSET, EMPLOYEE, RECRUITMENT, employee_of, id, text};
use test_support::wait_for;

use crate::support::{
    company::Company,
    days::in_days,
    events::{deliver, staged_events, with_new_id},
    records::{
        create_grace, create_person, create_plan, fields, hire_and_settle, notes, opening_of, pick,
    },
};

fn reason() -> Value {
    json!({"reason": "Entered twice"})
}

#[tokio::test]
async fn a_voided_person_leaves_every_list_and_report_and_frees_their_keys() {
    let company = Company::running().await;
    let hr = &company.hr;
    let it = &company.it;

    let top = create_person(hr, "Top", json!({})).await;
    let keys = json!({
        "employeeNumber": "7",
        "personalEmail": "home@example.org",
        "managerId": id(&top),
    });
    let report = async || hr.get("/api/reports/headcount?from=2019-12-01").await.ok();
    let (twin, email) = create_grace(hr, keys.clone()).await;
    let junior = create_person(
        hr,
        "Junior",
        json!({"managerId": id(&twin), "startDate": "2099-01-05"}),
    )
    .await;
    hr.act_with(&twin, "terminate", json!({"lastDay": "2021-03-31"}))
        .await
        .ok();
    hr.act_with(&twin, "rehire", json!({"startDate": "2022-01-03"}))
        .await
        .ok();
    hr.patch(&junior, json!({"managerId": id(&twin)}))
        .await
        .ok();
    create_plan(hr, &twin, "Update", in_days(9), json!({"jobTitle": "Lead"})).await;
    company.settle().await;

    assert_eq!(hr.act(&twin, "void").await.status, 422);
    let answer = hr.act_with(&twin, "void", json!({"reason": " "})).await;
    assert_eq!(answer.status, 422);

    let laptop = company.asset_held_by(&twin, "Chair").await;
    let phone = company.asset_held_by(&twin, "Phone").await;
    for (asset, step, body) in [
        (&laptop, "return", json!({})),
        (&phone, "report", json!({"condition": "Lost"})),
        (&phone, "restore", json!({})),
    ] {
        company.settle().await;
        assert_eq!(
            hr.act_with(&twin, "void", reason()).await.refusal(),
            (409, "holds_equipment"),
            "before {step}"
        );
        it.act_with(asset, step, body).await.ok();
    }

    company.settle().await;
    let voided = hr.act_with(&twin, "void", reason()).await.ok();
    assert_eq!(pick(&voided, &["voided", "employed"]), json!([true, false]));
    company.settle().await;

    let lists = [
        "employees?status=Terminated",
        "employees?asOf=2020-06-01",
        "employees?q=grace",
        "directory",
        "plans",
    ];
    for list in lists.into_iter().chain([
        "employees/export",
        "employees/duplicates?firstName=Grace&lastName=Tanaka",
    ]) {
        let shown = hr.get(&format!("/api/{list}")).await.ok().to_string();
        assert!(
            !shown.contains(id(&twin)) && !shown.contains("Grace"),
            "{list}: {shown}"
        );
    }

    for month in report().await["items"].as_array().unwrap() {
        assert_eq!(
            pick(month, &["headcount", "joiners", "leavers"]),
            json!([1, 0, 0]),
            "{month}"
        );
    }

    assert_eq!(hr.get(&junior).await.ok()["managerId"], id(&top));
    assert_eq!(company.requests(&twin).await, ["Laptop Rejected"]);
    let answer = it
        .act_with(&laptop, "assign", json!({"employeeId": id(&twin)}))
        .await;
    assert_eq!(answer.status, 409);

    for step in ["reinstate", "rehire", "terminate"] {
        assert_eq!(
            hr.act(&twin, step).await.refusal(),
            (409, "voided"),
            "{step}"
        );
    }

    let history_notes = notes(hr, &format!("{twin}/history")).await;
    assert!(history_notes.contains("Entered twice"));

    let last = staged_events(
        &company,
        EMPLOYEE,
        &format!("aggregate_id = '{}'", id(&twin)),
    )
    .await
    .pop()
    .unwrap();
    assert_eq!(
        json!([last["eventType"], last["data"]["firstName"]]),
        json!(["EmployeeVoided", "Voided"])
    );

    let mut again = keys;
    again["email"] = json!(email);
    let real = create_person(hr, "Grace", again).await;
    company.settle().await;
    it.upload(
        "/api/assets/import",
        "tag,name,category,holder\nT1,Thing,Phone,7\n",
    )
    .await
    .ok();
    assert_eq!(
        it.column("/api/assets?tag=T1", "holderId").await,
        [id(&real)]
    );

    hr.act_with(&twin, "erase", json!({"reason": "Asked"}))
        .await
        .ok();
    hr.wait_for(&format!("{twin}/erasure"), "/status", "Complete")
        .await;
    assert_eq!(hr.items("/api/employees").await.len(), 3);
}

#[tokio::test]
async fn the_application_of_a_voided_hire_gives_its_seat_back_in_any_order_of_events() {
    let company = Company::running().await;
    let application = hire_and_settle(&company, "grace@example.org", &in_days(9), json!({})).await;
    let joiner = employee_of(&company.recruiter, &application).await;
    let opening = opening_of(&company, &application).await;
    company.hr.act_with(&joiner, "void", reason()).await.ok();
    company.settle().await;
    let created =
        with_new_id(&staged_events(&company, EMPLOYEE, "event_type = 'EmployeeCreated'").await[0]);
    for service in [RECRUITMENT, ASSET] {
        let handled = format!(
            "inbox_messages WHERE event_id = '{}'",
            text(&created["eventId"])
        );
        deliver(&company, service, [created.clone()]).await;
        wait_for(1, async || company.databases[service].count(&handled).await).await;
    }

    let stored = fields(
        &company.recruiter,
        &application,
        &["employeeId", "neverStarted"],
    )
    .await;
    assert_eq!(stored, json!([null, true]));
    assert_eq!(company.recruiter.get(&opening).await.ok()["hired"], 0);
    assert_eq!(company.requests(&joiner).await, ["Laptop Rejected"]);
}

#[tokio::test]
async fn who_holds_something_is_known_after_late_events_and_after_a_restore_of_the_assets() {
    let mut company = Company::reconciling(&[]).await;
    let keeps = company.employee().await;
    let never_had = company.employee().await;
    let ghost = company.employee().await;
    let kept = company.asset_held_by(&keeps, "Phone").await;
    let spare = company.asset("Phone").await;
    let backup = company.back_up(ASSET).await;
    company.it.act(&kept, "return").await.ok();
    company
        .it
        .act_with(&spare, "assign", json!({"employeeId": id(&never_had)}))
        .await
        .ok();
    company.asset_held_by(&ghost, "Phone").await;

    let lost = staged_events(
        &company,
        ASSET,
        "event_type IN ('AssetAssigned', 'AssetReturned')",
    )
    .await;

    company.restore(ASSET, &backup).await;
    company.wait_until_healed(ASSET).await;
    company.stop(ASSET).await;
    deliver(&company, EMPLOYEE, lost.iter().map(with_new_id)).await;
    wait_for(8, async || {
        company.databases[EMPLOYEE]
            .count("inbox_messages WHERE event_type LIKE 'Asset%'")
            .await
    })
    .await;
    for (employee, status) in [(&keeps, 409), (&never_had, 200), (&ghost, 200)] {
        assert_eq!(
            company.hr.act_with(employee, "void", reason()).await.status,
            status
        );
    }
}

#[tokio::test]
async fn a_retired_asset_is_restored_and_a_voided_one_is_gone_from_every_list() {
    let company = Company::running().await;
    let it = &company.it;

    let ada = company.employee().await;
    let details = json!({"tag": "T1", "name": "Twin", "category": "Phone", "serial": "S1"});
    let twin = it.create("assets", details.clone()).await;
    it.act(&twin, "retire").await.ok();
    assert_eq!(it.act(&twin, "restore").await.ok()["status"], "Available");

    it.act_with(&twin, "assign", json!({"employeeId": id(&ada)}))
        .await
        .ok();
    assert_eq!(
        it.act_with(&twin, "void", reason()).await.refusal(),
        (409, "asset_held")
    );

    it.act_with(&twin, "report", json!({"condition": "Lost"}))
        .await
        .ok();
    company.hr.act(&ada, "terminate").await.ok();
    company.settle().await;

    assert_eq!(it.act(&twin, "void").await.status, 422);
    assert_eq!(
        it.act_with(&twin, "void", reason()).await.ok()["voided"],
        true
    );

    company.hr.wait_for(&ada, "/equipmentCleared", true).await;
    let holdings = format!("holdings?employeeId={}", id(&ada));
    for list in [
        "assets",
        "assets?status=Retired",
        "reports/stock",
        "reports/outstanding",
        &holdings,
    ] {
        assert_eq!(
            it.items(&format!("/api/{list}")).await,
            Vec::<Value>::new(),
            "{list}"
        );
    }

    let body = it.get("/api/assets/export").await.ok();
    assert!(!body.to_string().contains("Twin"));
    assert_eq!(it.act(&twin, "restore").await.refusal(), (409, "voided"));
    assert_eq!(
        it.patch(&twin, json!({"name": "Other"})).await.refusal(),
        (409, "voided")
    );

    let history_notes = notes(it, &format!("{twin}/changes")).await;
    assert!(history_notes.contains("Entered twice"));
    assert_eq!(
        it.post("/api/assets", details).await.ok().get("warnings"),
        None
    );
}
