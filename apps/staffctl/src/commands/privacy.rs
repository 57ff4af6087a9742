//! `personal-data`, `erase` and `erasure`.

use anyhow::{Result, ensure};
use api_types::common::{Erasure, ErasureRequest, ErasureStatus, ProofStatus};
use clap::Args;
use client::{
    Service,
    personal_data::{self, CANDIDATES, EMPLOYEES},
};
use serde_json::{Value, json};
use uuid::Uuid;

use crate::{
    connection::Connection,
    exit::Exit,
    output::{Output, print_json, printable, table},
    with_json::WithJson,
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

/// Where a person's record is.
struct Record {
    service: Service,
    collection: &'static str,
    id: String,
}

impl Person {
    fn record(&self, connection: &Connection) -> Result<Record> {
        let record = match self.employee {
            Some(id) => Record {
                service: connection.service("employee")?,
                collection: EMPLOYEES,
                id: id.to_string(),
            },
            // clap has made sure that one of the two is given.
            None => Record {
                service: connection.service("recruitment")?,
                collection: CANDIDATES,
                id: self.candidate.unwrap_or_default().to_string(),
            },
        };
        Ok(record)
    }

    pub async fn gather(self, connection: &Connection) -> Result<Exit> {
        let Record {
            service,
            collection,
            id,
        } = self.record(connection)?;
        let all_services = connection.chosen()?;
        let parts = personal_data::collect(&service, collection, &id, &all_services).await?;
        ensure!(
            parts.iter().any(|part| !part["data"].is_null()),
            "no service knows {id} among this tenant's {collection}"
        );

        print_json(&json!({ "items": parts }));
        Ok(Exit::Success)
    }

    pub async fn show_erasure(self, connection: &Connection, output: Output) -> Result<Exit> {
        let Record {
            service,
            collection,
            id,
        } = self.record(connection)?;
        let path = ["api", collection, &id, "erasure"];
        let erasure: WithJson<Erasure> = service.get_json(&path).await?;

        output.print(&erasure, || describe(&erasure));
        match erasure.status {
            ErasureStatus::Complete => Ok(Exit::Success),
            ErasureStatus::InProgress => Ok(Exit::Attention),
        }
    }
}

fn describe(erasure: &Erasure) -> String {
    let rows = erasure.consumers.iter().map(|receipt| {
        [
            printable(&receipt.consumer),
            receipt.status.to_string(),
            next_step(receipt.status).to_owned(),
        ]
    });
    let receipts = table(["CONSUMER", "STATUS", "TO DO"], rows);

    let note = if erasure.waits_for_application {
        "; their candidate has a live application"
    } else {
        ""
    };
    format!("{}{note}\n\n{receipts}", erasure.status)
}

fn next_step(status: ProofStatus) -> &'static str {
    match status {
        ProofStatus::Handled | ProofStatus::Awaiting => "",
        ProofStatus::DeadLettered => "mend the consumer, and replay its dead letter",
        ProofStatus::Discarded => "erase again, to announce it anew",
        ProofStatus::NotSubscribed => "add the erasure's event to its patterns, and erase again",
    }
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
        let Record {
            service,
            collection,
            id,
        } = self.person.record(connection)?;
        let path = ["api", collection, &id, "erase"];
        let request = ErasureRequest {
            reason: self.reason.into(),
        };
        let erased: Value = service.post_json(&path, &request).await?;

        let flag = collection.trim_end_matches('s');
        output.print(&erased, || {
            format!(
                "Erased in {}. For the others, see `staffctl erasure --{flag} {id}`.",
                service.name
            )
        });
        Ok(Exit::Success)
    }
}
