//! Sample data lives in a tenant of its own, and only it can be removed.

use serde_json::json;
use system_tests::Person;

use crate::support::{
    company::Company,
    system::new_system,
    tokens::{SECRET, token, with_token},
};

#[tokio::test]
async fn sample_data_is_reached_only_by_its_own_tenant_and_only_it_can_be_removed() {
    let mut system = new_system().await;
    system.set("AUTH_MODE", "jwt").set("JWT_SECRET", SECRET);
    let company = Company::running_on(system).await;

    let hr_of = |tenant: i64| {
        with_token(
            &company.hr,
            &token(json!({"tenant_id": tenant, "roles": ["hr"]})),
        )
    };
    let own = hr_of(1);
    let sample = hr_of(1).with("x-sample-data", "true");
    let real = own.create("employees", Person::body()).await;
    let made_up = sample.create("employees", Person::body()).await;
    assert_eq!(own.get(&made_up).await.status, 404);
    assert_eq!(sample.get(&real).await.status, 404);
    let answer = hr_of(2).with("x-sample-data", "true").get(&made_up).await;
    assert_eq!(answer.status, 404);

    let sample_tenant = sample.get("/whoami").await.ok()["tenantId"]
        .as_i64()
        .unwrap();
    assert_eq!(hr_of(sample_tenant).get(&made_up).await.status, 401);
    let answer = own
        .with("x-sample-data", "yes")
        .post("/api/employees", Person::body())
        .await;
    assert_eq!(answer.status, 400);

    assert_eq!(
        own.delete("/api/sample-data").await.refusal(),
        (409, "not_sample_data")
    );
    sample.delete("/api/sample-data").await.ok();
    assert_eq!(own.get(&real).await.status, 200);
    assert_eq!(sample.get(&made_up).await.status, 404);
}
