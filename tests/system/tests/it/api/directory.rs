//! The staff directory, and what it must not give away.

use futures_util::future::join_all;
use serde_json::{Value, json};
use system_tests::{Api, id, text};

use crate::support::{
    company::Company,
    days::in_days,
    system::new_system,
    tokens::{SECRET, token, with_token},
};

fn as_role(api: &Api, role: &str) -> Api {
    with_token(api, &token(json!({"tenant_id": 1, "roles": [role]})))
}

#[tokio::test]
async fn the_directory_shows_present_staff_and_nothing_that_only_hr_knows_changes_it() {
    let mut system = new_system().await;
    system.set("AUTH_MODE", "jwt").set("JWT_SECRET", SECRET);
    let company = Company::running_on(system).await;

    let hr = as_role(&company.hr, "hr");
    let reader = as_role(&company.hr, "directory");
    let boss = hr
        .create(
            "employees",
            json!({"firstName": "Søren", "lastName": "Zorn", "email": "sz@firm.example"}),
        )
        .await;
    let ada = json!({
        "firstName": "Ada",
        "lastName": "Müller",
        "email": "ada@firm.example",
        "jobTitle": "Engineer",
        "department": "Platform",
        "managerId": id(&boss),
    });
    let ada = hr.create("employees", ada).await;
    let lin = hr
        .create(
            "employees",
            json!({
                "firstName": "Lin",
                "email": "Lin@Home.example",
                "personalEmail": "lin@home.example",
            }),
        )
        .await;
    let queries = [
        "",
        "q=soren",
        "q=MULLER%20platform",
        "q=ada@firm",
        "q=secret",
        "q=home.example",
        "q=E0000",
        "limit=1&total=true",
    ];
    let look = async || {
        join_all(
            queries.map(async |query| reader.get(&format!("/api/directory?{query}")).await.ok()),
        )
        .await
    };

    let before: Vec<Value> = look().await;
    let names = |page: &Value| {
        Vec::from_iter(
            page["items"]
                .as_array()
                .unwrap()
                .iter()
                .map(|one| text(&one["firstName"])),
        )
        .join(" ")
    };
    assert_eq!(
        Vec::from_iter(before.iter().map(names)),
        ["Lin Ada Søren", "Søren", "Ada", "Ada", "", "", "", "Lin"]
    );
    assert_eq!(
        before[2]["items"][0],
        json!({
            "id": id(&ada),
            "firstName": "Ada",
            "lastName": "Müller",
            "email": "ada@firm.example",
            "jobTitle": "Engineer",
            "department": "Platform",
            "managerId": id(&boss),
            "managerName": "Søren Zorn",
        })
    );
    assert_eq!(before[0]["items"][0]["email"], Value::Null);
    assert_eq!(before[7]["total"], 3);

    let joiner = hr
        .create(
            "employees",
            json!({"firstName": "Secret", "employeeNumber": "J", "startDate": in_days(9)}),
        )
        .await;
    hr.act(
        &hr.create(
            "employees",
            json!({"firstName": "Secret", "employeeNumber": "L"}),
        )
        .await,
        "terminate",
    )
    .await
    .ok();
    hr.patch(&lin, json!({"managerId": id(&joiner)})).await.ok();
    hr.patch(
        &ada,
        json!({
            "employeeNumber": "secret",
            "personalEmail": "secret@home.example",
            "customFields": {"Grade": "secret"},
        }),
    )
    .await
    .ok();
    hr.act_with(
        &ada,
        "terminate",
        json!({"lastDay": in_days(30), "reason": "secret"}),
    )
    .await
    .ok();
    hr.act(&boss, "start-leave").await.ok();
    hr.act_with(
        &boss,
        "plans",
        json!({
            "action": "Update",
            "effectiveOn": in_days(5),
            "changes": {"jobTitle": "Secret"},
        }),
    )
    .await
    .ok();
    assert_eq!(look().await, before);

    for filter in [
        "status=Offboarding",
        "asOf=2099-01-01",
        "email=secret@home.example",
        "sort=name",
    ] {
        let answer = reader.get(&format!("/api/directory?{filter}")).await;
        assert_eq!(answer.refusal(), (422, "unknown_field"));
    }

    for path in [
        ada.as_str(),
        "/api/employees/01a2aec0-5936-766b-ae01-c2a1e1db703f",
        "/api/employees?status=Bad",
    ] {
        assert_eq!(reader.get(path).await.refusal(), (403, "forbidden"));
    }
}
