//! A new record that looks like a stored one is created with a warning.

use serde_json::{Value, json};
use system_tests::{Api, Person, id};

use crate::support::company::Company;

/// Creates a record, and gives the ids that its answer warns of.
async fn warned_of(api: &Api, collection: &str, body: Value) -> Vec<Value> {
    let answer = api.post(&format!("/api/{collection}"), body).await;
    assert_eq!(answer.status, 201, "{answer:?}");
    let warnings = answer.body["warnings"]
        .as_array()
        .cloned()
        .unwrap_or_default();
    assert!(
        warnings
            .iter()
            .all(|warning| warning["code"] == "possible_duplicate")
    );

    warnings
        .iter()
        .map(|warning| warning["id"].clone())
        .collect()
}

#[tokio::test]
async fn a_create_names_the_stored_record_that_it_looks_like() {
    let company = Company::running().await;
    let hr = &company.hr;
    let recruiter = &company.recruiter;
    let it = &company.it;

    let named = |first: &str, last: &str| {
        json!({
            "firstName": first,
            "lastName": last,
            "email": Person::new_email(),
        })
    };
    let zoe = hr.create("employees", named("Zoë", "Müller")).await;
    assert_eq!(
        warned_of(hr, "employees", named("ZOE", "Muller")).await,
        [id(&zoe)]
    );

    let warned = warned_of(hr, "employees", named("Zoë", "Müller-Lund")).await;
    assert!(warned.is_empty());
    let warned = warned_of(
        &hr.with("x-tenant-id", "2"),
        "employees",
        named("Zoë", "Müller"),
    )
    .await;
    assert!(warned.is_empty());

    let phoned = |first: &str, phone: &str| {
        json!({
            "firstName": first,
            "email": Person::new_email(),
            "phone": phone,
        })
    };
    let lin = recruiter
        .create("candidates", phoned("Lin", "+49 30 5550100"))
        .await;
    assert_eq!(
        warned_of(recruiter, "candidates", phoned("lin", "(030) 555-0100")).await,
        [id(&lin)]
    );

    for other in [
        phoned("Lin", "+49 30 5550101"),
        phoned("Kim", "+49 30 5550100"),
        phoned("Lin", "ask"),
        phoned("Lin", "none"),
    ] {
        assert!(warned_of(recruiter, "candidates", other).await.is_empty());
    }

    let asset = |category: &str, serial: &str| {
        json!({
            "tag": Person::new_email(),
            "name": "Thing",
            "category": category,
            "serial": serial,
        })
    };
    let before_any = it.get("/api/assets/duplicates?category=Laptops").await.ok();
    assert_eq!(
        before_any["warnings"][0]["suggestion"], "Laptop",
        "the starter kit has it"
    );

    let laptop = it.create("assets", asset("Laptop", "00C02XK1")).await;
    assert_eq!(
        warned_of(it, "assets", asset("laptop", "c02xk1")).await,
        [id(&laptop)]
    );

    let asset_request = json!({"employeeId": id(&zoe), "category": "Lap-top"});
    company.settle().await;
    assert_eq!(
        warned_of(it, "asset-requests", asset_request).await,
        [id(&laptop)]
    );
    assert_eq!(
        warned_of(it, "assets", asset("Laptops", "n/a")).await,
        [id(&laptop)]
    );
    let warned = warned_of(it, "assets", asset("Laptop bag", "N/A")).await;
    assert!(warned.is_empty());
}
