//! Gathering all that the services hold on one person.

use std::collections::BTreeSet;

use anyhow::Result;
use serde_json::{Value, json};

use crate::service::{Service, is_not_found, is_unknown_route};

pub const EMPLOYEES: &str = "employees";
pub const CANDIDATES: &str = "candidates";

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// `None` where the service holds nothing on them. One that lacks the route may hold something all
/// the same.
async fn held_by(service: &Service, collection: &str, id: &str) -> Result<Option<Value>> {
    match service
        .get(&["api", collection, id, "personal-data"], &[])
        .await
    {
        Err(error) if is_not_found(&error) && !is_unknown_route(&error) => Ok(None),
        answer => answer.map(Some),
    }
}

/// The feed links a candidate to their employee only for as long as it keeps the hire.
fn beyond_the_feeds_part(parts: &[Value]) -> BTreeSet<String> {
    let listed = |list: &'static str| {
        parts
            .iter()
            .flat_map(move |part| items(&part["data"][list]))
    };
    let ids = listed("candidates").map(|candidate| &candidate["id"]);
    ids.filter(|id| listed("feed").all(|event| event["data"]["candidateId"] != **id))
        .filter_map(Value::as_str)
        .map(String::from)
        .collect()
}

/// Each service's part. It fails unless every one has answered, so that a part is never taken for
/// the whole. `home` is the service that has their record.
pub async fn gather(
    home: &Service,
    collection: &str,
    id: &str,
    services: &[Service],
) -> Result<Vec<Value>> {
    let mut parts = Vec::new();
    let mut employees = BTreeSet::from_iter((collection == EMPLOYEES).then(|| id.to_owned()));
    if collection == CANDIDATES
        && let Some(data) = held_by(home, collection, id).await?
    {
        let linked = items(&data["applications"])
            .filter_map(|application| application["employeeId"].as_str());
        employees.extend(linked.map(String::from));
        // An employee's part has all the candidates who became them.
        parts.extend(
            employees
                .is_empty()
                .then(|| json!({ "service": home.name, "candidateId": id, "data": data })),
        );
    }
    for employee in &employees {
        for service in services {
            let data = held_by(service, EMPLOYEES, employee).await?;
            parts.push(json!({ "service": service.name, "employeeId": employee, "data": data }));
        }
    }
    for service in services
        .iter()
        .filter(|service| service.name == "integration-service")
    {
        let mut candidates = beyond_the_feeds_part(&parts);
        candidates.extend(employees.is_empty().then(|| id.to_owned()));
        for candidate in candidates {
            let data = held_by(service, CANDIDATES, &candidate).await?;
            parts.push(json!({ "service": service.name, "candidateId": candidate, "data": data }));
        }
    }
    Ok(parts)
}
