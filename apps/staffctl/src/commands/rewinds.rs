//! `rewinds` and `acknowledge`.

use anyhow::{Result, bail};
use clap::Args;
use client::{Service, is_not_found};
use serde_json::{Value, json};
use uuid::Uuid;

use crate::{
    Exit,
    connection::Connection,
    disagreements,
    lists::{joined_lists, whole_list, with_service},
    output::{Output, items, table, text},
};

pub async fn rewinds_of(service: &Service) -> Result<Vec<Value>> {
    whole_list(service, &["diagnostics", "rewinds"]).await
}

pub fn moment(instant: &Value) -> String {
    text(instant).chars().take(19).collect()
}

/// What an operator must still do or wait for.
pub fn problem(rewind: &Value) -> Option<String> {
    let id = text(&rewind["id"]);
    let lost = &rewind["lostEventCount"];
    let state = match (rewind["status"].as_str(), rewind["acknowledged"] == true) {
        (Some("Healed"), true) => return None,
        (Some("Foreign"), _) => {
            return Some(format!(
                "its database is not the one that the other services know; check DATABASE_URL (Foreign rewind {id})"
            ));
        }
        (Some("Healed"), false) => "it is healed, and must be acknowledged".to_owned(),
        _ => match items(&rewind["waitingFor"])
            .map(text)
            .collect::<Vec<_>>()
            .join(" and ")
        {
            nobody if nobody.is_empty() => "it is healing".to_owned(),
            witnesses => format!("it is healing, and waits for {witnesses}"),
        },
    };
    let when = moment(&rewind["lostAfterUtc"]);
    Some(format!(
        "its database went back to {when} UTC; lost events: {lost}; {state}; see `staffctl rewinds {id}`"
    ))
}

async fn find(connection: &Connection, id: Uuid) -> Result<Option<(Service, Value)>> {
    let mut trouble = None;
    for service in connection.chosen()? {
        match service
            .get(&["diagnostics", "rewinds", &id.to_string()], &[])
            .await
        {
            Ok(rewind) => return Ok(Some((service, rewind))),
            Err(error) if is_not_found(&error) => {}
            Err(error) => trouble = Some(error),
        }
    }
    trouble.map_or(Ok(None), Err)
}

fn describe(rewinds: &[Value]) -> String {
    let row = |rewind: &Value| {
        let [service, id, status, lost] =
            ["service", "id", "status", "lostEventCount"].map(|field| text(&rewind[field]));
        let acknowledged = if rewind["acknowledged"] == true {
            "yes"
        } else {
            "no"
        }
        .to_owned();
        [
            service,
            id,
            moment(&rewind["detectedAtUtc"]),
            moment(&rewind["lostAfterUtc"]),
            status,
            lost,
            acknowledged,
        ]
    };
    let headers = [
        "SERVICE",
        "ID",
        "NOTICED (UTC)",
        "LOST AFTER (UTC)",
        "STATUS",
        "LOST EVENTS",
        "ACKNOWLEDGED",
    ];
    let gaps = rewinds
        .iter()
        .flat_map(|rewind| items(&rewind["gaps"]))
        .map(|gap| format!("\n! {}", text(gap)));
    format!(
        "{}{}",
        table(headers, rewinds.iter().map(row)),
        gaps.collect::<String>()
    )
}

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
        let (all, exit) = joined_lists(connection, &["diagnostics", "rewinds"]).await?;
        output.print(&json!({ "items": all }), || {
            if all.is_empty() {
                "No rewinds.".into()
            } else {
                describe(&all)
            }
        });
        Ok(exit)
    }
}

async fn show(connection: &Connection, id: Uuid, output: Output) -> Result<Exit> {
    let Some((service, rewind)) = find(connection, id).await? else {
        bail!("no service has a rewind {id}")
    };
    let mut rewind = with_service(&service, rewind);
    rewind["lostEvents"] = whole_list(
        &service,
        &["diagnostics", "rewinds", &id.to_string(), "lost-events"],
    )
    .await?
    .into();
    let row = |event: &Value| {
        let [kind, tenant, aggregate] =
            ["eventType", "tenantId", "aggregateId"].map(|field| text(&event[field]));
        [kind, tenant, aggregate, moment(&event["occurredAtUtc"])]
    };
    let rows: Vec<_> = items(&rewind["lostEvents"]).map(row).collect();
    let headers = ["LOST EVENT", "TENANT", "AGGREGATE", "OCCURRED (UTC)"];
    let lost = if rows.is_empty() {
        "No lost event is known.".to_owned()
    } else {
        table(headers, rows)
    };
    output.print(&rewind, || {
        format!("{}\n\n{lost}", describe(std::slice::from_ref(&rewind)))
    });
    Ok(Exit::Fine)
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
                "--unmended reaches every tenant, so it takes no --tenant; acknowledge each event by its id"
            );
        }
        if let Some(id) = self.id
            && let Some((service, _)) = find(connection, id).await?
        {
            let path = ["diagnostics", "rewinds", &id.to_string(), "acknowledge"];
            let rewind = with_service(
                &service,
                service
                    .post(&path, &json!({ "reason": self.reason }))
                    .await?,
            );
            output.print(&rewind, || describe(std::slice::from_ref(&rewind)));
            return Ok(Exit::Fine);
        }
        let matched = disagreements::acknowledge(connection, self.id, &self.reason).await?;
        if let Some(id) = self.id.filter(|_| matched == 0) {
            bail!("no service has a rewind or an Unmended disagreement {id}");
        }
        output.print(&json!({ "matched": matched }), || {
            format!("Disagreements acknowledged: {matched}.")
        });
        Ok(Exit::Fine)
    }
}
