//! `rewinds` and `acknowledge`.

use std::slice;

use anyhow::{Result, bail};
use api_types::diagnostics::{self, LostEvent, Rewind, RewindStatus};
use clap::Args;
use client::Service;
use serde_json::json;
use uuid::Uuid;

use super::disagreements;
use crate::{
    connection::Connection,
    exit::Exit,
    lists::{ServiceItem, joined_lists, whole_list},
    output::{Output, optional, printable, printable_list, table, timestamp},
    with_json::WithJson,
};

const HEADERS: [&str; 7] = [
    "SERVICE",
    "ID",
    "NOTICED (UTC)",
    "LOST AFTER (UTC)",
    "STATUS",
    "LOST EVENTS",
    "ACKNOWLEDGED",
];

#[derive(Args)]
pub struct Options {
    /// Show this one, with the events that it lost
    id: Option<Uuid>,
}

impl Options {
    pub async fn run(self, connection: &Connection, output: Output) -> Result<Exit> {
        if let Some(id) = self.id {
            return show(connection, id, output).await;
        }

        let (rewinds, exit) = joined_lists(connection, &["diagnostics", "rewinds"]).await?;
        output.print(&json!({ "items": rewinds }), || {
            if rewinds.is_empty() {
                "No rewinds.".into()
            } else {
                describe(&rewinds)
            }
        });
        Ok(exit)
    }
}

async fn show(connection: &Connection, id: Uuid, output: Output) -> Result<Exit> {
    let Some((service, rewind)) = find(connection, id).await? else {
        bail!("no service has a rewind {id}")
    };
    let rewind = ServiceItem::new(&service, rewind);
    let path = ["diagnostics", "rewinds", &id.to_string(), "lost-events"];
    let lost_events = whole_list(&service, &path).await?;

    let mut data = json!(rewind);
    data["lostEvents"] = json!(lost_events);
    output.print(&data, || {
        let summary = describe(slice::from_ref(&rewind));
        format!("{summary}\n\n{}", describe_lost_events(&lost_events))
    });
    Ok(Exit::Success)
}

#[derive(Args)]
pub struct Acknowledgement {
    /// The rewind, from `staffctl rewinds`, or the event, from `staffctl disagreements`
    #[arg(required_unless_present = "unmended")]
    id: Option<Uuid>,

    /// In place of an id: every disagreement that is Unmended, in all tenants
    #[arg(long, conflicts_with = "id")]
    unmended: bool,

    /// Why, for the audit trail
    #[arg(long)]
    reason: String,
}

impl Acknowledgement {
    pub async fn run(self, connection: &Connection, output: Output) -> Result<Exit> {
        if self.unmended && connection.tenant.is_some() {
            bail!(
                "--unmended reaches every tenant, so it takes no --tenant; \
                 acknowledge each event by its id"
            );
        }

        if let Some(id) = self.id
            && let Some((service, _)) = find(connection, id).await?
        {
            let path = ["diagnostics", "rewinds", &id.to_string(), "acknowledge"];
            let request = diagnostics::Acknowledgement {
                reason: self.reason.into(),
            };
            let rewind = ServiceItem::new(&service, service.post_json(&path, &request).await?);
            output.print(&rewind, || describe(slice::from_ref(&rewind)));
            return Ok(Exit::Success);
        }

        let matched = disagreements::acknowledge(connection, self.id, self.reason).await?;
        if let Some(id) = self.id
            && matched == 0
        {
            bail!("no service has a rewind or an Unmended disagreement {id}");
        }
        output.print(&json!({ "matched": matched }), || {
            format!("Disagreements acknowledged: {matched}.")
        });
        Ok(Exit::Success)
    }
}

/// The rewind and its service. `None` means that every service has said that it has no such rewind.
async fn find(connection: &Connection, id: Uuid) -> Result<Option<(Service, WithJson<Rewind>)>> {
    let path = ["diagnostics", "rewinds", &id.to_string()];
    let mut failure = None;
    for service in connection.chosen()? {
        match service.get_json(&path).await {
            Ok(rewind) => return Ok(Some((service, rewind))),
            Err(error) if error.is_not_found() => {}
            Err(error) => failure = Some(error),
        }
    }

    match failure {
        Some(error) => Err(error.into()),
        None => Ok(None),
    }
}

/// What an operator must still do or wait for.
pub fn problem(rewind: &Rewind) -> Option<String> {
    let id = rewind.id;
    let state = match rewind.status {
        RewindStatus::Foreign => {
            return Some(format!(
                "its database is not the one that the other services know; \
                 check DATABASE_URL (Foreign rewind {id})"
            ));
        }
        RewindStatus::Healed if rewind.acknowledged => return None,
        RewindStatus::Healed => "it is healed, and must be acknowledged".to_owned(),
        RewindStatus::Healing if rewind.waiting_for.is_empty() => "it is healing".to_owned(),
        RewindStatus::Healing => {
            let witnesses = printable_list(&rewind.waiting_for, " and ");
            format!("it is healing, and waits for {witnesses}")
        }
    };

    let when = timestamp(rewind.lost_after_utc);
    let lost = rewind.lost_event_count;
    Some(format!(
        "its database went back to {when} UTC; lost events: {lost}; {state}; \
         see `staffctl rewinds {id}`"
    ))
}

fn describe(rewinds: &[ServiceItem<Rewind>]) -> String {
    let mut text = table(HEADERS, rewinds.iter().map(cells));
    for gap in rewinds.iter().flat_map(|rewind| &rewind.item.gaps) {
        text += &format!("\n! {}", printable(gap));
    }
    text
}

fn cells(ServiceItem { service, item }: &ServiceItem<Rewind>) -> [String; 7] {
    let acknowledged = if item.acknowledged { "yes" } else { "no" };
    [
        printable(service),
        item.id.to_string(),
        timestamp(item.detected_at_utc),
        timestamp(item.lost_after_utc),
        item.status.to_string(),
        item.lost_event_count.to_string(),
        acknowledged.to_owned(),
    ]
}

fn describe_lost_events(events: &[WithJson<LostEvent>]) -> String {
    if events.is_empty() {
        return "No lost event is known.".to_owned();
    }
    let rows = events.iter().map(|event| {
        [
            printable(&event.event_type),
            optional(event.tenant_id),
            event.aggregate_id.to_string(),
            timestamp(event.occurred_at_utc),
        ]
    });
    table(
        ["LOST EVENT", "TENANT", "AGGREGATE", "OCCURRED (UTC)"],
        rows,
    )
}
