//! Transfers, and what a leaver owes until it is returned or given to them.

use serde_json::json;
use system_tests::{ASSET, id};
use uuid::Uuid;

use crate::support::{
    company::Company,
    days::in_days,
    events::staged_events,
    records::{create_person, fields, notes, pick, table},
};

#[tokio::test]
async fn a_transfer_is_one_step_that_clears_the_giver_and_equips_the_taker() {
    let company = Company::running().await;
    let it = &company.it;

    let leaver = company.employee().await;
    let joiner = company.hire("a@example.org", json!({})).await;
    let laptop = company.asset("Laptop").await;
    let to = |employee: &str| json!({"employeeId": id(employee)});
    let answer = it.act_with(&laptop, "transfer", to(&joiner)).await;
    assert_eq!(answer.refusal(), (409, "illegal_transition"));

    let since = |day: &str| json!({"employeeId": id(&leaver), "assignedOn": day});
    let answer = it.act_with(&laptop, "assign", since(&in_days(2))).await;
    assert_eq!(answer.status, 422);

    it.act_with(&laptop, "assign", since("2021-03-18"))
        .await
        .ok();
    company.hr.act(&leaver, "terminate").await.ok();
    company.settle().await;
    let nobody = Uuid::now_v7().to_string();
    let answer = it.act_with(&laptop, "transfer", to(&nobody)).await;
    assert_eq!(answer.refusal(), (422, "unknown_employee"));
    assert_eq!(
        it.act_with(&laptop, "transfer", to(&leaver)).await.status,
        409
    );
    let events = staged_events(&company, ASSET, "event_type = 'AssetReturned'").await;
    assert_eq!(events.len(), 0);

    let on = |day: &str| json!({"employeeId": id(&joiner), "assignedOn": day});
    let answer = it.act_with(&laptop, "transfer", on("2021-03-17")).await;
    assert_eq!(answer.refusal(), (422, "dates_out_of_order"));

    let moved = it
        .act_with(&laptop, "transfer", on("2024-05-06"))
        .await
        .ok();
    assert_eq!(
        pick(&moved, &["status", "holderId", "dueOn"]),
        json!(["Assigned", id(&joiner), null])
    );

    company
        .hr
        .wait_for(&leaver, "/equipmentCleared", true)
        .await;
    assert_eq!(company.requests(&joiner).await, ["Laptop Fulfilled"]);

    let custody = table(
        it,
        &format!("{laptop}/history"),
        &["employeeId", "assignedOn", "endedAtUtc", "outcome"],
    )
    .await;
    let given_up = json!([
        id(&leaver),
        "2021-03-18",
        "2024-05-06T00:00:00Z",
        "Returned"
    ]);
    assert_eq!(
        custody,
        json!([given_up, [id(&joiner), "2024-05-06", null, null]])
    );
    let answer = it.act_with(&laptop, "transfer", to(&leaver)).await;
    assert_eq!(answer.refusal(), (409, "employee_terminated"));
}

#[tokio::test]
async fn what_a_leaver_owes_is_listed_until_it_is_back_or_theirs() {
    let company = Company::running().await;
    let hr = &company.hr;
    let it = &company.it;

    let ada = company.employee().await;
    let laptop = company.asset_held_by(&ada, "Laptop").await;
    let phone = company.asset_held_by(&ada, "Phone").await;
    assert_eq!(
        it.patch(&laptop, json!({"dueOn": in_days(90)})).await.ok()["dueOn"],
        in_days(90)
    );

    it.act_with(
        &phone,
        "report",
        json!({"condition": "Lost", "note": "On a train"}),
    )
    .await
    .ok();
    hr.act_with(&ada, "terminate", json!({"lastDay": in_days(9)}))
        .await
        .ok();
    it.wait_for(&laptop, "/dueOn", in_days(9)).await;
    assert_eq!(it.items("/api/reports/outstanding").await.len(), 0);

    let items = it.items("/api/reports/outstanding?upcoming=true").await;
    assert_eq!(items.len(), 1);
    hr.act(&ada, "cancel-termination").await.ok();
    it.wait_for(&laptop, "/dueOn", in_days(90)).await;

    hr.act_with(&ada, "terminate", json!({"lastDay": "2024-06-28"}))
        .await
        .ok();
    let owed = it
        .wait_for("/api/reports/outstanding", "/items/0/employeeId", id(&ada))
        .await["items"][0]
        .take();
    let assets = [0, 1].map(|index| pick(&owed["assets"][index], &["id", "status"]));
    assert_eq!(
        assets,
        [
            json!([id(&laptop), "Assigned"]),
            json!([id(&phone), "Lost"])
        ]
    );
    assert_eq!(owed["lastDay"], "2024-06-28");
    assert_eq!(
        it.act(&laptop, "retire").await.refusal(),
        (409, "illegal_transition")
    );

    it.act_with(
        &laptop,
        "retire",
        json!({"keptByHolder": true, "reason": "A parting gift"}),
    )
    .await
    .ok();
    assert_eq!(
        it.column(&format!("{laptop}/history"), "outcome").await,
        ["Kept"]
    );
    let history_notes = notes(it, &format!("{laptop}/changes")).await;
    assert!(history_notes.contains("A parting gift"));

    it.act(&phone, "restore").await.ok();
    hr.wait_for(&ada, "/equipmentCleared", true).await;
    assert_eq!(it.items("/api/reports/outstanding").await.len(), 0);

    it.act_with(&phone, "withhold", json!({"note": "New battery"}))
        .await
        .ok();
    it.patch(&phone, json!({"location": "Workshop"})).await.ok();
    assert_eq!(
        fields(it, &phone, &["status", "location"]).await,
        json!(["Unavailable", "Workshop"])
    );

    let assigned = it
        .act_with(
            &phone,
            "assign",
            json!({"employeeId": id(&company.employee().await)}),
        )
        .await;
    assert_eq!(assigned.refusal(), (409, "illegal_transition"));
    assert_eq!(
        it.patch(&phone, json!({"dueOn": in_days(9)})).await.status,
        409
    );
    assert_eq!(it.act(&phone, "restore").await.ok()["status"], "Available");

    let said = notes(it, &format!("{phone}/changes")).await;
    assert!(
        said.contains("On a train") && said.contains("New battery"),
        "{said}"
    );
}

#[tokio::test]
async fn a_file_that_gives_a_leaver_an_asset_takes_their_clearance_back() {
    let company = Company::running().await;
    let hr = &company.hr;
    let it = &company.it;

    let noor = create_person(hr, "Noor", json!({"employeeNumber": "103"})).await;
    hr.act_with(&noor, "terminate", json!({"lastDay": "2024-06-28"}))
        .await
        .ok();
    hr.wait_for(&noor, "/equipmentCleared", true).await;
    it.upload(
        "/api/assets/import",
        "Asset Tag,Name,Category,Assigned To\nL-1,Work laptop,Laptop,103\n",
    )
    .await
    .ok();
    hr.wait_for(&noor, "/equipmentCleared", false).await;

    let laptop = it.items("/api/assets?overdue=true").await.remove(0);
    assert_eq!(
        pick(&laptop, &["status", "dueOn"]),
        json!(["Assigned", "2024-06-28"])
    );

    it.act(
        &format!("/api/assets/{}", laptop["id"].as_str().unwrap()),
        "return",
    )
    .await
    .ok();
    hr.wait_for(&noor, "/equipmentCleared", true).await;
}
