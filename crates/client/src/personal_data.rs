//! Gathers all that the services hold on one person.
//!
//! A person may be a candidate, an employee or both, and each service knows them by one of those
//! ids. So the search has three steps:
//!
//! 1. For a candidate, their applications name the employees that they became.
//! 2. Every service is asked about each of those employees. Recruitment's answer includes all the
//!    candidates who became that employee.
//! 3. The feed is asked about the candidates that its answers in step 2 do not cover.
//!
//! The answers stay untyped JSON. They are handed to the person, and must lose no field.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::{
    error::{Error, ErrorKind},
    service::Service,
};

pub const EMPLOYEES: &str = "employees";
pub const CANDIDATES: &str = "candidates";

const FEED_SERVICE: &str = "integration-service";

/// Each service's part. It fails unless every one has answered, so that a part is never taken for
/// the whole. `home` is the service that has the person's record.
pub async fn collect(
    home: &Service,
    collection: &str,
    id: &str,
    services: &[Service],
) -> Result<Vec<Value>, Error> {
    let mut parts = Vec::new();
    let mut employees = BTreeSet::new();
    if collection == EMPLOYEES {
        employees.insert(id.to_owned());
    }
    if collection == CANDIDATES
        && let Some(data) = held_by(home, CANDIDATES, id).await?
    {
        let hired_as = items(&data["applications"])
            .filter_map(|application| application["employeeId"].as_str());
        employees.extend(hired_as.map(String::from));
        if employees.is_empty() {
            parts.push(json!({ "service": home.name, "candidateId": id, "data": data }));
        }
    }

    for employee in &employees {
        for service in services {
            let data = held_by(service, EMPLOYEES, employee).await?;
            parts.push(json!({ "service": service.name, "employeeId": employee, "data": data }));
        }
    }

    for feed in services
        .iter()
        .filter(|service| service.name == FEED_SERVICE)
    {
        let mut candidates = candidates_not_in_feed(&parts);
        if employees.is_empty() {
            candidates.insert(id.to_owned());
        }
        for candidate in candidates {
            let data = held_by(feed, CANDIDATES, &candidate).await?;
            parts.push(json!({ "service": feed.name, "candidateId": candidate, "data": data }));
        }
    }
    Ok(parts)
}

/// `None` if the service holds nothing on the person. A service that lacks the route may hold
/// something all the same, so that is an error.
async fn held_by(service: &Service, collection: &str, id: &str) -> Result<Option<Value>, Error> {
    let path = ["api", collection, id, "personal-data"];
    match service.get_json(&path).await {
        Ok(data) => Ok(Some(data)),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => Err(error),
    }
}

/// The feed links a candidate to their employee only for as long as it keeps the hire's event.
fn candidates_not_in_feed(parts: &[Value]) -> BTreeSet<String> {
    let entries_of = |list: &'static str| {
        parts
            .iter()
            .flat_map(move |part| items(&part["data"][list]))
    };
    let is_in_feed = |id: &str| entries_of("feed").any(|event| event["data"]["candidateId"] == id);

    entries_of("candidates")
        .filter_map(|candidate| candidate["id"].as_str())
        .filter(|id| !is_in_feed(id))
        .map(String::from)
        .collect()
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}
