//! `personal-data`, `erase` and `erasure`.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use clap::Args;
use serde_json::{Value, json};
use uuid::Uuid;

use crate::{
    Exit,
    client::{Connection, Service, is_not_found, is_unknown_route},
    output::{Output, items, table, text},
};

const EMPLOYEES: &str = "employees";
const CANDIDATES: &str = "candidates";

#[derive(Args)]
#[group(required = true, multiple = false)]
pub struct Person {
    /// An employee's id
    #[arg(long, value_name = "ID")]
    employee: Option<Uuid>,
    /// A candidate's id
    #[arg(long, value_name = "ID")]
    candidate: Option<Uuid>,
}

/// `None` where the service holds nothing on them. One that lacks the route may hold something all the same.
async fn held_by(service: &Service, collection: &str, id: &str) -> Result<Option<Value>> {
    match service.get(&["api", collection, id, "personal-data"], &[]).await {
        Err(error) if is_not_found(&error) && !is_unknown_route(&error) => Ok(None),
        answer => answer.map(Some),
    }
}

/// The feed links a candidate to their employee only for as long as it keeps the hire.
fn beyond_the_feeds_part(parts: &[Value]) -> BTreeSet<String> {
    let listed = |list: &'static str| parts.iter().flat_map(move |part| items(&part["data"][list]));
    let ids = listed("candidates").map(|candidate| &candidate["id"]);
    ids.filter(|id| listed("feed").all(|event| event["data"]["candidateId"] != **id)).map(text).collect()
}

impl Person {
    /// The service that has their record, its collection and their id.
    fn record(&self, connection: &Connection) -> Result<(Service, &'static str, String)> {
        let (service, collection) =
            if self.employee.is_some() { ("employee", EMPLOYEES) } else { ("recruitment", CANDIDATES) };
        Ok((connection.service(service)?, collection, self.employee.or(self.candidate).unwrap_or_default().to_string()))
    }

    /// It prints nothing unless every service has answered, so that a part is never taken for the whole.
    pub async fn gather(self, connection: &Connection) -> Result<Exit> {
        let ((home, collection, id), services) = (self.record(connection)?, connection.chosen()?);
        let (mut parts, mut employees) = (Vec::new(), BTreeSet::from_iter(self.employee.map(|id| id.to_string())));
        if collection == CANDIDATES
            && let Some(data) = held_by(&home, collection, &id).await?
        {
            let linked = items(&data["applications"]).filter_map(|application| application["employeeId"].as_str());
            employees.extend(linked.map(String::from));
            // An employee's part has all the candidates who became them.
            parts
                .extend(employees.is_empty().then(|| json!({ "service": home.name, "candidateId": id, "data": data })));
        }
        for employee in &employees {
            for service in &services {
                let data = held_by(service, EMPLOYEES, employee).await?;
                parts.push(json!({ "service": service.name, "employeeId": employee, "data": data }));
            }
        }
        for service in services.iter().filter(|service| service.name == "integration-service") {
            let mut candidates = beyond_the_feeds_part(&parts);
            candidates.extend(employees.is_empty().then(|| id.clone()));
            for candidate in candidates {
                let data = held_by(service, CANDIDATES, &candidate).await?;
                parts.push(json!({ "service": service.name, "candidateId": candidate, "data": data }));
            }
        }
        ensure!(
            parts.iter().any(|part| !part["data"].is_null()),
            "no service knows {id} among this tenant's {collection}"
        );
        Output { json: true }.print(&json!({ "items": parts }), String::new);
        Ok(Exit::Fine)
    }

    pub async fn show_erasure(self, connection: &Connection, output: Output) -> Result<Exit> {
        let (service, collection, id) = self.record(connection)?;
        let erasure = service.get(&["api", collection, &id, "erasure"], &[]).await?;
        output.print(&erasure, || describe(&erasure));
        Ok(if erasure["status"] == "Complete" { Exit::Fine } else { Exit::Attention })
    }
}

fn describe(erasure: &Value) -> String {
    let row = |receipt: &Value| {
        let way = match receipt["status"].as_str() {
            Some("DeadLettered") => "mend the consumer, and replay its dead letter",
            Some("Discarded") => "erase again, to announce it anew",
            Some("NotSubscribed") => "add the erasure's event to its patterns, and erase again",
            _ => "",
        };
        [text(&receipt["consumer"]), text(&receipt["status"]), way.to_owned()]
    };
    let wait = if erasure["waitsForApplication"] == true { "; their candidate has a live application" } else { "" };
    let receipts = table(["CONSUMER", "STATUS", "TO DO"], items(&erasure["consumers"]).map(row));
    format!("{}{wait}\n\n{receipts}", text(&erasure["status"]))
}

#[derive(Args)]
pub struct Erase {
    #[command(flatten)]
    person: Person,
    /// Why, for the history
    #[arg(long)]
    reason: String,
}

impl Erase {
    pub async fn run(self, connection: &Connection, output: Output) -> Result<Exit> {
        let (service, collection, id) = self.person.record(connection)?;
        let record = service.post(&["api", collection, &id, "erase"], &json!({ "reason": self.reason })).await?;
        let flag = collection.trim_end_matches('s');
        output.print(&record, || {
            format!("Erased in {}. For the others, see `staffctl erasure --{flag} {id}`.", service.name)
        });
        Ok(Exit::Fine)
    }
}
