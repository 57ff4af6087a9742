//! A candidate's own address stays private after the hire.

use serde_json::json;
use system_tests::{EMPLOYEE, accepted, employee_of};

use crate::support::{
    company::Company,
    days::in_days,
    events::staged_events,
    records::fields,
    system::integrated_system,
    tokens::{SECRET, token, with_token},
};

#[tokio::test]
async fn a_candidates_own_address_is_seen_and_searched_only_by_hr_and_privacy() {
    let mut system = integrated_system().await;
    system.set("AUTH_MODE", "jwt").set("JWT_SECRET", SECRET);
    let company = Company::running_on(system).await;

    let with_roles =
        |api, roles: &[&str]| with_token(api, &token(json!({"tenant_id": 1, "roles": roles})));
    let hr = with_roles(&company.hr, &["hr"]);
    let recruiter = with_roles(&company.recruiter, &["recruiter"]);
    let application = accepted(&recruiter, "hidden@example.org", &in_days(0)).await;
    recruiter.act(&application, "hire").await.ok();
    let employee = employee_of(&recruiter, &application).await;
    assert_eq!(
        fields(&hr, &employee, &["email", "personalEmail"]).await,
        json!([null, "hidden@example.org"])
    );

    hr.patch(&employee, json!({"personalEmail": "hidden@example.net"}))
        .await
        .ok();
    company.settle().await;
    assert!(
        !json!(staged_events(&company, EMPLOYEE, "true").await)
            .to_string()
            .contains("hidden")
    );

    let history = format!("{employee}/history");
    let as_of = format!("/api/employees?asOf={}", in_days(0));
    for (roles, may_see) in [
        (&["hr"][..], true),
        (&["viewer", "privacy"], true),
        (&["viewer"], false),
        (&["it"], false),
    ] {
        let reader = with_roles(&company.hr, roles);
        for path in [
            &employee,
            &history,
            &as_of,
            "/api/employees",
            "/api/employees/export",
        ] {
            assert_eq!(
                reader.get(path).await.ok().to_string().contains("hidden"),
                may_see,
                "{roles:?} at {path}"
            );
        }

        assert_eq!(
            reader.items("/api/employees?q=hidden").await.len(),
            usize::from(may_see),
            "{roles:?}"
        );

        let found = reader
            .get("/api/employees?personalEmail=Hidden@example.net")
            .await;
        assert_eq!(found.status, if may_see { 200 } else { 403 });
        assert_eq!(found.body["items"][0].is_object(), may_see);

        for path in [
            "/api/employees?email=hidden@example.net",
            "/api/directory?q=hidden",
        ] {
            assert!(reader.items(path).await.is_empty(), "{path}");
        }

        let feed = with_roles(company.integration(), roles)
            .get("/api/events")
            .await
            .ok();
        assert!(
            feed.to_string().contains("EmployeeCreated") && !feed.to_string().contains("hidden")
        );
    }
}
