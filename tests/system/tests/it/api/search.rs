//! Names are found and sorted by their plain spellings, lists give totals, and custom fields merge.

use serde_json::{Map, Value, json};
use system_tests::{ASSET, EMPLOYEE, SERVICES, id};

use crate::support::{
    company::Company,
    events::staged_events,
    records::create_person,
    system::new_system,
    tokens::{SECRET, token, with_token},
};

#[tokio::test]
async fn names_are_found_and_sorted_by_their_plain_spellings() {
    let company = Company::running().await;
    let hr = &company.hr;
    let it = &company.it;

    let names = [
        ("Søren", "Vik"),
        ("Łucja", "Bąk"),
        ("Işıl", "Yılmaz"),
        ("Sean", "O’Dea"),
        ("Jörg", "Aßmann"),
        ("Al", "bak a"),
    ];
    for (number, (first, last)) in names.into_iter().enumerate() {
        let details = json!({
            "lastName": last,
            "employeeNumber": format!("N-{number}"),
            "department": "Économie",
        });
        let employee = create_person(hr, first, details).await;
        company.settle().await;
        let asset = it
            .create(
                "assets",
                json!({"tag": format!("T{number}"), "name": "Thing", "category": "Phone"}),
            )
            .await;
        it.act_with(&asset, "assign", json!({"employeeId": id(&employee)}))
            .await
            .ok();
    }

    let searches = [
        ("soren", 0),
        ("SØREN", 0),
        ("lucja bak", 1),
        ("YILMAZ", 2),
        ("isil", 2),
        ("O'Dea", 3),
        ("assmann", 4),
        ("n-5", 5),
    ];

    for (words, index) in searches {
        let first_names = hr
            .column(&format!("/api/employees?q={words}"), "firstName")
            .await;
        assert_eq!(first_names, [names[index].0], "{words}");
        let tags = it
            .column(&format!("/api/assets?q=phone {words}"), "tag")
            .await;
        assert_eq!(tags, [format!("T{index}")], "{words}");
    }

    assert_eq!(hr.items("/api/employees?q=%25").await.len(), 0);
    assert_eq!(
        hr.items("/api/employees?department=éCONOMIE").await.len(),
        6
    );

    let mut sorted = Vec::new();
    let mut after = Some(String::new());
    while let Some(cursor) = after {
        let page = hr
            .get(&format!(
                "/api/employees?sort=name&limit=2&total=true{cursor}"
            ))
            .await
            .ok();
        assert_eq!(page["total"], 6);

        sorted.extend(
            page["items"]
                .as_array()
                .unwrap()
                .iter()
                .map(|item| item["firstName"].clone()),
        );
        after = page["nextCursor"]
            .as_str()
            .map(|cursor| format!("&cursor={cursor}"));
    }

    assert_eq!(sorted, ["Jörg", "Łucja", "Al", "Sean", "Søren", "Işıl"]);
    let answer = hr.get("/api/employees?sort=name&cursor=nonsense").await;
    assert_eq!(answer.status, 400);
}

#[tokio::test]
async fn every_list_gives_its_total_when_asked() {
    let company = Company::running().await;
    let employee = company.hire("grace@example.org", json!({})).await;
    company.hire("lin@example.org", json!({})).await;
    let asset = company.asset_held_by(&employee, "Laptop").await;
    let application = company
        .recruiter
        .column("/api/applications", "id")
        .await
        .remove(0);
    company.settle().await;
    let mut lists = 0;

    for (api, record) in
        company
            .apis()
            .into_iter()
            .zip([id(&employee), application.as_str().unwrap(), id(&asset)])
    {
        for (path, item) in api.get("/openapi.json").await.ok()["paths"]
            .as_object()
            .unwrap()
        {
            if item["get"].to_string().contains("/parameters/limit")
                && !path.contains("/rewinds/")
                && !path.contains("/held-hires/")
            {
                let path = path.replace("{id}", record);
                let whole = api.get(&path).await.ok();
                assert_eq!(whole.get("total"), None, "{path}");
                let total =
                    api.get(&format!("{path}?limit=1&total=true")).await.ok()["total"].take();
                assert_eq!(total, whole["items"].as_array().unwrap().len(), "{path}");
                lists += 1;
            }
        }
    }
    assert!(lists > 7 * SERVICES.len(), "{lists}");
}

#[tokio::test]
async fn custom_fields_merge_stay_out_of_events_and_an_employees_are_for_hr_alone() {
    let mut system = new_system().await;
    system.set("AUTH_MODE", "jwt").set("JWT_SECRET", SECRET);
    let company = Company::running_on(system).await;

    let as_role =
        |api, role: &str| with_token(api, &token(json!({"tenant_id": 1, "roles": [role]})));
    let hr = as_role(&company.hr, "hr");
    let it = as_role(&company.it, "it");
    let viewer = as_role(&company.hr, "viewer");
    let first = json!({"Shirt": "private M", "Desk": "4"});
    let employee = create_person(&hr, "Ada", json!({"customFields": first})).await;
    let asset = it
        .create(
            "assets",
            json!({"tag": "T", "name": "N", "category": "C", "customFields": first}),
        )
        .await;

    for (api, record, service) in [(&hr, &employee, EMPLOYEE), (&it, &asset, ASSET)] {
        let merged = api
            .patch(
                record,
                json!({"customFields": {"Desk": null, "Floor": "2"}}),
            )
            .await
            .ok();
        assert_eq!(
            merged["customFields"],
            json!({"Shirt": "private M", "Floor": "2"})
        );

        let many = |count: usize| -> Map<_, Value> {
            (0..count).map(|n| (n.to_string(), json!("x"))).collect()
        };
        let answer = api.patch(record, json!({"customFields": many(49)})).await;
        assert_eq!(answer.status, 422);
        let answer = api.patch(record, json!({"customFields": {"Age": 4}})).await;
        assert_eq!(answer.status, 422);

        api.patch(record, json!({"customFields": many(48)}))
            .await
            .ok();
        assert!(
            !json!(staged_events(&company, service, "true").await)
                .to_string()
                .contains("private")
        );
    }

    for path in [
        employee.clone(),
        format!("{employee}/history"),
        "/api/employees".to_owned(),
    ] {
        let seen =
            [hr.get(&path).await.ok(), viewer.get(&path).await.ok()].map(|body| body.to_string());
        assert_eq!(
            seen.map(|body| body.contains("private")),
            [true, false],
            "{path}"
        );
    }

    let body = hr
        .patch(&employee, json!({"customFields": null}))
        .await
        .ok();
    assert_eq!(body["customFields"], json!({}));
}
