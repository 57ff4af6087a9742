//! `rewinds` and `acknowledge`.

use anyhow::{Result, bail};
use clap::Args;
use client::{Service, is_not_found};
use serde_json::{Value, json};
use uuid::Uuid;

use crate::{
    Exit,
    connection::Connection,
    output::{Output, complain, items, table, text},
};

async fn whole_list(service: &Service, path: &[&str]) -> Result<Vec<Value>> {
    let (mut all, mut query) = (Vec::new(), vec![("limit", "500".to_owned())]);
    loop {
        let page = service.get(path, &query).await?;
        all.extend(items(&page["items"]).cloned());
        let Some(cursor) = page["nextCursor"].as_str() else { return Ok(all) };
        query.truncate(1);
        query.push(("cursor", cursor.to_owned()));
    }
}

pub async fn rewinds_of(service: &Service) -> Result<Vec<Value>> {
    whole_list(service, &["diagnostics", "rewinds"]).await
}

fn moment(instant: &Value) -> String {
    text(instant).chars().take(19).collect()
}

/// What an operator must still do or wait for.
pub fn problem(rewind: &Value) -> Option<String> {
    let (id, lost) = (text(&rewind["id"]), &rewind["lostEventCount"]);
    let state = match (rewind["status"].as_str(), rewind["acknowledged"] == true) {
        (Some("Healed"), true) => return None,
        (Some("Foreign"), _) => {
            return Some(format!(
                "its database is not the one that the other services know; check DATABASE_URL (Foreign rewind {id})"
            ));
        }
        (Some("Healed"), false) => "it is healed, and must be acknowledged".to_owned(),
        _ => match items(&rewind["waitingFor"]).map(text).collect::<Vec<_>>().join(" and ") {
            nobody if nobody.is_empty() => "it is healing".to_owned(),
            witnesses => format!("it is healing, and waits for {witnesses}"),
        },
    };
    let when = moment(&rewind["lostAfterUtc"]);
    Some(format!("its database went back to {when} UTC; lost events: {lost}; {state}; see `staffctl rewinds {id}`"))
}

async fn find(connection: &Connection, id: Uuid) -> Result<(Service, Value)> {
    let mut trouble = None;
    for service in connection.chosen()? {
        match service.get(&["diagnostics", "rewinds", &id.to_string()], &[]).await {
            Ok(rewind) => return Ok((service, rewind)),
            Err(error) if is_not_found(&error) => {}
            Err(error) => trouble = Some(error),
        }
    }
    trouble.map_or_else(|| bail!("no service has a rewind {id}"), Err)
}

fn describe(rewinds: &[Value]) -> String {
    let row = |rewind: &Value| {
        let [service, id, status, lost] =
            ["service", "id", "status", "lostEventCount"].map(|field| text(&rewind[field]));
        let acknowledged = if rewind["acknowledged"] == true { "yes" } else { "no" }.to_owned();
        [service, id, moment(&rewind["detectedAtUtc"]), moment(&rewind["lostAfterUtc"]), status, lost, acknowledged]
    };
    let headers = ["SERVICE", "ID", "NOTICED (UTC)", "LOST AFTER (UTC)", "STATUS", "LOST EVENTS", "ACKNOWLEDGED"];
    let gaps = rewinds.iter().flat_map(|rewind| items(&rewind["gaps"])).map(|gap| format!("\n! {}", text(gap)));
    format!("{}{}", table(headers, rewinds.iter().map(row)), gaps.collect::<String>())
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
        let (mut all, mut exit) = (Vec::new(), Exit::Fine);
        for service in connection.chosen()? {
            match rewinds_of(&service).await {
                Ok(rewinds) => all.extend(rewinds.into_iter().map(|rewind| of(&service, rewind))),
                Err(error) => exit = exit.max(complain(&error)),
            }
        }
        output.print(&json!({ "items": all }), || if all.is_empty() { "No rewinds.".into() } else { describe(&all) });
        Ok(exit)
    }
}

fn of(service: &Service, mut rewind: Value) -> Value {
    rewind["service"] = json!(service.name);
    rewind
}

async fn show(connection: &Connection, id: Uuid, output: Output) -> Result<Exit> {
    let (service, rewind) = find(connection, id).await?;
    let mut rewind = of(&service, rewind);
    rewind["lostEvents"] =
        whole_list(&service, &["diagnostics", "rewinds", &id.to_string(), "lost-events"]).await?.into();
    let row = |event: &Value| {
        let [kind, tenant, aggregate] = ["eventType", "tenantId", "aggregateId"].map(|field| text(&event[field]));
        [kind, tenant, aggregate, moment(&event["occurredAtUtc"])]
    };
    let rows: Vec<_> = items(&rewind["lostEvents"]).map(row).collect();
    let headers = ["LOST EVENT", "TENANT", "AGGREGATE", "OCCURRED (UTC)"];
    let lost = if rows.is_empty() { "No lost event is known.".to_owned() } else { table(headers, rows) };
    output.print(&rewind, || format!("{}\n\n{lost}", describe(std::slice::from_ref(&rewind))));
    Ok(Exit::Fine)
}

#[derive(Args)]
pub struct Acknowledgement {
    /// The rewind, from `staffctl rewinds`
    id: Uuid,
    /// Why, for the audit trail
    #[arg(long)]
    reason: String,
}

impl Acknowledgement {
    pub async fn run(self, connection: &Connection, output: Output) -> Result<Exit> {
        let (service, _) = find(connection, self.id).await?;
        let path = ["diagnostics", "rewinds", &self.id.to_string(), "acknowledge"];
        let rewind = of(&service, service.post(&path, &json!({ "reason": self.reason })).await?);
        output.print(&rewind, || describe(std::slice::from_ref(&rewind)));
        Ok(Exit::Fine)
    }
}
