//! Every documented route checks the token, the role and the tenant.

use std::collections::BTreeSet;

use futures_util::future::join_all;
use reqwest::Method;
use serde_json::{Value, json};
use system_tests::{Answer, Api, INTEGRATION, Person, accepted, every_service, id, listed, text};
use uuid::Uuid;

use crate::support::{
    company::Company,
    records::held_hire_path,
    system::integrated_system,
    tokens::{SECRET, token, with_token},
};

fn all_roles() -> BTreeSet<&'static str> {
    every_service()
        .flat_map(|listed| listed.roles)
        .copied()
        .chain(["operator", "privacy", "directory"])
        .collect()
}

/// Only the role that changes these reads them.
const PRIVATE_LISTS: [&str; 3] = ["/api/plans", "/api/held-hires", "/api/webhooks"];

/// The roles that may call a route. The first of a service's roles is the one that may write.
fn allowed(service: usize, method: &str, path: &str) -> &'static [&'static str] {
    let is_for_privacy = ["/erase", "/erasure", "/personal-data"]
        .iter()
        .any(|end| path.ends_with(end));
    let is_private = PRIVATE_LISTS.iter().any(|list| path.starts_with(list));
    match method {
        _ if path.starts_with("/diagnostics") => &["operator"],
        _ if is_for_privacy => &["privacy"],
        "get" if path == "/api/directory" => &["hr", "it", "viewer", "directory"],
        "get" if !is_private => listed(service).roles,
        _ => &listed(service).roles[..1],
    }
}

/// Sends an operation's own example.
async fn call(api: &Api, method: &str, path: &str, operation: &Value) -> Answer {
    let method = Method::from_bytes(method.to_uppercase().as_bytes()).unwrap();
    let request = api.request(method, path);
    let content = operation["requestBody"]["content"].as_object();
    let request = match content.and_then(|content| content.iter().next()) {
        Some((kind, media)) if kind == "text/csv" => request
            .header("content-type", kind)
            .body(text(&media["example"]).to_owned()),
        Some((_, media)) => request.json(&media["example"]),
        None => request,
    };
    Api::send(request).await
}

/// A route's path, with this id for each of its parameters.
fn path_with_id(template: &str, id: &str) -> String {
    let segments = template.split('/').map(|segment| {
        if segment.starts_with('{') {
            id
        } else {
            segment
        }
    });
    segments.collect::<Vec<_>>().join("/")
}

/// The path of the one record of a collection, among those that [`records`] made.
fn record_in<'a>(records: &'a [String], collection: &str) -> &'a str {
    let prefix = format!("/api/{collection}/");
    records
        .iter()
        .find(|path| path.starts_with(&prefix))
        .unwrap()
}

/// One record of each kind, in the tenant of these clients.
async fn records(company: &Company, clients: &[Api]) -> Vec<String> {
    let [hr, recruiter, it] = clients.first_chunk().unwrap();
    let employee = hr.create("employees", Person::body()).await;
    let application = accepted(recruiter, "a@example.org", "2030-01-01").await;
    let pair = recruiter.get(&application).await.ok();
    let leave = json!({"action": "StartLeave", "effectiveOn": "2099-01-01"});
    let plan = hr
        .create(&format!("employees/{}/plans", id(&employee)), leave)
        .await;
    hr.create(
        "employees",
        json!({
            "firstName": "Ada",
            "lastName": "Tanaka",
            "personalEmail": "family@example.org",
            "employeeNumber": "7",
        }),
    )
    .await;

    let relatives_hire = accepted(recruiter, "family@example.org", "2030-01-01").await;
    recruiter.act(&relatives_hire, "hire").await.ok();
    company.settle().await;
    vec![
        it.create(
            "asset-requests",
            json!({"employeeId": id(&employee), "category": "Phone"}),
        )
        .await,
        it.create(
            "assets",
            json!({"tag": "T", "name": "Thing", "category": "Phone"}),
        )
        .await,
        format!("/api/openings/{}", text(&pair["openingId"])),
        format!("/api/candidates/{}", text(&pair["candidateId"])),
        application,
        employee,
        plan,
        clients[INTEGRATION]
            .create("webhooks", json!({"url": "http://127.0.0.1:1/"}))
            .await,
        held_hire_path(&relatives_hire),
    ]
}

async fn company_with_tokens() -> Company {
    let mut system = integrated_system().await;
    // The example's URL is not this test's to call.
    system
        .set("WEBHOOKS_ENABLED", "false")
        .set("AUTH_MODE", "jwt")
        .set("JWT_SECRET", SECRET);
    Company::running_on(system).await
}

/// A client of each service, with every role in this tenant. Its `x-tenant-id` must not count.
fn of_tenant(company: &Company, tenant: i64) -> Vec<Api> {
    let token = token(json!({"tenant_id": tenant, "roles": all_roles()}));
    company
        .apis()
        .into_iter()
        .map(|api| with_token(api, &token).with("x-tenant-id", "1"))
        .collect()
}

/// One method of one path in a service's OpenAPI document.
struct Route<'a> {
    service: usize,
    method: &'a str,
    template: &'a str,
    operation: &'a Value,

    /// An id that no record has.
    unknown_id: String,
}

impl<'a> Route<'a> {
    fn new(service: usize, method: &'a str, template: &'a str, operation: &'a Value) -> Self {
        Self {
            service,
            method,
            template,
            operation,
            unknown_id: Uuid::now_v7().to_string(),
        }
    }

    fn name(&self) -> String {
        format!("{} {}", self.method, self.template)
    }

    async fn check_token_and_roles(&self, api: &Api) {
        let route = self.name();
        let path = path_with_id(self.template, &self.unknown_id);
        let status_for =
            async |api: &Api| call(api, self.method, &path, self.operation).await.status;

        let roles = allowed(self.service, self.method, self.template);
        assert_eq!(self.operation["x-roles"], json!(roles), "{route}");
        assert_eq!(status_for(api).await, 401, "{route}");

        for role in all_roles() {
            let caller = with_token(api, &token(json!({"tenant_id": 3, "roles": [role]})));
            let status = status_for(&caller).await;
            assert!(
                status < 500 && status != 401 && (status == 403) != roles.contains(&role),
                "{route} as {role}: {status}"
            );
        }

        let without_tenant = with_token(api, &token(json!({"roles": all_roles()})));
        let status = status_for(&without_tenant).await;
        assert_eq!(
            status == 403,
            self.template.starts_with("/api"),
            "{route} with no tenant"
        );
    }

    /// A `stranger` from another tenant neither reaches nor sees the `records` of the `owners`.
    async fn check_tenant(&self, records: &[String], owners: &[Api], stranger: &Api) {
        let route = self.name();
        let template = self.template;
        let is_about = |record: &&String| template.starts_with(&record.replace(id(record), "{"));

        if let Some(record) = records.iter().find(is_about) {
            let path =
                path_with_id(template, &self.unknown_id).replacen(&self.unknown_id, id(record), 1);
            let answer = call(stranger, self.method, &path, self.operation).await;
            assert_eq!(answer.status, 404, "{route}");

            let found = join_all(owners.iter().map(|owner| owner.get(record))).await;
            assert!(found.iter().any(|answer| answer.status == 200), "{route}");
        } else if template.starts_with("/api") && self.method == "get" {
            let seen = stranger.get(template).await.ok().to_string();
            assert!(!seen.contains("Ada") && !seen.contains("Thing"), "{route}");
            assert!(
                !records.iter().any(|record| seen.contains(id(record))),
                "{route}"
            );
        } else {
            assert!(
                !(template.starts_with("/api") && template.contains('{')),
                "{route} has no record to try"
            );
        }
    }
}

async fn check_whoami(api: &Api) {
    let caller = with_token(api, &token(json!({"tenant_id": 3, "roles": ["it"]})));
    let shown = caller.get("/whoami").await.ok();
    let expected = json!({
        "userId": "someone",
        "tenantId": 3,
        "roles": ["it"],
        "warnings": [],
        "today": text(&shown["today"]),
    });
    assert_eq!(api.get("/whoami").await.status, 401);
    assert_eq!(shown, expected);
}

#[tokio::test]
async fn every_documented_route_checks_token_role_and_tenant() {
    let company = company_with_tokens().await;
    let owners = of_tenant(&company, 1);
    let strangers = of_tenant(&company, 2);
    let records = records(&company, &owners).await;

    let mut walked = 0;
    for (service, api) in company.apis().into_iter().enumerate() {
        let document = api.get("/openapi.json").await.ok();
        for (template, item) in document["paths"].as_object().unwrap() {
            for (method, operation) in item.as_object().unwrap() {
                match template.as_str() {
                    "/health/live" | "/health/ready" | "/metrics" => {
                        assert_eq!(api.get(template).await.status, 200);
                    }
                    "/whoami" => check_whoami(api).await,
                    _ => {
                        let route = Route::new(service, method, template, operation);
                        route.check_token_and_roles(api).await;
                        route
                            .check_tenant(&records, &owners, &strangers[service])
                            .await;
                        walked += 1;
                    }
                }
            }
        }
    }
    assert!(walked > 100, "{walked}");
}

#[tokio::test]
async fn one_tenant_cannot_refer_to_anothers_records() {
    let company = company_with_tokens().await;
    let theirs = records(&company, &of_tenant(&company, 1)).await;
    let clients = of_tenant(&company, 2);
    let own = records(&company, &clients).await;
    let [hr, recruiter, it] = clients.first_chunk().unwrap();

    let own_employee = record_in(&own, "employees");
    let own_asset = record_in(&own, "assets");
    let own_opening = id(record_in(&own, "openings"));
    let own_candidate = id(record_in(&own, "candidates"));
    let their_employee = record_in(&theirs, "employees");
    let their_request = id(record_in(&theirs, "asset-requests"));
    let their_opening = id(record_in(&theirs, "openings"));
    let their_candidate = id(record_in(&theirs, "candidates"));

    for answer in [
        hr.patch(own_employee, json!({"managerId": id(their_employee)}))
            .await,
        hr.act_with(
            own_employee,
            "terminate",
            json!({"successorId": id(their_employee)}),
        )
        .await,
        hr.act_with(
            own_employee,
            "plans",
            json!({
                "action": "Update",
                "effectiveOn": "2099-01-01",
                "changes": {"managerId": id(their_employee)},
            }),
        )
        .await,
        recruiter
            .post(
                "/api/applications",
                json!({"openingId": their_opening, "candidateId": own_candidate}),
            )
            .await,
        recruiter
            .post(
                "/api/applications",
                json!({"openingId": own_opening, "candidateId": their_candidate}),
            )
            .await,
        it.act_with(
            own_asset,
            "assign",
            json!({"employeeId": id(their_employee)}),
        )
        .await,
        it.act_with(
            own_asset,
            "assign",
            json!({"employeeId": id(own_employee), "requestId": their_request}),
        )
        .await,
        it.post(
            "/api/asset-requests",
            json!({"employeeId": id(their_employee), "category": "Phone"}),
        )
        .await,
    ] {
        assert!(
            answer.status == 422 && answer.refusal().1.starts_with("unknown_"),
            "{answer:?}"
        );
    }

    recruiter
        .act_with(
            record_in(&own, "applications"),
            "hire",
            json!({"employeeId": id(their_employee)}),
        )
        .await
        .ok();
    company.settle().await;
    assert_eq!(hr.items("/api/employees").await.len(), 3);
    assert_eq!(
        of_tenant(&company, 1)[0].get(their_employee).await.ok()["version"],
        1
    );
}
