use std::collections::BTreeSet;

use reqwest::Method;
use serde_json::{Value, json};
use system_tests::{Answer, Api, INTEGRATION, Person, every_service, listed, text};

use crate::{
    company::{Company, SECRET, accepted, bearing, id, integrated_system, token},
    defaults::held,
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

fn allowed(service: usize, method: &str, path: &str) -> &'static [&'static str] {
    match method {
        _ if path.starts_with("/diagnostics") => &["operator"],
        _ if ["/erase", "/erasure", "/personal-data"]
            .iter()
            .any(|end| path.ends_with(end)) =>
        {
            &["privacy"]
        }
        "get" if path == "/api/directory" => &["hr", "it", "viewer", "directory"],
        "get" if !PRIVATE_LISTS.iter().any(|list| path.starts_with(list)) => listed(service).roles,
        _ => &listed(service).roles[..1],
    }
}

/// Sends an operation's own example.
async fn call(api: &Api, method: &str, path: &str, operation: &Value) -> Answer {
    let request = api.request(
        Method::from_bytes(method.to_uppercase().as_bytes()).unwrap(),
        path,
    );
    Api::send(
        match operation["requestBody"]["content"]
            .as_object()
            .and_then(|content| content.iter().next())
        {
            Some((kind, media)) if kind == "text/csv" => request
                .header("content-type", kind)
                .body(text(&media["example"]).to_owned()),
            Some((_, media)) => request.json(&media["example"]),
            None => request,
        },
    )
    .await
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
        json!({"firstName": "Ada", "lastName": "Tanaka", "personalEmail": "family@example.org", "employeeNumber": "7"}),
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
        held(&relatives_hire),
    ]
}

async fn company_with_tokens() -> Company {
    let mut system = integrated_system().await;
    // The example's URL is not this test's to call.
    system
        .set("WEBHOOKS_ENABLED", "false")
        .set("AUTH_MODE", "jwt")
        .set("JWT_SECRET", SECRET);
    Company::on(system).await
}

fn of_tenant(company: &Company, tenant: i64) -> Vec<Api> {
    let token = token(json!({"tenant_id": tenant, "roles": all_roles()}));
    company
        .apis()
        .into_iter()
        .map(|api| bearing(api, &token).with("x-tenant-id", "1"))
        .collect()
}

#[tokio::test]
async fn every_documented_route_checks_token_role_and_tenant() {
    let company = company_with_tokens().await;
    let owners = of_tenant(&company, 1);
    let strangers = of_tenant(&company, 2);
    let records = records(&company, &owners).await;
    let mut walked = 0;
    for (service, api) in company.apis().into_iter().enumerate() {
        for (template, item) in api.get("/openapi.json").await.ok()["paths"]
            .as_object()
            .unwrap()
        {
            for (method, operation) in item.as_object().unwrap() {
                let route = format!("{method} {template}");
                let record = records
                    .iter()
                    .find(|record| template.starts_with(&record.replace(id(record), "{")));
                let anything = uuid::Uuid::now_v7().to_string();
                let nowhere = template
                    .split('/')
                    .map(|part| {
                        if part.starts_with('{') {
                            &anything
                        } else {
                            part
                        }
                    })
                    .collect::<Vec<_>>()
                    .join("/");
                if ["/health/live", "/health/ready", "/metrics"].contains(&template.as_str()) {
                    assert_eq!(api.get(template).await.status, 200);
                    continue;
                }
                if template == "/whoami" {
                    let caller = bearing(api, &token(json!({"tenant_id": 3, "roles": ["it"]})));
                    let shown = caller.get(template).await.ok();
                    let today = text(&shown["today"]);
                    let seen = json!({"userId": "someone", "tenantId": 3, "roles": ["it"], "warnings": [], "today": today});
                    assert_eq!((api.get(template).await.status, &shown), (401, &seen));
                    continue;
                }
                let roles = allowed(service, method, template);
                assert_eq!(operation["x-roles"], json!(roles), "{route}");
                assert_eq!(
                    call(api, method, &nowhere, operation).await.status,
                    401,
                    "{route}"
                );
                for role in all_roles() {
                    let status = call(
                        &bearing(api, &token(json!({"tenant_id": 3, "roles": [role]}))),
                        method,
                        &nowhere,
                        operation,
                    )
                    .await
                    .status;
                    assert!(
                        status < 500 && status != 401 && (status == 403) != roles.contains(&role),
                        "{route} as {role}: {status}"
                    );
                }
                let status = call(
                    &bearing(api, &token(json!({"roles": all_roles()}))),
                    method,
                    &nowhere,
                    operation,
                )
                .await
                .status;
                assert_eq!(
                    status == 403,
                    template.starts_with("/api"),
                    "{route} with no tenant"
                );

                if let Some(record) = record {
                    let path = nowhere.replacen(&anything, id(record), 1);
                    assert_eq!(
                        call(&strangers[service], method, &path, operation)
                            .await
                            .status,
                        404,
                        "{route}"
                    );
                    let found = futures_util::future::join_all(
                        owners.iter().map(|owner| owner.get(record)),
                    )
                    .await;
                    assert!(found.iter().any(|answer| answer.status == 200), "{route}");
                } else if template.starts_with("/api") && method == "get" {
                    let seen = strangers[service].get(template).await.ok().to_string();
                    assert!(
                        !seen.contains("Ada")
                            && !seen.contains("Thing")
                            && !records.iter().any(|record| seen.contains(id(record))),
                        "{route}"
                    );
                } else {
                    assert!(
                        !(template.starts_with("/api") && template.contains('{')),
                        "{route} has no record to try"
                    );
                }
                walked += 1;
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
    for answer in [
        hr.patch(&own[5], json!({"managerId": id(&theirs[5])})).await,
        hr.act_with(&own[5], "terminate", json!({"successorId": id(&theirs[5])})).await,
        hr.act_with(
            &own[5],
            "plans",
            json!({"action": "Update", "effectiveOn": "2099-01-01", "changes": {"managerId": id(&theirs[5])}}),
        )
        .await,
        recruiter.post("/api/applications", json!({"openingId": id(&theirs[2]), "candidateId": id(&own[3])})).await,
        recruiter.post("/api/applications", json!({"openingId": id(&own[2]), "candidateId": id(&theirs[3])})).await,
        it.act_with(&own[1], "assign", json!({"employeeId": id(&theirs[5])})).await,
        it.act_with(&own[1], "assign", json!({"employeeId": id(&own[5]), "requestId": id(&theirs[0])})).await,
        it.post("/api/asset-requests", json!({"employeeId": id(&theirs[5]), "category": "Phone"})).await,
    ] {
        assert!(answer.status == 422 && answer.refusal().1.starts_with("unknown_"), "{answer:?}");
    }
    recruiter
        .act_with(&own[4], "hire", json!({"employeeId": id(&theirs[5])}))
        .await
        .ok();
    company.settle().await;
    assert_eq!(hr.items("/api/employees").await.len(), 3);
    assert_eq!(
        of_tenant(&company, 1)[0].get(&theirs[5]).await.ok()["version"],
        1
    );
}
