//! `personal-data`, `erase` and `erasure`.

use anyhow::{Result, ensure};
use clap::Args;
use client::{
    Service,
    personal_data::{self, CANDIDATES, EMPLOYEES},
};
use serde_json::{Value, json};
use uuid::Uuid;

use crate::{
    Exit,
    connection::Connection,
    output::{Output, items, table, text},
};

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

impl Person {
    /// The service that has their record, its collection and their id.
    fn record(&self, connection: &Connection) -> Result<(Service, &'static str, String)> {
        let (service, collection) = if self.employee.is_some() {
            ("employee", EMPLOYEES)
        } else {
            ("recruitment", CANDIDATES)
        };
        Ok((
            connection.service(service)?,
            collection,
            self.employee
                .or(self.candidate)
                .unwrap_or_default()
                .to_string(),
        ))
    }

    pub async fn gather(self, connection: &Connection) -> Result<Exit> {
        let (home, collection, id) = self.record(connection)?;
        let parts = personal_data::gather(&home, collection, &id, &connection.chosen()?).await?;
        ensure!(
            parts.iter().any(|part| !part["data"].is_null()),
            "no service knows {id} among this tenant's {collection}"
        );
        Output { json: true }.print(&json!({ "items": parts }), String::new);
        Ok(Exit::Fine)
    }

    pub async fn show_erasure(self, connection: &Connection, output: Output) -> Result<Exit> {
        let (service, collection, id) = self.record(connection)?;
        let erasure = service
            .get(&["api", collection, &id, "erasure"], &[])
            .await?;
        output.print(&erasure, || describe(&erasure));
        Ok(if erasure["status"] == "Complete" {
            Exit::Fine
        } else {
            Exit::Attention
        })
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
        [
            text(&receipt["consumer"]),
            text(&receipt["status"]),
            way.to_owned(),
        ]
    };
    let wait = if erasure["waitsForApplication"] == true {
        "; their candidate has a live application"
    } else {
        ""
    };
    let receipts = table(
        ["CONSUMER", "STATUS", "TO DO"],
        items(&erasure["consumers"]).map(row),
    );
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
        let record = service
            .post(
                &["api", collection, &id, "erase"],
                &json!({ "reason": self.reason }),
            )
            .await?;
        let flag = collection.trim_end_matches('s');
        output.print(&record, || {
            format!(
                "Erased in {}. For the others, see `staffctl erasure --{flag} {id}`.",
                service.name
            )
        });
        Ok(Exit::Fine)
    }
}
