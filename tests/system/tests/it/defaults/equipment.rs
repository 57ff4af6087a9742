//! A mistaken check-out or return is taken back, and custodies never overlap.

use serde_json::json;
use system_tests::{ASSET, id, text};

use crate::support::{
    company::Company,
    days::{days_ago, in_days},
    events::staged_events,
    records::{create_person, table},
};

#[tokio::test]
async fn a_mistaken_check_out_is_taken_back_and_its_request_waits_again() {
    let company = Company::running().await;
    let hr = &company.hr;
    let it = &company.it;

    let starter = create_person(hr, "Starter", json!({"startDate": in_days(9)})).await;
    let right_one = company.employee().await;
    let laptop = company.asset_held_by(&starter, "Laptop").await;
    it.act_with(&laptop, "return", json!({"mistake": true}))
        .await
        .ok();
    assert_eq!(company.requests(&starter).await, ["Laptop Pending"]);

    let items = it
        .items(&format!("/api/holdings?employeeId={}", id(&starter)))
        .await;
    assert!(items.is_empty());

    let said = staged_events(
        &company,
        ASSET,
        "event_type IN ('AssetRequested', 'AssetReturned')",
    )
    .await;
    assert_eq!(said.len(), 3);
    assert_eq!(
        said.iter()
            .filter(|event| event["data"]["mistake"] == true)
            .count(),
        1
    );

    it.act_with(
        &laptop,
        "assign",
        json!({"employeeId": id(&right_one), "assignedOn": days_ago(7)}),
    )
    .await
    .ok();
    assert_eq!(
        it.column(&format!("{laptop}/history"), "employeeId").await,
        [id(&right_one)]
    );

    // An earlier custody of the same asset did meet a request.
    it.act_with(&laptop, "transfer", json!({"employeeId": id(&starter)}))
        .await
        .ok();
    let request = format!(
        "/api/asset-requests/{}",
        text(&it.column("/api/asset-requests", "id").await[0])
    );
    assert_eq!(
        it.act(&request, "reopen").await.refusal(),
        (409, "asset_held")
    );

    it.act(&laptop, "return").await.ok();
    it.act_with(&laptop, "assign", json!({"employeeId": id(&starter)}))
        .await
        .ok();
    it.act_with(&laptop, "return", json!({"mistake": true}))
        .await
        .ok();
    assert_eq!(company.requests(&starter).await, ["Laptop Fulfilled"]);

    for step in ["reopen", "reject", "reopen"] {
        it.act(&request, step).await.ok();
    }
    assert_eq!(company.requests(&starter).await, ["Laptop Pending"]);

    // Nothing waits for a leaver, until they are reinstated.
    it.act_with(&laptop, "assign", json!({"employeeId": id(&starter)}))
        .await
        .ok();
    hr.act(&starter, "terminate").await.ok();
    company.settle().await;
    it.act_with(&laptop, "return", json!({"mistake": true}))
        .await
        .ok();
    assert_eq!(
        it.act(&request, "reopen").await.refusal(),
        (409, "employee_terminated")
    );

    hr.wait_for(&starter, "/equipmentCleared", true).await;
    hr.act(&starter, "reinstate").await.ok();
    company.settle().await;
    assert_eq!(
        company.requests(&starter).await,
        ["Laptop Pending", "Laptop Rejected"]
    );
}

#[tokio::test]
async fn custodies_never_overlap_and_their_days_can_be_corrected() {
    let company = Company::running().await;
    let it = &company.it;

    let ada = company.employee().await;
    let bo = create_person(&company.hr, "Bo", json!({"employeeNumber": "7"})).await;
    company.settle().await;
    let laptop = it
        .create(
            "assets",
            json!({"tag": "T1", "name": "Thing", "category": "Laptop"}),
        )
        .await;
    let assign = async |holder: &str, days| {
        it.act_with(
            &laptop,
            "assign",
            json!({"employeeId": id(holder), "assignedOn": days_ago(days)}),
        )
        .await
    };
    assign(&ada, 90).await.ok();

    for day in [days_ago(91), in_days(1)] {
        let answer = it
            .act_with(&laptop, "return", json!({"returnedOn": day}))
            .await;
        assert_eq!(answer.status, 422);
    }

    it.act_with(&laptop, "return", json!({"returnedOn": days_ago(30)}))
        .await
        .ok();
    assert_eq!(assign(&bo, 31).await.refusal(), (422, "dates_out_of_order"));
    let stale = it
        .upload(
            "/api/assets/import",
            format!("tag,holder,assignedOn\nT1,7,{}\n", days_ago(31)),
        )
        .await;
    assert!(
        stale.status == 422 && stale.body.to_string().contains(&days_ago(30)),
        "{stale:?}"
    );

    assign(&bo, 30).await.ok();
    it.act(&laptop, "return").await.ok();
    let refused = assign(&ada, 10).await;
    assert!(
        refused.status == 422 && text(&refused.body["detail"]).contains("correct that custody"),
        "{refused:?}"
    );

    let history = format!("{laptop}/history");
    let versions = it.column(&history, "version").await;
    let correct = async |index: usize, field: &str, days| {
        let body = json!({"custodyVersion": versions[index], field: days_ago(days)});
        it.act_with(&laptop, "correct-custody", body).await.status
    };
    assert_eq!(correct(0, "endedOn", 29).await, 422);
    assert_eq!(correct(1, "assignedOn", 31).await, 422);
    assert_eq!(correct(1, "endedOn", 31).await, 422);
    assert_eq!(correct(1, "endedOn", 10).await, 200);

    assign(&ada, 10).await.ok();
    let days = json!([
        [days_ago(90), days_ago(30)],
        [days_ago(30), days_ago(10)],
        [days_ago(10), null]
    ]);
    assert_eq!(table(it, &history, &["assignedOn", "endedOn"]).await, days);
}

#[tokio::test]
async fn a_mistaken_return_is_taken_back_and_a_leavers_clearance_with_it() {
    let company = Company::running().await;
    let hr = &company.hr;
    let it = &company.it;

    let leaver = company.employee().await;
    let other = company.employee().await;
    let laptop = company.asset_held_by(&leaver, "Laptop").await;
    let answer = it.act(&company.asset("Phone").await, "undo-return").await;
    assert_eq!(answer.refusal(), (409, "illegal_transition"));

    hr.act(&leaver, "terminate").await.ok();
    company.settle().await;
    it.act_with(&laptop, "transfer", json!({"employeeId": id(&other)}))
        .await
        .ok();
    hr.wait_for(&leaver, "/equipmentCleared", true).await;
    assert_eq!(
        it.act(&laptop, "undo-return").await.refusal(),
        (409, "illegal_transition")
    );

    it.act_with(&laptop, "return", json!({"mistake": true}))
        .await
        .ok();
    let held_again = it.act(&laptop, "undo-return").await.ok();
    assert_eq!(held_again["holderId"], id(&leaver));
    assert_eq!(held_again["dueOn"], in_days(0));

    hr.wait_for(&leaver, "/equipmentCleared", false).await;
    it.act(&laptop, "return").await.ok();
    hr.wait_for(&leaver, "/equipmentCleared", true).await;
}
